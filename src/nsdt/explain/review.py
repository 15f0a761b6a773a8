"""Warnings about a model: effects that reverse, rules that cancel, and conditions on few rows."""

import shlex
from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import count_of
from nsdt.explain.effects import (
    Shape,
    row_weights,
    sampled,
    score_decimals,
    score_phrase,
    shapes,
    shares_of,
)
from nsdt.rules.conditions import Exact
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import Rule, weight_matrix
from nsdt.rules.scoring import Scorer
from nsdt.table.columns import Floats, NumericColumn, Reading
from nsdt.table.schema import MIN_SHARED_ROWS

MIN_REVERSAL = 0.25  # of the spread of the scores, or in log-odds or logs if that is less
MAX_LEFT_VARIANCE = 0.1  # two rules cancel if their sum has less of their variances than this
THIN_SHARE, THIN_ROWS = 1 / 400, (5, 50)  # a condition needs this share of rows, within these
MAX_CODES = 4
N_PRINTED = 4


def review(model: RuleModel, X: Any = None, sample_weight: Any = None) -> list[str]:
    """Return the warnings. X should be the training rows; without it, only reversals are found."""
    model.require_product("a review")
    if X is None:
        return _reversals(model, None, None)
    if not isinstance(X, Reading):
        X = model.frame(X)
        sample_weight = row_weights(model, X, sample_weight)
    reading = model.read(X)
    found = _reversals(model, reading, sample_weight)
    if model.rules and _is_exact(model):
        found += _cancellations(model, *sampled(reading, sample_weight))
        found += _thin_conditions(model, reading, sample_weight)
    return found


def for_terminal(found: list[str]) -> list[str]:
    """Return the first warnings of a review, and where to read the rest."""
    if len(found) <= N_PRINTED + 1:
        return found
    rest = f"{len(found) - N_PRINTED} more points need a look; `nsdt report` lists them all"
    return [*found[:N_PRINTED], rest]


def _is_exact(model: RuleModel) -> bool:
    return all(isinstance(c, Exact) for rule in model for c in rule.conditions)


class _Move(NamedTuple):
    start: float
    stop: float
    size: float
    verb: str


def _reversals(model: RuleModel, reading: Reading | None, weight: Floats | None) -> list[str]:
    if model.objective.n_outputs > 1:  # the score of a middle class is expected to rise and fall
        return []
    spread = float(np.linalg.norm([rule.importance for rule in model]))
    unit = spread if model.objective.link_name == "identity" else min(spread or 1, 1)
    found = []
    for name, shape in shapes(model, reading, weight).items():
        column = shape.column
        if column.type == "numeric" and name not in model.refitting.monotonic:
            values = shape.corners()
            effects = shape.effects(values)[0]
            moves = _largest_rise(values, effects, "up"), _largest_rise(values, -effects, "down")
            if (size := min(move.size for move in moves)) > MIN_REVERSAL * unit:
                codes = [] if reading is None else _likely_codes(column, reading.values[name])
                text = _reversal_text(model, column, *sorted(moves))
                way_out = _way_out(model, column, shape, codes)
                found.append((size, f"{text}. If that is not plausible, fit with {way_out}"))
    return [text for _, text in sorted(found, reverse=True)]


def _largest_rise(values: Floats, effects: Floats, verb: str) -> _Move:
    """Return the largest rise from one value to a later one, without the flat parts at its ends."""
    gains = effects - np.minimum.accumulate(effects)
    stop = int((gains >= 0.999 * gains.max()).argmax())
    start = int(np.flatnonzero(gains[: stop + 1] <= 0.001 * gains.max())[-1])
    return _Move(values[start], values[stop], float(gains.max()), verb)


def _reversal_text(model: RuleModel, column: NumericColumn, first: _Move, second: _Move) -> str:
    def text(move: _Move) -> str:
        start, stop = (  # rounded, since an end may be the next float after a threshold
            column.format(round(end) if column.is_date else float(f"{round(end, 300):.8g}"))
            for end in map(float, (move.start, move.stop))
        )
        where = f"at {start}" if start == stop else f"from {start} to {stop}"
        return f"{move.verb} by {move.size:.{score_decimals(model, 2)}f} {where}"

    link = "but on the way" if second.start < first.stop else "then"
    return (
        f"the effect of {column.name!r} reverses: it moves {score_phrase(model)} {text(first)}, "
        f"{link} {text(second)}"
    )


