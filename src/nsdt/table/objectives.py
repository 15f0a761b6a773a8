"""What a model predicts and how its errors count.

`scores` are the sums of the rules, before the inverse link. `targets` are what the inverse link
should give: amounts, or the probability of each class, so that a teacher's predictions serve as
well as labels. Both have the shape (n_outputs, n_rows), or (n_rows,) if there is one output.
`y` has one value per row: an amount, or the index of a class.

With exposure, `y` is the rate `y / exposure`, and the row's weight is multiplied by its exposure.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.limits import MAX_AMOUNT
from nsdt.table.scores import AnyScores, score_amounts, score_binary, score_classes

Array = NDArray[Any]
Task = Literal["binary", "multiclass", "regression"]
Metrics = dict[str, float | None]

MIN_HESSIAN = 1e-6  # keeps Newton steps finite where a probability rounds to 0 or 1
MIN_UNEXPLAINED = 1e-4  # the least dispersion, as a share of the target's variance
MAX_LOG_RATIO = 30.0  # in training, so that exp cannot overflow in float32
MAX_LOG_MEAN = 700.0  # in prediction, so that exp cannot overflow or underflow in float64


class Scale(NamedTuple):
    """A model of standardized targets has the scores `offset + unit * score` on the real ones."""

    offset: float = 0.0
    unit: float = 1.0


@dataclass(frozen=True)
class Objective:
    """A link, a loss with its derivatives, and the metrics that go with them."""

    name: ClassVar[str]
    task: ClassVar[Task]
    link_name: ClassVar[Literal["logit", "softmax", "identity", "log"]]
    main_metric: ClassVar[str]  # higher is better
    n_outputs: int = 1

    def targets(self, y: Array) -> Array:
        """Return the (n_outputs, n_rows) targets."""
        return np.asarray(y, dtype=np.float64)[None]

    def strata(self, y: Array) -> Array:
        """Return each row's group. A split keeps the share of each group."""
        return y

    def link(self, means: Array) -> Array:
        raise NotImplementedError

    def inverse_link(self, scores: Array) -> Array:
        raise NotImplementedError

    def predictions(self, scores: Array) -> Array:
        """Return (n_rows, n_classes) probabilities, or (n_rows,) amounts."""
        raise NotImplementedError

    def targets_from(self, predictions: Array) -> Array:
        """Return `predictions`, such as a teacher's, as (n_outputs, n_rows) targets."""
        return predictions.reshape(len(predictions), -1).T[-self.n_outputs :]

    def losses(self, scores: Array, targets: Array) -> Array:
        """Return half of each row's deviance, up to a term that does not depend on the scores."""
        raise NotImplementedError

    def loss(self, scores: Array, targets: Array, weight: Array) -> float:
        """Return the weighted sum, not the mean, of `losses`."""
        return float(np.sum(self.losses(scores, targets) * weight, dtype=np.float64))

    def gradient_and_hessian(
        self, scores: Array, targets: Array, weight: Array
    ) -> tuple[Array, Array]:
        """Return the gradient of `loss` in the scores, and the diagonal of its expected Hessian."""
        raise NotImplementedError

    def hessian_product(self, scores: Array, weight: Array, hessian: Array, step: Array) -> Array:
        """Return the whole Hessian times a `step` of the scores. `hessian` is its diagonal."""
        return hessian * step

    def constant(self, targets: Array, weight: Array) -> Array:
        """Return the (n_outputs,) scores of the best model without rules."""
        means = np.average(np.atleast_2d(targets), axis=1, weights=weight)
        return self.link(means[:, None])[:, 0]

    def standardize(self, targets: Array, weight: Array) -> tuple[Array, Scale]:
        """Return targets of about unit size, so that penalties mean the same in any currency."""
        return targets, Scale()

    def on_scale(self, targets: Array, scale: Scale) -> Array:
        """Standardize other rows' targets with the `scale` that `standardize` found."""
        return targets

    def dispersion(self, scores: Array, targets: Array, weight: Array) -> float:
        """Return the deviance that fitting noise with one parameter is expected to save."""
        return 1.0

    def check_amounts(self, y: Array, name: str) -> None:
        """Raise an error if the loss is not defined for these values."""

    def score_spread(self, targets: Array, weight: Array) -> float:
        """Return the spread of standardized scores, at most 1. Tolerances scale with it."""
        return 1.0

    def score(
        self, y: Array, predictions: Array, weight: Array | None = None, threshold: float = 0.5
    ) -> AnyScores:
        """Score `predictions`. Of two classes, the second is predicted above `threshold`."""
        raise NotImplementedError

    def metrics(self, y: Array, predictions: Array, weight: Array | None = None) -> Metrics:
        """Return the scores by name. One that is undefined on these rows is None."""
        return asdict(self.score(y, predictions, weight))


