"""The effect of one column on the score."""

import math
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.rules.model import RuleModel
from nsdt.rules.rule import Rule, used_columns, weight_matrix
from nsdt.rules.text import quoted
from nsdt.table.columns import Column, Floats, NumericColumn


def truths_by_feature(rule: Rule, values: dict[str, NDArray[Any]]) -> dict[str, Floats]:
    """Return one truth per feature: two bounds on the same feature count as one."""
    truths: dict[str, Floats] = {}
    for condition in rule.conditions:
        name = condition.column.name
        truths[name] = truths.get(name, 1.0) * condition.truth(values[name])
    return truths


def mean_truths(rule: Rule) -> dict[str, float]:
    """Return each feature's mean truth in training, as its shares of bins or levels give it."""
    columns = {condition.column.name: condition.column for condition in rule.conditions}
    truths = truths_by_feature(rule, {n: one_value_per_code(c) for n, c in columns.items()})
    return {name: float(shares_of(columns[name]) @ truth) for name, truth in truths.items()}


def one_value_per_code(column: Column) -> NDArray[Any]:
    if column.type == "categorical":
        return np.arange(column.n_codes)
    bounds = np.array([column.low, *column.edges, column.high])
    return np.append(bounds[:-1] / 2 + bounds[1:] / 2, [*column.special, np.nan])


def shares_of(column: Column) -> Floats:
    """Return each code's share of the training rows. If unknown, bins and levels count alike."""
    if column.shares:
        return np.array(column.shares)
    if column.type == "categorical":
        n_alike, rest = len(column.levels), [column.other_share, column.missing_share]
    else:
        n_alike, rest = column.n_bins, [*[0.0] * len(column.special), column.missing_share]
    return np.array([(1 - sum(rest)) / max(n_alike, 1)] * n_alike + rest)


MAX_ROWS = 20_000
N_POINTS = 60


@dataclass(frozen=True)
class Shape:
    """How the mean score changes if every row is given one value in this column."""

    column: Column
    terms: list[tuple[Rule, Floats]]  # a rule's conditions on the column, and its mean weights
    average: Floats  # of the terms' sum, for each output

    def effects(self, values: NDArray[Any]) -> Floats:
        """Return (n_outputs, n_values) effects of values as `column.read` gives them."""
        total = np.zeros((len(self.average), len(values))) - self.average[:, None]
        for rule, weights in self.terms:
            total += np.outer(weights, prod(c.truth(values) for c in rule.conditions))
        return total

    def of_codes(self) -> Floats:
        """Return the effect of each bin's middle, level, special value and missing value."""
        return self.effects(one_value_per_code(self.column))

    def corners(self) -> Floats:
        """Return, in order, the values of a numeric column's training range where it may turn."""
        column = self.column
        assert isinstance(column, NumericColumn)
        conditions = [condition for rule, _ in self.terms for condition in rule.conditions]
        ramps = [c for c in conditions if c.kind == "ramp"]
        places = [column.low, column.high, *column.edges]
        places += [end for c in ramps for end in (c.low, c.low / 2 + c.high / 2, c.high)]
        values = np.unique(np.clip(places, column.low, column.high))
        return _beside_codes(column, values)

    def grid(self) -> Floats:
        """Return the values to draw: where the rows and the ramps are, without far outliers."""
        column, corners = self.column, self.corners()
        assert isinstance(column, NumericColumn)
        inner = corners[1:-1] if len(corners) > 3 else corners
        margin = inner[-1] / 4 - inner[0] / 4
        low, high = max(corners[0], inner[0] - margin), min(corners[-1], inner[-1] + margin)
        steps = np.nextafter(corners, -np.inf), np.nextafter(corners, np.inf)  # tables jump
        values = np.concatenate([np.linspace(low, high, N_POINTS), corners, *steps])
        return _beside_codes(column, np.unique(values.clip(low, high)))


def _beside_codes(column: NumericColumn, values: Floats) -> Floats:
    """A special value is a code, and the curve passes beside it."""
    return np.where(np.isin(values, column.special), np.nextafter(values, np.inf), values)


def shapes(rules: RuleModel, frame: pd.DataFrame | None = None) -> dict[str, Shape]:
    """Return the shape of each column that the rules use, by name.

    The other columns are averaged over the frame's rows. Without a frame, each is averaged over
    its own training distribution, as if they were independent.
    """
    columns = used_columns(rules)
    if frame is not None:
        sample = frame.sample(MAX_ROWS, random_state=0) if len(frame) > MAX_ROWS else frame
        values = {name: column.read(sample[name]) for name, column in columns.items()}
    terms: dict[str, list[tuple[Rule, Floats]]] = {name: [] for name in columns}
    averages = {name: np.zeros(rules.objective.n_outputs) for name in columns}
    for rule in rules:
        truths: dict[str, Any] = (
            mean_truths(rule) if frame is None else truths_by_feature(rule, values)
        )
        for name, own in truths.items():
            weights = rule.weights * np.mean(prod(t for n, t in truths.items() if n != name))
            on_column = tuple(c for c in rule.conditions if c.column.name == name)
            terms[name].append((Rule(1.0, on_column), weights))
            averages[name] += weights * np.mean(own)
    return {name: Shape(column, terms[name], averages[name]) for name, column in columns.items()}


def trend(shape: Shape) -> float:
    """Return a number that is positive if the effect mostly rises over the training rows."""
    assert isinstance(shape.column, NumericColumn)
    shares = shares_of(shape.column)[: shape.column.n_bins]
    ranks = shares.cumsum() - shares / 2 - shares.sum() / 2
    return float(np.sum(shares * ranks * shape.of_codes()[0, : len(shares)]))


def outcome(rules: RuleModel, output: int | None = None) -> str:
    """Name what is predicted: `churn = yes`, `grade`, or `claims per unit of years`.

    Of many classes, `output` names one: `grade = B`.
    """
    target = quoted(rules.target)
    if rules.objective.task == "binary":
        return f"{target} = {quoted(str(rules.labels[1]))}"
    if rules.labels and output is not None:
        return f"{target} = {quoted(str(rules.labels[output]))}"
    return target if rules.exposure is None else f"{target} per unit of {quoted(rules.exposure)}"


def score_word(rules: RuleModel) -> str:
    """Name what the intercept and the rules add up to."""
    words = {"logit": "log-odds", "softmax": "score", "log": "log", "identity": "prediction"}
    return words[rules.objective.link_name]


def score_phrase(rules: RuleModel) -> str:
    """Name the score in a sentence: `the log-odds`, or `the log of the prediction`."""
    word = score_word(rules)
    return "the log of the prediction" if word == "log" else f"the {word}"


def score_decimals(rules: RuleModel, for_log_odds: int) -> int:
    """Return how many decimals print this model's scores as finely as log-odds are printed."""
    if rules.objective.link_name != "identity":
        return for_log_odds
    sizes = np.abs(weight_matrix(rules.intercept, rules))
    size = float(sizes[1:].max() if rules.rules else sizes.max()) or 1.0
    return max(for_log_odds - math.floor(math.log10(size)), 0)
