"""The effect of one column on the score (its partial dependence), and the names of the score."""

import math
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.rules.card import Table
from nsdt.rules.model import RuleModel
from nsdt.rules.printing import outcome_name
from nsdt.rules.rule import Rule, used_columns, weight_matrix
from nsdt.rules.text import quoted
from nsdt.table.columns import Column, Floats, NumericColumn, Reading
from nsdt.table.rows import check_sample_weight

MAX_ROWS = 20_000  # effects are averaged over a random sample of a larger table


@dataclass(frozen=True)
class Shape:
    """How the mean score changes if every row is given one value in this column."""

    column: Column
    terms: list[tuple[Rule, Floats]]  # a rule's conditions on the column, and its mean weights
    average: Floats  # the mean contribution of those rules, for each output

    def effects(self, values: NDArray[Any]) -> Floats:
        """Return (n_outputs, n_values) effects of values as `column.read` gives them."""
        total = np.zeros((len(self.average), len(values))) - self.average[:, None]
        for rule, weights in self.terms:
            total += np.outer(weights, prod(c.truth(values) for c in rule.conditions))
        return total

    def of_codes(self) -> Floats:
        """Return the effect of each bin's middle, level, special value and missing value."""
        return self.effects(_one_value_per_code(self.column))

    def corners(self) -> Floats:
        """Return, in order, the values of a numeric column's training range where it may turn."""
        column = self.column
        assert isinstance(column, NumericColumn)
        conditions = [condition for rule, _ in self.terms for condition in rule.conditions]
        ramps = [c for c in conditions if c.kind == "ramp"]
        places = [end for c in ramps for end in (c.low, c.low / 2 + c.high / 2, c.high)]
        places += column.edges
        # The next value stands for all larger ones, since the largest may be one row's own.
        places += [np.nextafter(c.low, np.inf) for c in ramps if c.low == c.high]
        places += [np.nextafter(c.low, -np.inf) for c in ramps if c.low == c.high]
        places += [np.nextafter(max(column.edges, default=column.usual), np.inf)]
        return beside_codes(column, np.unique(np.clip(places, column.low, column.high)))


def shapes(
    model: RuleModel, reading: Reading | None = None, weight: Floats | None = None
) -> dict[str, Shape]:
    """Return the shape of each column that the rules use, by name.

    The other columns are averaged over the given rows. Without rows, each is averaged over its
    stored training distribution, as if they were independent of each other.
    """
    model.require_product("effects")
    columns = used_columns(model)
    terms: dict[str, list[tuple[Rule, Floats]]] = {name: [] for name in columns}
    averages = {name: np.zeros(model.objective.n_outputs) for name in columns}
    if reading is not None:
        reading, weight = sampled(reading, weight)

    def mean(truths: Any) -> Any:
        return np.average(truths, weights=weight) if np.ndim(truths) else truths

    for rule in model:
        truths: dict[str, Any] = (
            mean_truths(rule) if reading is None else truths_by_column(rule, reading.values)
        )
        mean_output = rule.mean_output if reading is None else mean(prod(truths.values()))
        for name in truths:
            others = mean(prod(truth for other, truth in truths.items() if other != name))
            on_column = tuple(c for c in rule.conditions if c.column.name == name)
            terms[name].append((Rule(1.0, on_column), rule.weights * others))
            averages[name] += rule.weights * mean_output
    return {name: Shape(column, terms[name], averages[name]) for name, column in columns.items()}


def table_effects(table: Table, values: NDArray[Any]) -> Floats:
    """Return the effects in a card's table, then the lower and upper ends of their intervals.

    The shape is (3, n_outputs, n_values). The model must have intervals.
    """
    parts = [(r.effects, s.lower, s.upper) for r in table.rows if (s := r.statistics)]
    rows = table.row_of(values)
    ends = np.array(parts)[rows]  # (n_values, 3, 2 ends, n_outputs)
    start, stop = np.array([row.values for row in table.rows], dtype=float)[rows].T
    way = np.divide(values - start, stop - start, out=np.zeros(len(rows)), where=stop > start)
    first, last = ends.transpose(2, 1, 3, 0)
    return first + way.clip(0, 1) * (last - first)


