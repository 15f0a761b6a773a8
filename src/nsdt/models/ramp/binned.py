"""Binned rows, on which the search evaluates conditions and rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nsdt.models.ramp.sample import Array, Sample
from nsdt.rules.conditions import Exact
from nsdt.table.columns import Column


@dataclass(frozen=True, eq=False)
class BinnedCondition:
    """A scan makes each condition once, so two are equal only if they are the same object."""

    condition: Exact
    column: int
    truths: Array  # (n_codes,)
    slope: int = 0  # 1 for a rising ramp, -1 for a falling one


BinnedRule = tuple[BinnedCondition, ...]


class BinnedRows:
    """Rows with each cell as the code of its bin or level. A column's last code means missing."""

    def __init__(self, sample: Sample, columns: Sequence[Column]) -> None:
        self.sample, self.columns = sample, columns
        # (n_columns, n_rows)
        self.codes = np.array([c.encode(sample.values[c.name]) for c in columns], dtype=np.uint8)
        self._truths: dict[BinnedCondition, Array] = {}

    def outputs(self, rules: Sequence[BinnedRule], out: Array | None = None) -> Array:
        """Return the (n_rules, n_rows) products of truths. An empty rule's output is all ones."""
        outputs = np.empty((len(rules), len(self.sample)), np.float32) if out is None else out
        for output, rule in zip(outputs, rules, strict=True):
            truths = [self._truths_of(condition) for condition in rule]
            if len(truths) < 2:
                output[:] = truths[0] if truths else 1
                continue
            np.multiply(truths[0], truths[1], out=output)
            for factor in truths[2:]:
                output *= factor
        return outputs

    def forget_all_but(self, rules: Sequence[BinnedRule]) -> None:
        """Free the truths of conditions that are no longer in the model."""
        self._truths = {c: self._truths[c] for rule in rules for c in rule if c in self._truths}

    def histograms(self, per_row: Array, columns: Sequence[int], rows: Array) -> list[Array]:
        """Sum (len(rows), k) values by each column's codes, into a (k, n_codes) array for each."""
        offsets = np.cumsum(
            [0, *(self.columns[index].n_codes for index in columns)], dtype=np.int32
        )
        codes = self.codes[columns].take(rows, axis=1).T + offsets[:-1]  # (n_rows, n_columns)
        starts = np.arange(len(rows) + 1, dtype=np.int32) * len(columns)
        one_hot = sparse.csc_array(
            (np.ones(codes.size, np.float32), codes.ravel(), starts), (offsets[-1], len(rows))
        )
        return [part.T for part in np.split(one_hot @ per_row, offsets[1:-1])]

    def _truths_of(self, condition: BinnedCondition) -> Array:
        if condition not in self._truths:
            self._truths[condition] = condition.truths.take(
                self.codes[condition.column], mode="clip"
            )
        return self._truths[condition]
