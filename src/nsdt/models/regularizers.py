"""The seven fuzzy relational regularizers (section 3.2). Penalties are absolute, not squared."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor

from nsdt.errors import InputError
from nsdt.models.settings import NON_NEGATIVE, resolve


@dataclass(frozen=True)
class Operators:
    """What a regularizer sees of the model at one training step.

    A regularizer is any callable that maps an `Operators` to a scalar tensor, which is added to the
    loss. The penalties of `gt` mirror those of `le`: they are the penalties of `le` on 1 − gt.

    Attributes
    ----------
    le : callable
        Maps two tensors of embeddings, each of shape (..., d_embedding), to truths of shape
        (n_operators, ...). NSDT has one operator here, le. G-NSDT has two, le and 1 − gt.
    vectors : Tensor of shape (3, n_samples, d_embedding)
        Embeddings a, b and c, sampled from the bins and thresholds of one numeric feature.
    bins : Tensor of shape (2, n_samples, d_embedding)
        Embeddings e_i and e_j, sampled from the n bins of one numeric feature.
    bin_gap : Tensor of shape (n_samples,)
        Their distance, (j − i) / (n − 1).
    curves : Tensor of shape (n_numeric_nodes, max_n_bins)
        Each numeric node's truth at each bin, p_k = le(e_k, t), or 1 − gt(e_k, t) for a `gt` node.
        The last bin is repeated as padding.
    n_bins : Tensor of shape (n_numeric_nodes,)
        The length of each curve without its padding.
    memberships : Tensor of shape (n_memberships,)
        The truth be(e, t) of every level in every categorical node.
    n_set_nodes : int
        The number of categorical nodes.
    weights : Tensor of shape (n_rules,), or (n_rules, n_classes) for more than two classes
        The rules' weights. It is empty in an `Operators` built without it.

    Examples
    --------
    >>> import numpy as np
    >>> from nsdt import GNSDTClassifier
    >>> def l1(operators):
    ...     return operators.weights.abs().sum()
    >>> X = np.arange(60.0).reshape(60, 1)
    >>> model = GNSDTClassifier(regularizers={l1: 0.05}, max_epochs=1).fit(X, X[:, 0] >= 30)
    >>> "penalty/l1" in model.history_[0]
    True
    """

    le: Callable[[Tensor, Tensor], Tensor]
    vectors: Tensor
    bins: Tensor
    bin_gap: Tensor
    curves: Tensor
    n_bins: Tensor
    memberships: Tensor
    n_set_nodes: int
    weights: Tensor = field(default_factory=lambda: torch.zeros(0))


Regularizer = Callable[[Operators], Tensor]


def reflexivity(operators: Operators) -> Tensor:
    """Penalize a truth of a ≤ a other than 0.5: the mean of |le(a, a) − 0.5|.

    It does not apply to `gt`.
    """
    a = operators.vectors[0]
    return _mean((operators.le(a, a)[0] - 0.5).abs())


def antisymmetry(operators: Operators) -> Tensor:
    """Penalize a ≤ b and b ≤ a for not summing to 1: the mean of |le(a, b) − (1 − le(b, a))|."""
    pair = operators.vectors[:2]  # (2, n_samples, d_embedding)
    ab, ba = operators.le(pair, pair.flip(0)).unbind(1)
    return _mean((ab - (1 - ba)).abs())


def transitivity(operators: Operators) -> Tensor:
    """Penalize a ≤ c for being weaker than a ≤ b and b ≤ c imply.

    With ab for le(a, b) and so on, it is the mean of relu(max(ab, bc) − ac) where ab and bc are at
    least 0.5, and of relu(ac − min(ab, bc)) where both are at most 0.5.
    """
    a, b, c = operators.vectors
    ab, bc, ac = operators.le(torch.stack([a, b, a]), torch.stack([b, c, c])).unbind(1)
    low, high = torch.minimum(ab, bc), torch.maximum(ab, bc)
    return _mean((low >= 0.5) * (high - ac).relu() + (high <= 0.5) * (ac - low).relu())


def ranking(operators: Operators) -> Tensor:
    """Penalize the truth of e_i ≤ e_j for not growing linearly with the distance between the bins.

    It is the mean of |le(e_i, e_j) − (0.5 + (j − i) / (2(n − 1)))|, over pairs in both orders.
    """
    e_i, e_j = operators.bins
    return _mean((operators.le(e_i, e_j) - (0.5 + operators.bin_gap / 2)).abs())


def monotonicity(operators: Operators) -> Tensor:
    """Penalize a node's truth for rising with the bin.

    Two bins u < l are sampled per node. The penalty is the sum over u < k < l of
    relu(p_k − p_u) + relu(p_l − p_k), averaged over nodes.
    """
    p, n = operators.curves, operators.n_bins[:, None]
    u = (torch.rand(n.shape, device=p.device) * (n - 1)).long()
    l = u + 1 + (torch.rand(n.shape, device=p.device) * (n - 1 - u)).long()  # noqa: E741
    k = torch.arange(p.shape[1], device=p.device)
    violations = (p - p.gather(1, u)).relu() + (p.gather(1, l) - p).relu()
    return _mean((violations * ((u < k) & (k < l))).sum(1))


def consistency(operators: Operators) -> Tensor:
    """Penalize truths on the wrong side of a node's decoded threshold.

    The decoded bin c is the one whose truth is nearest 0.5. The penalty is the sum of
    relu(p_c − p_k) over k < c and of relu(p_k − p_c) over k > c, averaged over nodes.
    """
    p, n = operators.curves, operators.n_bins[:, None]
    c = (p - 0.5).abs().argmin(1, keepdim=True)
    k = torch.arange(p.shape[1], device=p.device, dtype=p.dtype)
    violations = ((p - p.gather(1, c)) * (k - c).sign()).relu()
    return _mean((violations * (k < n)).sum(1))


def inclusiveness(operators: Operators) -> Tensor:
    """Penalize levels that are neither in nor out of a set.

    It is min(be(e, t), 1 − be(e, t)), summed over a node's levels and averaged over nodes.
    """
    be = operators.memberships
    return torch.minimum(be, 1 - be).sum() / max(operators.n_set_nodes, 1)


def _mean(penalties: Tensor) -> Tensor:
    """The mean, or 0 for a model without nodes of that kind."""
    return penalties.mean() if penalties.numel() else penalties.sum()


# Each regularizer's default weight, which `regularizer_weight` multiplies.
REGULARIZERS: dict[Regularizer, float] = {
    reflexivity: 1.0,
    antisymmetry: 1.0,
    transitivity: 1.0,
    ranking: 1.0,
    monotonicity: 2.0,
    consistency: 8.0,
    inclusiveness: 15.0,
}

# At full weight from the first step, these freeze the sets and flatten the curves before the data
# has shaped them. The paper has no such schedule.
PHASED_IN = {monotonicity, consistency, inclusiveness}


def with_changes(changes: Mapping[Any, Any] | None) -> dict[Regularizer, float]:
    """Return each regularizer's weight, given the estimators' argument `regularizers`."""
    if not isinstance(changes or {}, Mapping):
        raise InputError(f"regularizers must map names to weights, not {changes!r}")
    weights, by_name = dict(REGULARIZERS), {f.__name__: f for f in REGULARIZERS}
    for key, weight in _flattened(changes or {}):
        if not NON_NEGATIVE.accepts(weight):
            raise InputError(f"{key}'s weight must be {NON_NEGATIVE.wording}, not {weight!r}")
        weights[resolve(key, "regularizer", by_name)] = weight
    return weights


def _flattened(changes: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """Join nested keys, into which a command line turns `regularizers.module.name=1`."""
    for key, value in changes.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{name}", weight) for name, weight in _flattened(value))
        else:
            yield key, value


def unique_names(regularizers: Iterable[Regularizer]) -> dict[Regularizer, str]:
    """Return the name under which each regularizer is logged. A repeated name gets a number."""
    names: dict[Regularizer, str] = {}
    for regularizer in regularizers:
        function = regularizer.func if isinstance(regularizer, partial) else regularizer
        name = base_name = getattr(function, "__name__", type(function).__name__)
        number = 1
        while name in names.values():
            number += 1
            name = f"{base_name}_{number}"
        names[regularizer] = name
    return names