def _way_out(model: RuleModel, column: NumericColumn, shape: Shape, codes: list[float]) -> str:
    """Return the options that would hold the effect to its main direction."""
    shares = shares_of(column)[: column.n_bins]
    ranks = shares.cumsum() - shares / 2 - shares.sum() / 2
    rises = np.sum(shares * ranks * shape.of_codes()[0, : len(shares)]) > 0
    options = f"--{'increasing' if rises else 'decreasing'} {shlex.quote(column.name)}"
    if codes:
        listed = shlex.quote(f"{column.name}={','.join(map(column.format, codes))}")
        options += f", and with --special {listed} if those are codes"
    return options if _is_exact(model) else f"--model ramp_rules {options}"


def _likely_codes(column: NumericColumn, values: NDArray[Any]) -> list[float]:
    """Return the few repeated whole values that lie further from the rest than the rest spans."""
    is_amount = np.isfinite(values) & ~np.isin(values, column.special)
    distinct, counts = np.unique(values[is_amount], return_counts=True)
    if column.is_date or len(distinct) <= MAX_CODES:
        return []
    cut = int(np.diff(distinct / 2).argmax()) + 1
    few, rest = sorted([slice(cut), slice(cut, None)], key=lambda part: len(distinct[part]))
    codes, gap = distinct[few], distinct[cut] / 2 - distinct[cut - 1] / 2
    is_apart = len(codes) <= MAX_CODES and gap > np.ptp(distinct[rest] / 2)
    is_apart &= not (codes % 1).any()
    return codes[counts[few] >= MIN_SHARED_ROWS].tolist() if is_apart else []


def _cancellations(model: RuleModel, reading: Reading, weight: Floats | None) -> Iterator[str]:
    truths = Scorer.of_truths(model.rules).outputs(reading)[1:]
    weights = weight_matrix(model.intercept, model)[1:]
    covariance = np.cov(truths, aweights=weight, ddof=0) * (weights @ weights.T)
    apart = covariance.diagonal()[:, None] + covariance.diagonal()
    cancel = np.triu(apart + 2 * covariance < MAX_LEFT_VARIANCE * apart, k=1)
    for first, second in np.argwhere(cancel):
        if _are_segments(model.rules[first], model.rules[second]):
            continue
        share = -2 * covariance[first, second] / apart[first, second]
        yield (
            f"rules {first + 1} and {second + 1} cancel {share:.0%} of each other's variance, so "
            "neither weight means much alone; read them together, or drop one with "
            f"`nsdt refit --drop-rule {second + 1}`"
        )


def _are_segments(first: Rule, second: Rule) -> bool:
    """Whether two rules are separate parts of one column's curve, and so can be read alone."""
    a, b, *others = *first.conditions, *second.conditions
    if others or a.kind != "ramp" or b.kind != "ramp" or a.column.name != b.column.name:
        return False
    return a.high <= b.low or b.high <= a.low


def _thin_conditions(model: RuleModel, reading: Reading, weight: Floats | None) -> Iterator[str]:
    """Count the rows on each side of a condition, each by the truth of the rule's other ones."""
    sizes = np.ones(len(reading)) if weight is None else weight
    sizes = np.sign(sizes) if (sizes % 1).any() else sizes  # only whole weights count rows
    n_rows = sizes.sum()
    if n_rows < (model.n_reference_rows or 0) / 2:  # these cannot be the training rows
        return
    for number, rule in enumerate(model, start=1):
        truths = [c.truth(reading.values[c.column.name]) for c in rule.conditions]
        counts = []
        for place, (condition, own) in enumerate(zip(rule.conditions, truths, strict=True)):
            if condition.kind != "special":  # the user asked for it
                others = prod(truths[:place] + truths[place + 1 :], start=np.ones(len(own)))
                sides = ((sizes * others) @ side for side in (own > own.min(), own < own.max()))
                counts.append((min(sides) / (others.max() or 1), condition.reading))
        if counts and min(counts)[0] < np.clip(THIN_SHARE * n_rows, *THIN_ROWS):
            count, text = min(counts)
            yield (
                f"in rule {number}, '{text}' rests on about {count_of(round(count), 'row')} of "
                f"{n_rows:,.0f}; drop the condition or the rule, unless you know it to be right"
            )
