"""Binned rows, on which the search scores conditions and rules."""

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

MAJORITY_RATIO = 10  # the most rows of the larger class that are drawn per row of the smaller

Conditions = tuple[Exact, ...]
Array = NDArray[Any]


def read_columns(conditions: Iterable[Exact], frame: pd.DataFrame) -> dict[str, Array]:
    columns = {condition.column.name: condition.column for condition in conditions}
    return {name: column.read(frame[name]) for name, column in columns.items()}


def thinned(rows: Rows, most: int, seed: int) -> Rows:
    """Draw at most `most` rows, sparing the smaller class, and weight them up to match."""
    minority, majority = sorted((np.flatnonzero(rows.y == label) for label in (0, 1)), key=len)
    n_minority = min(len(minority), most // 2)
    n_majority = min(len(majority), most - n_minority, max(8192, MAJORITY_RATIO * n_minority))
    rng, weight, kept = np.random.default_rng(seed), rows.weight.copy(), []
    for members, n_kept in ((minority, n_minority), (majority, n_majority)):
        weight[members] *= len(members) / max(n_kept, 1)
        kept.append(rng.choice(members, n_kept, replace=False))
    return Rows(rows.frame, rows.y, weight).take(np.sort(np.concatenate(kept)))


class Sample:
    def __init__(self, rows: Rows, columns: Sequence[Column]) -> None:
        self.columns, self.y = columns, rows.y.astype(np.float32)
        self.weight = scale_to_effective_size(rows.weight).astype(np.float32)
        self.codes = encode(rows.frame, columns)
        self.place = {column.name: place for place, column in enumerate(columns)}
        self.counts = [
            np.bincount(self.codes[:, i], minlength=c.n_codes) for i, c in enumerate(columns)
        ]
        self.values = [self._typical(column, rows) for column in columns]

    def learns_missing(self, place: int) -> bool:
        return bool(self.counts[place][-1] >= rows_to_learn_from(len(self.y)))

    def outputs(self, rules: Sequence[Conditions]) -> Array:
        """Return the (rules, rows) products of truths. A rule without conditions is all ones."""
        outputs = np.ones((len(rules), len(self.y)), dtype=np.float32)
        for output, rule in zip(outputs, rules, strict=True):
            for condition in rule:
                place = self.place[condition.column.name]
                table = condition.truth(self.values[place]).astype(np.float32)
                output *= table.take(self._wide_codes[place], mode="clip")
        return outputs

    def histograms(self, per_row: Array) -> list[Array]:
        """Sum (k, rows) values by each column's codes, into one (k, codes) array per column."""
        sums = self._bags.scatter(torch.from_numpy(per_row).T).double().numpy()
        return [part.T for part in np.split(sums, self._firsts[1:-1])]

    def _typical(self, column: Column, rows: Rows) -> Array:
        """Return the value that stands for each code: for a bin, its median."""
        if column.type == "categorical":
            return np.arange(column.n_codes)
        values = np.sort(column.read(rows.frame[column.name]).clip(column.low, column.high))
        counts = self.counts[self.place[column.name]][:-1]
        medians = values[np.minimum(counts.cumsum() - (counts + 1) // 2, len(values) - 1)]
        return np.append(np.where(counts > 0, medians, [*column.edges, column.high]), np.nan)

    @cached_property
    def _wide_codes(self) -> Array:
        return self.codes.T.astype(np.intp)

    @cached_property
    def _firsts(self) -> Array:
        return np.cumsum([0, *(column.n_codes for column in self.columns)])

    @cached_property
    def _bags(self) -> Bags:
        dtype = np.int16 if self._firsts[-1] < 2**15 else np.int32
        slots = np.ascontiguousarray(self.codes + self._firsts[:-1].astype(dtype))
        return Bags(torch.from_numpy(slots), int(self._firsts[-1]))
