"""A quick first cut, which evaluates each rule on its own and so scales to any number of rules."""

import heapq
from typing import NamedTuple

import numpy as np

from nsdt.fitting.simplify.pool import Pool, Term, negation
from nsdt.fitting.simplify.sample import Array, Sample, draw_rows

MAX_ROWS = 4_000


class _Shortened(NamedTuple):
    term: Term
    error: float  # the variance of the whole rule's contribution that the term cannot explain


def prune(pool: Pool, sample: Sample, budget: int) -> list[Term]:
    """Shorten or drop rules, the least error per condition first, until `budget` are left."""
    rows, row_weight = draw_rows(sample.weight.astype(float), MAX_ROWS)
    share = (row_weight / row_weight.sum()).astype(np.float32)
    values = {name: column_values[rows] for name, column_values in sample.values.items()}
    paths = []
    for term, weights in pool.rules.items():
        conditions = pool.conditions_of(term)
        truths = np.array([c.truth(values[c.column.name]) for c in conditions], dtype=np.float32)
        paths.append(_shortening_path(term, float(weights @ weights), truths, share))

    size = sum(len(term) for term in pool.rules)
    steps = [(*_cheapest_step(path), number) for number, path in enumerate(paths)]
    heapq.heapify(steps)
    while size > budget:
        _, n_removed, number = heapq.heappop(steps)
        size -= n_removed
        paths[number] = paths[number][n_removed:]
        if len(paths[number]) > 1:
            heapq.heappush(steps, (*_cheapest_step(paths[number]), number))
    kept: dict[Term, None] = {}
    for path in paths:
        term = path[0].term
        is_mirror = len(term) == 1 and (negation(term[0]),) in kept
        if term and not is_mirror:
            kept[term] = None
    return list(kept)


def _shortening_path(
    term: Term, squared_weight: float, truths: Array, share: Array
) -> list[_Shortened]:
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
        path.append(_Shortened(term, squared_weight * (variance - float(explained[dropped]))))
    return [*path, _Shortened((), squared_weight * variance)]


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
