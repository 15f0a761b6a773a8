"""The baselines' preprocessing, learned from training rows alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from nsdt.table.columns import CategoricalColumn, Codes, Floats, NumericColumn
from nsdt.table.objectives import Logistic, Objective
from nsdt.table.rows import Rows
from nsdt.table.schema import learn_columns, rows_to_learn_from, smoothed_means

Matrix = NDArray[np.float32]

N_QUANTILES = 1000
TWO_CLASSES = Logistic()


class Numbers:
    """Maps a numeric column to a standard normal, through its quantiles."""

    def __init__(self, column: NumericColumn, rows: Rows) -> None:
        self.column = column
        values = self.read(rows.frame)
        known = np.sort(values[~np.isnan(values)])
        self.knots = np.unique(known[np.linspace(0, len(known) - 1, N_QUANTILES).astype(int)])
        # Equal values share their middle rank, so a column of mostly zeros keeps them near 0.
        twice_rank = known.searchsorted(self.knots) + known.searchsorted(self.knots, "right")
        self.scores = ndtri(twice_rank / (2 * len(known)))

    def read(self, frame: pd.DataFrame) -> Floats:
        column = self.column
        return column.read(frame[column.name]).clip(column.low, column.high)

    def normal(self, frame: pd.DataFrame) -> Iterator[NDArray[Any]]:
        """Yield the normal scores, 0 if missing, then a missing indicator if training had any."""
        values = self.read(frame)
        yield np.nan_to_num(np.interp(values, self.knots, self.scores))
        if self.column.missing_share:
            yield np.isnan(values)


class Levels:
    """Encodes a categorical column's levels as integers from 0.

    Rare and unseen levels share one code, and missing cells have another. Either counts as the
    most frequent level if training had too few such rows to learn from.
    """

    def __init__(
        self, column: CategoricalColumn, rows: Rows, objective: Objective = TWO_CLASSES
    ) -> None:
        self.column = column
        codes = column.read(rows.frame[column.name])
        counts = np.bincount(codes, minlength=column.n_codes)
        kept = counts >= min(rows_to_learn_from(len(rows)), counts.max())
        indices = kept.cumsum() - 1
        self.n_levels = int(kept.sum())
        self.lookup = np.where(kept, indices, indices[counts.argmax()]).astype(np.uint8)

        targets, _ = objective.standardize(objective.targets(rows.y), rows.weight)
        means = smoothed_means(self.lookup[codes], self.n_levels, targets, rows.weight)
        prior = objective.constant(targets, rows.weight)
        self.scores = objective.link(means) - prior[:, None]  # (n_outputs, n_levels)

    def read(self, frame: pd.DataFrame) -> Codes:
        return self.lookup[self.column.read(frame[self.column.name])]


class Features:
    """Encodes a frame for a baseline. Numeric columns come first in each encoding."""

    def __init__(self, rows: Rows, objective: Objective = TWO_CLASSES) -> None:
        columns = learn_columns(rows.frame)
        self.numbers = [Numbers(c, rows) for c in columns if isinstance(c, NumericColumn)]
        self.levels = [
            Levels(c, rows, objective) for c in columns if isinstance(c, CategoricalColumn)
        ]
        self.cardinalities = [levels.n_levels for levels in self.levels]

    def normal(self, frame: pd.DataFrame) -> Matrix:
        """Return the numeric columns, quantile-transformed to a standard normal."""
        return _stack(self._normal(frame), len(frame), np.float32)

    def codes(self, frame: pd.DataFrame) -> Codes:
        """Return the categorical columns as integer codes."""
        return _stack([levels.read(frame) for levels in self.levels], len(frame), np.uint8)

    def one_hot(self, frame: pd.DataFrame) -> Matrix:
        """Return `normal`, then one indicator column per level."""
        flags = [np.eye(c.n_levels, dtype=np.float32)[c.read(frame)] for c in self.levels]
        return np.hstack([self.normal(frame), *flags])

    def ordered(self, frame: pd.DataFrame) -> Matrix:
        """Return `normal`, then each level's score in training, so that a split selects a set.

        The score is the log-odds of two classes, or the mean amount. More classes have one each.
        """
        scores = [row for levels in self.levels for row in levels.scores[:, levels.read(frame)]]
        return _stack(self._normal(frame) + scores, len(frame), np.float32)

    def native(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return numbers with their NaN and `category` columns, named x0, x1 and so on."""
        numbers = [numbers.read(frame) for numbers in self.numbers]
        levels = [pd.Categorical.from_codes(c.read(frame), range(c.n_levels)) for c in self.levels]
        return pd.DataFrame({f"x{i}": cells for i, cells in enumerate(numbers + levels)})

    def _normal(self, frame: pd.DataFrame) -> list[NDArray[Any]]:
        return [values for numbers in self.numbers for values in numbers.normal(frame)]


def _stack(columns: list[NDArray[Any]], n_rows: int, dtype: type) -> NDArray[Any]:
    return np.array(columns, dtype=dtype).reshape(len(columns), n_rows).T
