"""Which bins and levels get an embedding, and the order in which a tree sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nsdt.tabular.columns import Codes, Column, Floats
from nsdt.tabular.schema import rows_to_learn_from

SMOOTHING_ROWS = 20  # pulls a rare level's target rate toward the overall rate

Ints = NDArray[np.intp]


@dataclass(frozen=True)
class Feature:
    """A column as a model sees it. A slot is a bin or level with parameters of its own.

    Missing values and pooled rare levels get a slot when training has enough of them. Otherwise
    they share the slot of the median bin or the commonest level, so nothing untrained is used.
    """

    column: Column
    slot_of_code: Ints
    rank_of_slot: Ints  # bins in their own order; levels by their target rate

    @property
    def n_slots(self) -> int:
        return len(self.rank_of_slot)

    @property
    def rank_of_code(self) -> Ints:
        return self.rank_of_slot[self.slot_of_code]


def learn_features(
    columns: Sequence[Column], codes: Codes, y: Codes, weight: Floats
) -> list[Feature]:
    return [_learn_feature(column, codes[:, i], y, weight) for i, column in enumerate(columns)]


def _learn_feature(column: Column, codes: Codes, y: Codes, weight: Floats) -> Feature:
    places = codes.astype(np.intp)
    counts = np.bincount(places, minlength=column.n_codes)
    total = np.bincount(places, weight, minlength=column.n_codes)
    positive = np.bincount(places, weight * y, minlength=column.n_codes)
    smoothing = SMOOTHING_ROWS * total.sum() / len(y)
    rate = (positive + smoothing * positive.sum() / total.sum()) / (total + smoothing)

    has_slot = counts >= rows_to_learn_from(len(y))
    if column.type == "numeric":
        has_slot[:-1] = True
        usual = int(np.searchsorted(np.cumsum(counts[:-1]), counts[:-1].sum() / 2))
        order = np.arange(has_slot.sum(), dtype=float)
        if has_slot[-1] and abs(rate[-1] - rate[0]) < abs(rate[-1] - rate[-2]):
            order[-1] = -1  # missing goes beyond the end that it resembles
    else:
        usual = int(counts.argmax())
        has_slot[usual] = True
        order = rate[has_slot]
    slot_of_code = np.cumsum(has_slot) - 1
    slot_of_code[~has_slot] = slot_of_code[usual]
    return Feature(column, slot_of_code, order.argsort(kind="stable").argsort())


def lookup(codes: Codes, tables: list[Ints], dtype: type) -> NDArray[np.generic]:
    """Replace each column's codes by its entries in that column's table."""
    values: NDArray[np.generic] = np.empty(codes.shape, dtype=dtype, order="F")
    for place, table in enumerate(tables):
        values[:, place] = table.astype(dtype).take(codes[:, place])
    return values
