"""Which bins and levels get an embedding, and the order in which the tree sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nsdt.models.target_means import along_one_axis, smoothed_means
from nsdt.table.columns import Codes, Column, Floats
from nsdt.table.schema import rows_to_learn_from

Ints = NDArray[np.intp]


@dataclass(frozen=True)
class Feature:
    """A column's vocabulary. A token is a bin or level that has an embedding of its own.

    Missing values and pooled rare levels get a token if training has enough of them. Otherwise they
    share that of the median bin or the most frequent level, so no embedding stays untrained.
    """

    column: Column
    token_of_code: Ints
    rank_of_token: Ints  # bins in their natural order; levels by their mean target

    @property
    def n_tokens(self) -> int:
        return len(self.rank_of_token)

    @property
    def rank_of_code(self) -> Ints:
        return self.rank_of_token[self.token_of_code]


def learn_features(
    columns: Sequence[Column], codes: Codes, targets: Floats, weight: Floats
) -> list[Feature]:
    """`codes` has the shape (n_rows, n_columns), and `targets` (n_outputs, n_rows)."""
    return [_learn_feature(c, codes[:, i], targets, weight) for i, c in enumerate(columns)]


def _learn_feature(column: Column, codes: Codes, targets: Floats, weight: Floats) -> Feature:
    counts = np.bincount(codes, minlength=column.n_codes)
    means = smoothed_means(codes, column.n_codes, targets, weight)
    rate = along_one_axis(means, counts.astype(float))

    has_token = counts >= rows_to_learn_from(len(codes))  # the last code is for missing values
    if column.type == "numeric":
        has_token[:-1] = True
        fallback_code = int(np.searchsorted(np.cumsum(counts[:-1]), counts[:-1].sum() / 2))
        order = np.arange(has_token.sum(), dtype=float)
        # Missing values are ranked next to the first or last bin, whichever has the nearer rate.
        if has_token[-1] and abs(rate[-1] - rate[0]) < abs(rate[-1] - rate[-2]):
            order[-1] = -1
    else:
        fallback_code = int(counts.argmax())
        has_token[fallback_code] = True
        order = rate[has_token]
    token_of_code = np.cumsum(has_token) - 1
    token_of_code[~has_token] = token_of_code[fallback_code]
    return Feature(column, token_of_code, order.argsort(kind="stable").argsort())


def lookup(codes: Codes, tables: list[Ints], dtype: type) -> NDArray[np.generic]:
    """Replace each column's codes by its entries in that column's table."""
    values: NDArray[np.generic] = np.empty(codes.shape, dtype=dtype, order="F")
    for index, table in enumerate(tables):
        values[:, index] = table.astype(dtype).take(codes[:, index])
    return values
