"""A quick first cut, which judges each rule on its own and so scales to any number of rules."""

import heapq
from typing import NamedTuple

import numpy as np

from nsdt.rules.simplify.pool import Pool, Term
from nsdt.rules.simplify.sample import Array, Sample

MAX_ROWS = 4_000


class _Shortened(NamedTuple):
    term: Term
    error: float  # the variance of the whole rule's contribution that the term cannot explain


def prune(pool: Pool, sample: Sample, budget: int) -> list[Term]:
    """Shorten or drop rules, the least error per condition first, until `budget` are left."""
    rows = slice(None, None, -(-len(sample.weight) // MAX_ROWS))
    share = sample.weight[rows] / sample.weight[rows].sum()
    paths = []
    for term, weight in pool.rules.items():
        truths = np.array([sample.truth(c)[rows] for c in pool.conditions_of(term)])
        paths.append(_shortening_path(term, weight, truths, share))

    size = sum(len(term) for term in pool.rules)
    steps = [(*_cheapest_step(path), number) for number, path in enumerate(paths)]
    heapq.heapify(steps)
    while size > budget:
        _, n_removed, number = heapq.heappop(steps)
        size -= n_removed
        paths[number] = paths[number][n_removed:]
        if len(paths[number]) > 1:
            heapq.heappush(steps, (*_cheapest_step(paths[number]), number))
    return list(dict.fromkeys(path[0].term for path in paths if path[0].term))


def _shortening_path(term: Term, weight: float, truths: Array, share: Array) -> list[_Shortened]:
    """Return the rule, then the rule with one condition fewer each time, down to none."""
    whole = truths.prod(axis=0)
    whole -= whole @ share
    variance = float(whole**2 @ share)
    path = [_Shortened(term, 0.0)]
    while len(term) > 1:
        outputs = _products_leaving_one_out(truths)
        outputs -= (outputs @ share)[:, None]
        explained = (outputs @ (whole * share)) ** 2 / (outputs**2 @ share + 1e-12)
        dropped = int(explained.argmax())
        term, truths = term[:dropped] + term[dropped + 1 :], np.delete(truths, dropped, axis=0)
        path.append(_Shortened(term, weight**2 * (variance - float(explained[dropped]))))
    return [*path, _Shortened((), weight**2 * variance)]


def _products_leaving_one_out(truths: Array) -> Array:
    products = np.ones_like(truths)
    before, after = np.ones_like(truths[0]), np.ones_like(truths[0])
    for i in range(1, len(truths)):
        before *= truths[i - 1]
        after *= truths[-i]
        products[i] *= before
        products[-i - 1] *= after
    return products


def _cheapest_step(path: list[_Shortened]) -> tuple[float, int]:
    """Return the least error per removed condition along the path, and how many that removes."""
    return min(((path[n].error - path[0].error) / n, n) for n in range(1, len(path)))
