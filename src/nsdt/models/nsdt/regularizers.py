"""The seven fuzzy relational regularizers (section 3.2). Each penalty is a mean of magnitudes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor


@dataclass(frozen=True)
class Operators:
    """The operators at one training step, as every regularizer sees them.

    `gt` has the mirrored penalties of `le`, which are the penalties of `le` on 1 − gt. So in
    G-NSDT, `le(a, b)` returns two rows, le and 1 − gt, and a `gt` node's curve is 1 − gt.
    """

    le: Callable[[Tensor, Tensor], Tensor]  # (..., d) and (..., d) -> (operators, ...)
    vectors: Tensor  # (3, samples, d): a, b and c, drawn from one feature's bins and thresholds
    bins: Tensor  # (2, samples, d): e_i and e_j, drawn from one feature's bins
    bin_gap: Tensor  # (samples,): (j − i) / (n − 1)
    curves: Tensor  # (numeric nodes, bins): p_k = le(e_k, t), with the last bin repeated as padding
    n_bins: Tensor  # (numeric nodes,)
    memberships: Tensor  # (pairs,): be(e, t) for every level of every categorical node
    n_set_nodes: int
    weights: Tensor = field(default_factory=lambda: torch.zeros(0))


Regularizer = Callable[[Operators], Tensor]


def reflexivity(operators: Operators) -> Tensor:
    """|le(a, a) − 0.5|. It does not apply to `gt`."""
    a = operators.vectors[0]
    return _mean((operators.le(a, a)[0] - 0.5).abs())


def antisymmetry(operators: Operators) -> Tensor:
    """|le(a, b) − (1 − le(b, a))|"""
    pair = operators.vectors[:2]
    ab, ba = operators.le(pair, pair.flip(0)).unbind(1)
    return _mean((ab - (1 - ba)).abs())


def transitivity(operators: Operators) -> Tensor:
    """relu(max(ab, bc) − ac) where ab, bc ≥ 0.5, and relu(ac − min(ab, bc)) where ab, bc ≤ 0.5.

    Here ab is le(a, b), and so on.
    """
    a, b, c = operators.vectors
    ab, bc, ac = operators.le(torch.stack([a, b, a]), torch.stack([b, c, c])).unbind(1)
    low, high = torch.minimum(ab, bc), torch.maximum(ab, bc)
    return _mean((low >= 0.5) * (high - ac).relu() + (high <= 0.5) * (ac - low).relu())


def ranking(operators: Operators) -> Tensor:
    """|le(e_i, e_j) − (0.5 + (j − i) / (2(n − 1)))|. Pairs are drawn in both directions."""
    e_i, e_j = operators.bins
    return _mean((operators.le(e_i, e_j) - (0.5 + operators.bin_gap / 2)).abs())


def monotonicity(operators: Operators) -> Tensor:
    """relu(p_k − p_u) + relu(p_l − p_k) for u < k < l, with the ends u < l drawn per node."""
    p, n = operators.curves, operators.n_bins[:, None]
    u = (torch.rand(n.shape, device=p.device) * (n - 1)).long()
    l = u + 1 + (torch.rand(n.shape, device=p.device) * (n - 1 - u)).long()  # noqa: E741
    k = torch.arange(p.shape[1], device=p.device)
    breach = (p - p.gather(1, u)).relu() + (p.gather(1, l) - p).relu()
    return _mean((breach * ((u < k) & (k < l))).sum(1))


def consistency(operators: Operators) -> Tensor:
    """relu(p_c − p_k) for k < c and relu(p_k − p_c) for k > c, where c is the decoded bin."""
    p, n = operators.curves, operators.n_bins[:, None]
    c = (p - 0.5).abs().argmin(1, keepdim=True)
    k = torch.arange(p.shape[1], device=p.device)
    breach = ((p - p.gather(1, c)) * (k - c).sign()).relu()
    return _mean((breach * (k < n)).sum(1))


def inclusiveness(operators: Operators) -> Tensor:
    """min(be(e, t), 1 − be(e, t)), summed over a node's levels."""
    be = operators.memberships
    return torch.minimum(be, 1 - be).sum() / max(operators.n_set_nodes, 1)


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


def _mean(penalties: Tensor) -> Tensor:
    """The mean, or 0 for a model without nodes of that kind."""
    return penalties.mean() if penalties.numel() else penalties.sum()


# Each regularizer, and its default weight beside the others.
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