@dataclass(frozen=True)
class Logistic(Objective):
    """Two classes. The one output is the log-odds of the second."""

    name, task, link_name, main_metric = "logistic", "binary", "logit", "auc"

    def link(self, means: Array) -> Array:
        return np.log(means.clip(1e-15) / (1 - means).clip(1e-15))  # 1 - 1e-15 is 1 in float32

    def inverse_link(self, scores: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(scores / 2)  # the sigmoid, without overflow

    def predictions(self, scores: Array) -> Array:
        probabilities = np.empty((scores.shape[-1], 2))
        first, second = probabilities.T
        with np.errstate(over="ignore"):  # unlike tanh, this keeps the digits of a tiny probability
            np.exp(np.negative(scores.reshape(-1), out=second), out=second)
        np.reciprocal(np.add(second, 1, out=second), out=second)
        np.subtract(1, second, out=first)
        return probabilities

    def losses(self, scores: Array, targets: Array) -> Array:
        return np.maximum(scores, 0) - targets * scores + np.log1p(np.exp(-np.abs(scores)))

    def gradient_and_hessian(
        self, scores: Array, targets: Array, weight: Array
    ) -> tuple[Array, Array]:
        p = self.inverse_link(scores)
        return weight * (p - targets), weight * (p * (1 - p) + MIN_HESSIAN)

    def score(
        self, y: Array, predictions: Array, weight: Array | None = None, threshold: float = 0.5
    ) -> AnyScores:
        return score_binary(y, predictions[:, 1], threshold, weight)


@dataclass(frozen=True)
class Softmax(Objective):
    """Three or more classes, with one output each."""

    name, task, link_name, main_metric = "softmax", "multiclass", "softmax", "accuracy"

    def targets(self, y: Array) -> Array:
        return (np.arange(self.n_outputs)[:, None] == y).astype(np.float64)

    def link(self, means: Array) -> Array:
        logs = np.log(means.clip(1e-15))
        return logs - logs.mean(axis=0)

    def inverse_link(self, scores: Array) -> Array:
        odds = np.exp(scores - scores.max(axis=0))
        return odds / odds.sum(axis=0)

    def predictions(self, scores: Array) -> Array:
        return np.ascontiguousarray(self.inverse_link(scores).T)

    def losses(self, scores: Array, targets: Array) -> Array:
        shifted = scores - scores.max(axis=0)
        return np.log(np.exp(shifted).sum(axis=0)) - (targets * shifted).sum(axis=0)

    def gradient_and_hessian(
        self, scores: Array, targets: Array, weight: Array
    ) -> tuple[Array, Array]:
        p = self.inverse_link(scores)
        return weight * (p - targets), weight * (p * (1 - p) + MIN_HESSIAN)

    def hessian_product(self, scores: Array, weight: Array, hessian: Array, step: Array) -> Array:
        p = self.inverse_link(scores)
        return weight * (p * (step - (p * step).sum(axis=0)) + MIN_HESSIAN * step)

    def score(
        self, y: Array, predictions: Array, weight: Array | None = None, threshold: float = 0.5
    ) -> AnyScores:
        return score_classes(y.astype(np.intp), predictions, weight)


@dataclass(frozen=True)
class _Amounts(Objective):
    task = "regression"

    def strata(self, y: Array) -> Array:
        return np.zeros(len(y), dtype=np.uint8)

    def predictions(self, scores: Array) -> Array:
        return self.inverse_link(scores.reshape(-1))

    def deviances(self, y: Array, means: Array) -> Array:
        raise NotImplementedError

    def dispersion(self, scores: Array, targets: Array, weight: Array) -> float:
        """Pearson's estimate. Its floor keeps penalties in force when the fit is exact."""
        gradient, hessian = self.gradient_and_hessian(scores, targets, weight)
        floor = MIN_UNEXPLAINED * self.score_spread(targets, weight) ** 2
        return max(float(np.sum(gradient**2 / hessian.clip(1e-30)) / len(weight)), floor)

    def check_amounts(self, y: Array, name: str) -> None:
        if n_bad := int((~(np.abs(y) <= MAX_AMOUNT)).sum()):
            raise InputError(
                f"{name} is infinite or larger than {MAX_AMOUNT:g} in {n_bad} of {len(y)} rows; "
                "leave those rows out, or change its unit"
            )

    def score(
        self, y: Array, predictions: Array, weight: Array | None = None, threshold: float = 0.5
    ) -> AnyScores:
        return score_amounts(y, predictions, self.deviances, weight)


@dataclass(frozen=True)
class SquaredError(_Amounts):
    """Any amount. The rules add up to the prediction."""

    name, link_name, main_metric = "squared_error", "identity", "r2"

    def link(self, means: Array) -> Array:
        return means

    def inverse_link(self, scores: Array) -> Array:
        return scores

    def losses(self, scores: Array, targets: Array) -> Array:
        return (scores - targets) ** 2 / 2

    def deviances(self, y: Array, means: Array) -> Array:
        return (y - means) ** 2

    def gradient_and_hessian(
        self, scores: Array, targets: Array, weight: Array
    ) -> tuple[Array, Array]:
        return weight * (scores - targets), weight * np.ones_like(scores)

    def standardize(self, targets: Array, weight: Array) -> tuple[Array, Scale]:
        mean = float(self.constant(targets, weight)[0])
        deviation = math.sqrt(np.average((targets.ravel() - mean) ** 2, weights=weight))
        unit = deviation if np.ptp(targets) > 0 and deviation > 0 else abs(mean) * 1e-6 or 1.0
        return (targets - mean) / unit, Scale(mean, unit)

    def on_scale(self, targets: Array, scale: Scale) -> Array:
        return (targets - scale.offset) / scale.unit


@dataclass(frozen=True)
class _LogLink(_Amounts):
    link_name, main_metric = "log", "deviance_explained"

    def link(self, means: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.maximum(np.log(means.clip(0)), -MAX_LOG_MEAN)

    def inverse_link(self, scores: Array) -> Array:
        return np.exp(scores.clip(-MAX_LOG_MEAN, MAX_LOG_MEAN))

    def standardize(self, targets: Array, weight: Array) -> tuple[Array, Scale]:
        log_mean = float(self.constant(targets, weight)[0])
        return targets / math.exp(log_mean), Scale(log_mean)

    def on_scale(self, targets: Array, scale: Scale) -> Array:
        return targets / math.exp(scale.offset)

    def score_spread(self, targets: Array, weight: Array) -> float:
        """The coefficient of variation, which is about the spread of the logs if it is small."""
        mean = np.average(targets.ravel(), weights=weight)
        variance = np.average((targets.ravel() / (mean or 1) - 1) ** 2, weights=weight)
        return min(math.sqrt(variance), 1.0) if np.ptp(targets) > 0 and variance > 0 else 1.0

    @staticmethod
    def _exp(scores: Array) -> Array:
        return np.exp(scores.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO))


@dataclass(frozen=True)
class Poisson(_LogLink):
    """Counts or rates. Each rule multiplies the prediction. Train on standardized targets."""

    name = "poisson"

    def strata(self, y: Array) -> Array:
        return (y > 0).astype(np.uint8)

    def losses(self, scores: Array, targets: Array) -> Array:
        return self._exp(scores) - targets * scores.clip(max=MAX_LOG_RATIO)

    def deviances(self, y: Array, means: Array) -> Array:
        return 2 * (y * np.log(np.where(y > 0, y, means) / means) - y + means)

    def gradient_and_hessian(
        self, scores: Array, targets: Array, weight: Array
    ) -> tuple[Array, Array]:
        means = self._exp(scores)
        return weight * (means - targets), weight * (means + MIN_HESSIAN)

    def check_amounts(self, y: Array, name: str) -> None:
        super().check_amounts(y, name)
        if (y < 0).any():
            raise InputError(
                f"{name} is negative in {(y < 0).sum()} of {len(y)} rows, and a count cannot be; "
                "correct those rows, or use the loss squared_error"
            )


@dataclass(frozen=True)
class Gamma(_LogLink):
    """Positive amounts whose spread grows with their size. Train on standardized targets."""

    name = "gamma"

    def losses(self, scores: Array, targets: Array) -> Array:
        return targets * self._exp(-scores) + scores.clip(min=-MAX_LOG_RATIO)

    def deviances(self, y: Array, means: Array) -> Array:
        return 2 * (np.log(means / y) + y / means - 1)

    def gradient_and_hessian(
        self, scores: Array, targets: Array, weight: Array
    ) -> tuple[Array, Array]:
        return weight * (1 - targets * self._exp(-scores)), weight * np.ones_like(scores)

    def check_amounts(self, y: Array, name: str) -> None:
        super().check_amounts(y, name)
        if (y <= 0).any():
            raise InputError(
                f"{name} is 0 or negative in {(y <= 0).sum()} of {len(y)} rows, and the gamma loss "
                "needs amounts above 0; leave those rows out, or use the loss poisson or "
                "squared_error"
            )


LOSSES: dict[str, Objective] = {loss.name: loss for loss in (SquaredError(), Poisson(), Gamma())}


def for_classes(n_classes: int) -> Objective:
    return Logistic() if n_classes == 2 else Softmax(n_classes)
