"""The rows that rules are chosen on: read once, weighted by their evidence, and subsampled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.fitting.glm import fit_weights
from nsdt.rules.conditions import Condition, required_sign
from nsdt.table.objectives import MIN_UNEXPLAINED, Objective

Array = NDArray[Any]
Term = tuple[Condition, ...]  # a rule without its weight

MAX_CACHED_TRUTHS = 8_000_000  # conditions × rows


class Fit(NamedTuple):
    """Terms with their weights, for standardized targets."""

    terms: list[Term]
    weights: Array  # (1 + n_terms, n_outputs), from the intercept on


@dataclass(frozen=True, eq=False)
class Sample:
    values: dict[str, Array]  # by column name, as `column.read` gives them
    y: Array  # the index of a class, or a standardized amount
    targets: Array  # (n_outputs, n_rows), standardized: the labels, or a teacher's predictions
    weight: Array  # scaled so that twice the loss is a deviance, the unit of all costs
    objective: Objective

    @classmethod
    def of(cls, values: dict[str, Array], y: Array, weight: Array, objective: Objective) -> Self:
        """Return a sample of labels, on which a useless parameter saves a deviance of about 1."""
        # Under a log link, float32 cannot resolve the loss of amounts that vary little.
        dtype = np.float64 if objective.link_name == "log" else np.float32
        targets, weight = objective.targets(y).astype(dtype), (weight / weight.mean()).astype(dtype)
        sample = cls(values, y, targets, weight, objective)
        return sample.over(sample.noise())

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array | slice) -> Self:
        values = {name: column[rows] for name, column in self.values.items()}
        targets = np.ascontiguousarray(self.targets[:, rows])
        return type(self)(values, self.y[rows], targets, self.weight[rows], self.objective)

    def subsample(self, max_rows: int, rng: np.random.Generator) -> Self:
        """Return about `max_rows` rows, whose weights add up to about the same total."""
        rows, factors = self.draw(max_rows, rng)
        drawn = self.take(rows)
        return replace(drawn, weight=drawn.weight * factors)

    def draw(self, n_rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw about `n_rows` rows. Return them, and the factors that keep their weights unbiased.

        A row is likelier if it is heavy, far from the mean target or, by a teacher, uncertain.
        So a rare class is kept whole while a common one is thinned.
        """
        objective, targets = self.objective, self.targets
        if len(self) <= n_rows:
            return np.arange(len(self)), np.ones_like(self.weight)
        means = np.average(targets, axis=1, weights=self.weight)[:, None]
        distance = np.abs(targets - means).sum(axis=0)
        _, hessian = objective.gradient_and_hessian(objective.link(targets), targets, np.ones(1))
        importance = 0.5 * distance + np.sqrt(hessian.sum(axis=0)) + 0.1 * distance.mean()
        rows, factors = draw_rows(self.weight * importance, n_rows, rng)
        return rows, factors.astype(self.weight.dtype)

    def over(self, noise: float) -> Self:
        """Return the sample with its weights divided by `noise`, as `Sample.noise` gives it."""
        return replace(self, weight=self.weight / noise)

    def toward(self, predictions: Array, share: float) -> Self:
        """Return the sample with its targets moved this share of the way to the predictions."""
        targets = self.targets + share * (predictions - self.targets)
        return replace(self, targets=targets.astype(self.targets.dtype))

    @cached_property
    def spread(self) -> float:
        """The size of a large weight. Penalties and tolerances are relative to it."""
        return self.objective.score_spread(self.y, self.weight)

    @cached_property
    def truth(self) -> Callable[[Condition], Array]:
        """A cached function from a condition to its truths, which must not be changed."""
        values = self.values

        @lru_cache(MAX_CACHED_TRUTHS // len(self))
        def truth(condition: Condition) -> Array:
            return condition.truth(values[condition.column.name]).astype(np.float32)

        return truth

    def outputs(self, terms: Sequence[Term]) -> Array:
        """Return each term's product of truths, as (n_terms, n_rows). It is 1 for an empty term."""
        outputs = np.empty((len(terms), len(self)), dtype=np.float32)
        for output, term in zip(outputs, terms, strict=True):
            output[:] = self.truth(term[0]) if term else 1
            for condition in term[1:]:
                output *= self.truth(condition)
        return outputs

    def scores(self, fit: Fit) -> Array:
        """Return the (n_outputs, n_rows) scores."""
        scores = fit.weights.T.astype(np.float32) @ self.outputs([(), *fit.terms])
        return np.asarray(scores, dtype=self.targets.dtype)

    def constant(self) -> Fit:
        """Return the best model without rules."""
        return Fit([], self.objective.constant(self.targets, self.weight)[None])

    def fit(
        self,
        terms: Sequence[Term],
        l2: float,
        monotonic: Mapping[str, int],
        start: Array | None = None,
        tolerance: float = 0.1,
    ) -> Fit:
        """Fit the terms' weights. A term that a monotonic constraint holds at 0 is left out."""
        outputs, signs = self.outputs([(), *terms]), [required_sign(t, monotonic) for t in terms]
        starts = [np.pad(self.constant().weights, [(0, len(terms)), (0, 0)])]
        starts += [] if start is None else [start]
        weights = fit_weights(
            outputs,
            self.targets,
            self.weight,
            min(starts, key=lambda w: self.loss(w.T.astype(np.float32) @ outputs)),
            objective=self.objective,
            l2=l2,
            signs=signs,
            tolerance=tolerance,
        )
        kept = [i for i, sign in enumerate(signs) if not sign or weights[1 + i].any()]
        return Fit([terms[i] for i in kept], weights[[0, *(1 + i for i in kept)]])

    def loss(self, scores: Array) -> float:
        scores = scores.astype(self.targets.dtype, copy=False)
        return self.objective.loss(scores, self.targets, self.weight)

    def deviance(self, scores: Array) -> float:
        """Return twice the loss beyond that of predicting every target exactly."""
        return 2 * (self.loss(scores) - self.loss(self.objective.link(self.targets.astype(float))))

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """Return the gradient of the loss and the diagonal of its Hessian, in the scores."""
        return self.objective.gradient_and_hessian(scores, self.targets, self.weight)

    def noise(self, scores: Array | None = None, units: Array | None = None) -> float:
        """Return the deviance that a useless parameter saves on these labels, on average.

        It allows for unequal weights, for an amount's spread around the scores (by default a
        constant), and for rows that belong to the same one of `units`.
        """
        scores = self.scores(self.constant()) if scores is None else scores
        gradient, hessian = self.derivatives(scores)
        if units is not None:
            gradient = np.array([np.bincount(units, output) for output in gradient])
        noise = np.square(gradient, dtype=float).sum() / hessian.sum(dtype=float)
        return max(float(noise), MIN_UNEXPLAINED * self.spread**2 * float(self.weight.mean()))

    def remaining_noise(self, scores: Array, n_parameters: float = 0) -> float:
        """Return an amount's noise around these scores, relative to that around a constant.

        `n_parameters` were fitted to these rows. The noise of classes is known, so it is 1.
        """
        if self.objective.task != "regression":
            return 1.0
        free_share = max(len(self) - n_parameters, 1) / len(self)
        return min(self.noise(scores) / self.noise() / free_share, 1.0)


def draw_rows(importance: Array, n_rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Draw rows with chances in proportion to `importance`, and return them with 1 / chance."""
    chance = importance / importance.sum(dtype=float) + 1e-30
    for _ in range(4):  # what is cut off at 1 goes to the other rows
        chance = np.minimum(chance * (n_rows / chance.sum()), 1)
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    return rows, 1 / chance[rows]


def without_outliers(y: Array, objective: Objective) -> Array:
    """Under the gamma loss, lower the amounts far above the rest to the largest of the rest.

    One amount of over √n times the mean holds as much noise as n others, and hides every effect.

    >>> from nsdt.table.objectives import Gamma
    >>> without_outliers(np.array([1.0, 2, 3, 4e9]), Gamma()).tolist()
    [1.0, 2.0, 3.0, 3.0]
    """
    if objective.name != "gamma":
        return y
    ordered, n_rows = np.sort(y), len(y)
    below = np.arange(int(0.99 * n_rows), n_rows)[n_rows == 1 :]  # only the top 1% can be outliers
    is_outlier = ordered[below] > np.sqrt(n_rows) * ordered.cumsum()[below - 1] / below
    is_outlier &= ordered[below] > 3 * ordered[below - 1]  # a long tail has no such gap
    return y.clip(max=ordered[below[is_outlier][0] - 1]) if is_outlier.any() else y