def truths_by_column(rule: Rule, values: dict[str, NDArray[Any]]) -> dict[str, Floats]:
    """Return one truth per column: two bounds on the same column count as one."""
    truths: dict[str, Floats] = {}
    for condition in rule.conditions:
        name = condition.column.name
        truths[name] = truths.get(name, 1.0) * condition.truth(values[name])
    return truths


def mean_truths(rule: Rule) -> dict[str, float]:
    """Return each column's mean truth in training, as its shares of bins or levels give it."""
    columns = used_columns([rule])
    truths = truths_by_column(rule, {n: _one_value_per_code(c) for n, c in columns.items()})
    return {name: float(shares_of(columns[name]) @ truth) for name, truth in truths.items()}


def shares_of(column: Column) -> Floats:
    """Return each code's share of the training rows. If unknown, bins and levels count alike."""
    if column.shares:
        return np.array(column.shares)
    if column.type == "categorical":
        n_alike, rest = len(column.levels), [column.other_share, column.missing_share]
    else:
        n_alike, rest = column.n_bins, [*[0.0] * len(column.special), column.missing_share]
    return np.array([(1 - sum(rest)) / max(n_alike, 1)] * n_alike + rest)


def _one_value_per_code(column: Column) -> NDArray[Any]:
    if column.type == "categorical":
        return np.arange(column.n_codes)
    bounds = np.array([column.low, *column.edges, column.high])
    return np.append(bounds[:-1] / 2 + bounds[1:] / 2, [*column.special, np.nan])


def beside_codes(column: NumericColumn, values: Floats) -> Floats:
    """Move values off the column's special codes, which are not points of its curve."""
    return np.where(np.isin(values, column.special), np.nextafter(values, np.inf), values)


def row_weights(model: RuleModel, frame: pd.DataFrame, sample_weight: Any) -> Floats | None:
    """Return the given weights, or else the column that weighted the fit. A blank counts as 0."""
    given = frame.get(model.sample_weight) if sample_weight is None else sample_weight
    if given is None:
        return None
    return check_sample_weight(np.where(pd.isna(given), 0, given)[()], len(frame))


def sampled(reading: Reading, weight: Floats | None) -> tuple[Reading, Floats | None]:
    """Return at most MAX_ROWS rows of positive weight, the same ones every time."""
    if len(reading) <= MAX_ROWS:
        return reading, weight
    candidates = np.arange(len(reading)) if weight is None else np.flatnonzero(weight)
    rows = np.sort(np.random.default_rng(0).permutation(candidates)[:MAX_ROWS])
    return reading.take(rows), None if weight is None else weight[rows]


def outcome(model: RuleModel, output: int | None = None) -> str:
    """Name what is predicted: `churn = yes`, `grade`, or `claims per unit of years`.

    Of many classes, `output` names one: `grade = B`.
    """
    if model.objective.n_outputs > 1 and output is not None:
        return f"{outcome_name(model)} = {quoted(str(model.labels[output]))}"
    return outcome_name(model)


def score_word(model: RuleModel) -> str:
    """Name what the intercept and the rules add up to."""
    words = {"logit": "log-odds", "softmax": "score", "log": "log", "identity": "prediction"}
    return words[model.objective.link_name]


def score_phrase(model: RuleModel) -> str:
    """Name the score in a sentence: `the log-odds`, or `the log of the prediction`."""
    word = score_word(model)
    return "the log of the prediction" if word == "log" else f"the {word}"


def score_decimals(model: RuleModel, for_log_odds: int) -> int:
    """Return the decimals that print this model's scores as finely as these print log-odds."""
    sizes = np.abs(weight_matrix(model.intercept, model))
    size = float(sizes[1:].max() if model.rules else sizes.max()) or 1.0
    digits = math.floor(math.log10(size))
    if model.objective.link_name == "identity":
        return max(for_log_odds - digits, 0)
    return for_log_odds + max(-digits - 1, 0)
