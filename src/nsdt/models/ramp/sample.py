"""The rows that ramp rules are fitted on: read once, weighted by their evidence, and subsampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.conditions import Exact
from nsdt.table.objectives import Objective

Conditions = tuple[Exact, ...]  # a rule without its weight
Array = NDArray[Any]

MIN_NOISE = 1e-4  # keeps penalties in force when a fit is exact


@dataclass(frozen=True, eq=False)
class Sample:
    values: dict[str, Array]  # by column, as `column.read` gives them
    y: Array  # the index of a class, or a standardized amount
    targets: Array  # (n_outputs, n_rows), standardized: the labels, or a teacher's predictions
    weight: Array  # scaled so that twice the loss is a deviance, in which penalties are set
    objective: Objective

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array | slice) -> Self:
        values = {name: column[rows] for name, column in self.values.items()}
        targets = np.ascontiguousarray(self.targets[:, rows])
        return type(self)(values, self.y[rows], targets, self.weight[rows], self.objective)

    def with_columns_of(self, rules: Sequence[Conditions]) -> Self:
        names = dict.fromkeys(condition.column.name for rule in rules for condition in rule)
        return replace(self, values={name: self.values[name] for name in names})

    def truths(self, rule: Conditions) -> Array:
        """Return the (n_conditions, n_rows) truths of a rule's conditions."""
        return np.array([c.truth(self.values[c.column.name]) for c in rule], dtype=np.float32)

    def outputs(self, rules: Sequence[Conditions]) -> Array:
        """Return a row of ones above each rule's product of truths, as (1 + n_rules, n_rows)."""
        outputs = np.ones((1 + len(rules), len(self)), dtype=np.float32)
        for output, rule in zip(outputs[1:], rules, strict=True):
            for condition in rule:
                output *= condition.truth(self.values[condition.column.name])
        return outputs

    def loss(self, scores: Array) -> float:
        return self.objective.loss(scores, self.targets, self.weight)

    def deviance(self, scores: Array) -> float:
        """Return twice the loss beyond that of predicting every target exactly."""
        return 2 * (self.loss(scores) - self.loss(self.objective.link(self.targets.astype(float))))

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        return self.objective.gradient_and_hessian(scores, self.targets, self.weight)

    def constant_scores(self) -> Array:
        constant = self.objective.constant(self.targets, self.weight).astype(np.float32)
        return np.broadcast_to(constant[:, None], self.targets.shape)

    def in_units_of_noise(self) -> Self:
        """Scale the weights so that a useless parameter saves a deviance of 1, on average.

        The targets must be labels. This allows for unequal weights and for an amount's spread.
        """
        gradient, hessian = self.derivatives(self.constant_scores())
        noise = (gradient.astype(np.float64) ** 2).sum() / hessian.sum(dtype=np.float64)
        return replace(self, weight=self.weight / np.float32(max(noise, MIN_NOISE)))

    def remaining_noise(self, scores: Array) -> float:
        """Return the dispersion around these scores, relative to that around a constant."""
        around = (scores, self.constant_scores())
        fitted, total = (self.objective.dispersion(s, self.targets, self.weight) for s in around)
        return max(fitted / total, MIN_NOISE)

    def subsample(self, max_rows: int, rng: np.random.Generator) -> Self:
        if len(self) <= max_rows:
            return self
        rows, factors = draw_informative(self.objective, self.targets, self.weight, max_rows, rng)
        drawn = self.take(rows)
        return replace(drawn, weight=drawn.weight * factors.astype(np.float32))


def scores_of(weights: Array, outputs: Array) -> Array:
    """Return (n_outputs, n_rows) scores, in the precision of the (n_terms, n_rows) outputs."""
    return weights.T.astype(outputs.dtype) @ outputs


def draw_informative(
    objective: Objective, targets: Array, weight: Array, n_rows: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw about `n_rows` rows. Return them, and the factor that keeps each one's weight unbiased.

    A row is likelier if it is heavy, far from the mean target or, by a teacher, uncertain. So a
    rare class is kept whole while a common one is thinned.
    """
    means = np.average(targets, axis=1, weights=weight)[:, None]
    distance = np.abs(targets - means).sum(axis=0)
    _, hessian = objective.gradient_and_hessian(objective.link(targets), targets, np.ones(1))
    spread = np.sqrt(hessian.sum(axis=0))
    return draw_rows_by(weight * (0.5 * distance + spread + 0.1 * distance.mean()), n_rows, rng)


def draw_rows_by(importance: Array, n_rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw rows with chances in proportion to `importance`, and return them with 1 / chance."""
    chance = importance.astype(np.float64) + 1e-30
    for _ in range(4):  # what is cut off at 1 goes to the other rows
        chance = np.minimum(chance * (n_rows / chance.sum()), 1)
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    return rows, 1 / chance[rows]
