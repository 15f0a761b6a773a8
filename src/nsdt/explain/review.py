"""What a reviewer would query: reversals, rules that cancel, and thresholds on few rows."""

import shlex
from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import count_of
from nsdt.explain.effects import MAX_ROWS, Shape, score_decimals, score_phrase, shapes, trend
from nsdt.rules.conditions import Exact
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import used_columns, weight_matrix
from nsdt.rules.scoring import Scorer
from nsdt.table.columns import Floats, NumericColumn

MIN_REVERSAL = 0.25  # of the spread of the scores, or in log-odds or logs if that is less
MAX_LEFT_VARIANCE = 0.1  # two rules cancel if their sum has less of their variances than this
HANDFUL = (5, 50)  # rows; between these, one in 400 of the table
MAX_CODES = 4
N_PRINTED = 4


class _Move(NamedTuple):
    size: float
    start: int
    stop: int


def review(rules: RuleModel, frame: pd.DataFrame | None) -> list[str]:
    """Without rows, only reversals can be found. Thresholds need about the training rows."""
    found = list(_reversals(rules, frame))
    is_exact = all(isinstance(c, Exact) for rule in rules for c in rule.conditions)
    if frame is not None and rules.rules and is_exact:
        found += _cancellations(rules, frame)
        if len(frame) >= (rules.n_reference_rows or 0) / 2:
            found += _thin_conditions(rules, frame)
    return found


def noted_warnings(rules: RuleModel, frame: pd.DataFrame) -> list[str]:
    """Return what the command that made the model warned of, or else review it on these rows."""
    leaks, found = rules.notes.get("leaks"), rules.notes.get("review")  # notes are free-form
    leaks = leaks if isinstance(leaks, dict) else {}
    of_leaks = [leaks[name] for name in used_columns(rules) if name in leaks]
    return list(map(str, of_leaks + (found if isinstance(found, list) else review(rules, frame))))


def for_terminal(found: list[str]) -> list[str]:
    """Return the first warnings of a review, and where to read the rest."""
    if len(found) <= N_PRINTED + 1:
        return found
    rest = f"{len(found) - N_PRINTED} more points need a look; `nsdt report` lists them all"
    return [*found[:N_PRINTED], rest]


def _reversals(rules: RuleModel, frame: pd.DataFrame | None) -> Iterator[str]:
    if rules.objective.n_outputs > 1:  # a middle class rises and falls by its nature
        return
    spread = float(np.linalg.norm([rule.importance for rule in rules]))
    unit = spread if rules.objective.link_name == "identity" else min(spread or 1, 1)
    found = []
    for name, shape in shapes(rules, frame).items():
        if shape.column.type == "numeric" and name not in rules.refitting.monotonic:
            values = shape.corners()
            effects = shape.effects(values)[0]
            rise, fall = _largest_rise(effects), _largest_rise(-effects)
            if (size := min(rise.size, fall.size)) > MIN_REVERSAL * unit:
                found.append((size, _reversal_text(rules, shape, values, rise, fall, frame)))
    yield from (text for _, text in sorted(found, reverse=True))


def _largest_rise(effects: Floats) -> _Move:
    """Return the largest rise from one place to a later one, without the flat parts at its ends."""
    gains = effects - np.minimum.accumulate(effects)
    stop = int((gains >= 0.999 * gains.max()).argmax())
    start = int(np.flatnonzero(gains[: stop + 1] <= 0.001 * gains.max())[-1])
    return _Move(float(gains.max()), start, stop)


def _reversal_text(
    rules: RuleModel,
    shape: Shape,
    values: Floats,
    rise: _Move,
    fall: _Move,
    frame: pd.DataFrame | None,
) -> str:
    column, decimals = shape.column, score_decimals(rules, 2)
    assert isinstance(column, NumericColumn)
    first, second = (
        f"{verb} by {move.size:.{decimals}f} from {_short(column, values[move.start])} to "
        f"{_short(column, values[move.stop])}"
        for move, verb in sorted([(rise, "up"), (fall, "down")], key=lambda pair: pair[0].start)
    )
    is_nested = max(rise.start, fall.start) < min(rise.stop, fall.stop)
    link = "but on the way" if is_nested else "then"
    is_exact = all(isinstance(c, Exact) for rule in rules for c in rule.conditions)
    flag = f"--{'increasing' if trend(shape) > 0 else 'decreasing'} {shlex.quote(column.name)}"
    way_out = flag if is_exact else f"--model ramp_rules {flag}"
    if frame is not None and (codes := _likely_codes(column, column.read(frame[column.name]))):
        listed = shlex.quote(f"{column.name}={','.join(map(column.format, codes))}")
        way_out += f", and with --special {listed} if those are codes"
    return (
        f"the effect of {column.name!r} reverses: it moves {score_phrase(rules)} {first}, {link} "
        f"{second}. If that is not plausible, fit with {way_out}"
    )


def _short(column: NumericColumn, value: float) -> str:
    return column.format(value if column.is_date else float(f"{value:.8g}"))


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
    return codes.tolist() if is_apart and counts[few].sum() >= 5 and not (codes % 1).any() else []


def _cancellations(rules: RuleModel, frame: pd.DataFrame) -> Iterator[str]:
    sample = frame.sample(MAX_ROWS, random_state=0) if len(frame) > MAX_ROWS else frame
    outputs = Scorer.of_truths(rules.rules).outputs(sample)[1:]
    outputs -= outputs.mean(axis=1, keepdims=True)
    weights = weight_matrix(rules.intercept, rules)[1:]
    covariance = (outputs @ outputs.T) * (weights @ weights.T)  # of the contributions
    apart = covariance.diagonal()[:, None] + covariance.diagonal()
    cancel = np.triu(apart + 2 * covariance < MAX_LEFT_VARIANCE * apart, k=1)
    for first, second in np.argwhere(cancel):
        share = -2 * covariance[first, second] / apart[first, second]
        yield (
            f"rules {first + 1} and {second + 1} cancel {share:.0%} of each other's variance, so "
            "neither weight means much alone; read them together, or drop one with "
            f"`nsdt refit --drop-rule {second + 1}`"
        )


def _thin_conditions(rules: RuleModel, frame: pd.DataFrame) -> Iterator[str]:
    """Count the rows on each side of a condition, each by the truth of the rule's other ones."""
    values = {name: column.read(frame[name]) for name, column in used_columns(rules).items()}
    handful = np.clip(len(frame) / 400, *HANDFUL)
    for number, rule in enumerate(rules, start=1):
        truths = [condition.truth(values[condition.column.name]) for condition in rule.conditions]
        counts = []
        for place, (condition, own) in enumerate(zip(rule.conditions, truths, strict=True)):
            if condition.kind != "special":  # the user asked for it
                others = prod(
                    (t for i, t in enumerate(truths) if i != place), start=np.ones(len(own))
                )
                sides = (others @ side for side in (own > own.min(), own < own.max()))
                counts.append((min(sides) / (others.max() or 1), condition.reading))
        if counts and min(counts)[0] < handful:
            count, reading = min(counts)
            yield (
                f"in rule {number}, '{reading}' rests on about {count_of(round(count), 'row')} of "
                f"{len(frame):,}; drop the condition or the rule, unless you know it to be right"
            )
