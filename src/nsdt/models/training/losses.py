"""Each objective's loss in torch, as a weighted mean over a batch.

`scores` has the shape (n_rows,), or (n_rows, n_classes) for the softmax. `y` has one float per
row: the index of a class, or a standardized amount.
"""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from nsdt.table.objectives import MAX_LOG_RATIO


def _softmax(scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    return (cross_entropy(scores, y.long(), reduction="none") * weight).mean()


def _squared_error(scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    return ((scores - y).square() * weight).mean() / 2


def _poisson(scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    scores = scores.clamp(max=MAX_LOG_RATIO)
    return ((scores.exp() - y * scores) * weight).mean()


def _gamma(scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    scores = scores.clamp(min=-MAX_LOG_RATIO)
    return ((y * (-scores).exp() + scores) * weight).mean()


MEAN_LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "logistic": binary_cross_entropy_with_logits,
    "softmax": _softmax,
    "squared_error": _squared_error,
    "poisson": _poisson,
    "gamma": _gamma,
}
