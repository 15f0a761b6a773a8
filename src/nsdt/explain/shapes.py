"""Each column's effect on the score over its values: its partial dependence, centred."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.explain.truths import mean_truths, one_value_per_code, shares_of, truths_by_feature
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import Rule, used_columns
from nsdt.table.columns import Column, Floats, NumericColumn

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
