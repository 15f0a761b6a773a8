"""Binned rows, on which the search evaluates conditions and rules."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from nsdt.models.bags import Bags
from nsdt.models.inputs import Rows
from nsdt.rules.ramps import Exact
from nsdt.rules.weights import scale_to_effective_size
from nsdt.tabular.columns import Column
from nsdt.tabular.schema import encode, rows_to_learn_from

MAJORITY_RATIO = 10  # the most majority rows that a subsample keeps per minority row
MIN_MAJORITY_ROWS = 8192  # the ratio never cuts the majority class below this

Conditions = tuple[Exact, ...]  # a rule without its weight
Array = NDArray[Any]


def read_columns(conditions: Iterable[Exact], frame: pd.DataFrame) -> dict[str, Array]:
    """Return the values of each column that the conditions use, by name."""
    columns = {condition.column.name: condition.column for condition in conditions}
    return {name: column.read(frame[name]) for name, column in columns.items()}


def subsample(rows: Rows, max_rows: int, seed: int) -> Rows:
    """Draw at most `max_rows` rows, undersampling the majority class first.

    The rows that are kept are reweighted, so each class keeps its expected total weight.
    """
    minority, majority = sorted((np.flatnonzero(rows.y == label) for label in (0, 1)), key=len)
    n_minority = min(len(minority), max_rows // 2)
    n_majority = min(
        len(majority), max_rows - n_minority, max(MIN_MAJORITY_ROWS, MAJORITY_RATIO * n_minority)
    )
    rng = np.random.default_rng(seed)
    weight, kept = rows.weight.copy(), []
    for members, n_kept in ((minority, n_minority), (majority, n_majority)):
        weight[members] *= len(members) / max(n_kept, 1)
        kept.append(rng.choice(members, n_kept, replace=False))
    return Rows(rows.frame, rows.y, weight).take(np.sort(np.concatenate(kept)))


class BinnedRows:
    """Rows with each cell as the code of its bin or level. A column's last code means missing."""

    def __init__(self, rows: Rows, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.column_index = {column.name: index for index, column in enumerate(columns)}
        self.y = rows.y.astype(np.float32)
        self.weight = scale_to_effective_size(rows.weight).astype(np.float32)
        self.codes = encode(rows.frame, columns)  # (n_rows, n_columns)
        self.code_counts = [
            np.bincount(self.codes[:, i], minlength=c.n_codes) for i, c in enumerate(columns)
        ]
        self.code_values = [self._code_values(column, rows) for column in columns]

    def learns_missing(self, index: int) -> bool:
        """Whether the column has enough missing cells to learn a truth for them."""
        return bool(self.code_counts[index][-1] >= rows_to_learn_from(len(self.y)))

    def outputs(self, rules: Sequence[Conditions]) -> Array:
        """Return the (n_rules, n_rows) products of truths. An empty rule's output is all ones."""
        outputs = np.ones((len(rules), len(self.y)), dtype=np.float32)
        for output, rule in zip(outputs, rules, strict=True):
            for condition in rule:
                index = self.column_index[condition.column.name]
                truths = condition.truth(self.code_values[index]).astype(np.float32)
                output *= truths.take(self._codes_by_column[index], mode="clip")
        return outputs

    def histograms(self, per_row: Array) -> list[Array]:
        """Sum (k, n_rows) values by each column's codes, into one (k, n_codes) array per column."""
        sums = self._bags.scatter(torch.from_numpy(per_row).T).double().numpy()  # (all codes, k)
        return [part.T for part in np.split(sums, self._code_offsets[1:-1])]

    def _code_values(self, column: Column, rows: Rows) -> Array:
        """Return the value that represents each code: for a bin, the median of its rows."""
        if column.type == "categorical":
            return np.arange(column.n_codes)
        values = np.sort(column.read(rows.frame[column.name]).clip(column.low, column.high))
        counts = self.code_counts[self.column_index[column.name]][:-1]
        medians = values[np.minimum(counts.cumsum() - (counts + 1) // 2, len(values) - 1)]
        upper_edges = [*column.edges, column.high]
        return np.append(np.where(counts > 0, medians, upper_edges), np.nan)

    @cached_property
    def _codes_by_column(self) -> Array:
        return self.codes.T.astype(np.intp)  # `take` would convert narrower integers at each call

    @cached_property
    def _code_offsets(self) -> Array:
        """Where each column starts when all columns' codes are numbered in one sequence."""
        return np.cumsum([0, *(column.n_codes for column in self.columns)])

    @cached_property
    def _bags(self) -> Bags:
        n_codes = int(self._code_offsets[-1])
        dtype = np.int16 if n_codes < 2**15 else np.int32
        index = np.ascontiguousarray(self.codes + self._code_offsets[:-1].astype(dtype))
        return Bags(torch.from_numpy(index), n_codes)
