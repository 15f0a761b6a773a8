"""Labelled rows with their weights, and the ways to split them.

A split keeps each group on one side. Without groups, it does the same for the copies of a row.
With times, it holds out the latest rows. Call `ungrouped` first, so that counts are divided.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective
from nsdt.table.scores import AnyScores
from nsdt.table.target import Target, as_numbers

Mask = NDArray[np.bool_]

MAX_HELD_OUT = 50_000  # more rows than this add time and no precision
MAX_UNGROUPED_ROWS = 200_000  # larger counts are scaled down, and weights make up the rest
TIMES_CHANCE = 3  # copies are this many times as frequent as independent columns would make them
MAX_PLAIN_CELLS = 100  # up to here, a table of counts may have one target in each cell
MAX_COPY_SHARE = 0.02  # a row that fills more of a table is a common case, not a copy


@dataclass(frozen=True, eq=False)
class Rows:
    frame: pd.DataFrame
    target: Target
    y: NDArray[Any]  # the index of a class, or an amount per unit of exposure
    sample_weight: Floats | None = None
    exposure: Floats | None = None
    groups: NDArray[np.intp] | None = None  # a number for each row's customer, say
    time: NDArray[np.intp] | None = None  # the rank of each row's time

    @classmethod
    def check(
        cls,
        frame: pd.DataFrame,
        target: Target,
        y: Any,
        sample_weight: Any = None,
        exposure: Any = None,
        groups: Any = None,
        time: Any = None,
        *,
        name: str = "y",
    ) -> Self:
        """Check and encode what a caller gave. `y` has labels, or amounts before exposure."""
        n_rows = len(frame)
        if groups is not None and time is not None:
            raise InputError("give groups or time, not both; a split can follow only one of them")
        encoded = target.encode(_per_row(y, n_rows, name), name)
        if exposure is not None:
            exposure = _exposure(exposure, n_rows, target)
            encoded = encoded / exposure
        return cls(
            frame,
            target,
            encoded,
            None if sample_weight is None else check_sample_weight(sample_weight, n_rows),
            exposure,
            None if groups is None else _groups(groups, n_rows),
            None if time is None else _time_ranks(time, n_rows),
        )

    @classmethod
    def like(
        cls, frame: pd.DataFrame, target: Target, y: Any, sample_weight: Any, exposure: Any
    ) -> Self:
        """Check rows for a fitted model. Weights and exposure default to the frame's columns."""
        if sample_weight is None:
            sample_weight = frame.get(target.sample_weight)
        if exposure is None:
            exposure = frame.get(target.exposure)
        if target.exposure is None and exposure is not None:
            raise InputError("the model was fitted without exposure; leave it out here too")
        if target.exposure is not None and exposure is None:
            raise InputError(
                f"the model was fitted with exposure; give it here too, or add the column "
                f"{target.exposure!r} to X"
            )
        return cls.check(frame, target, y, sample_weight, exposure)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def objective(self) -> Objective:
        return self.target.objective

    @property
    def amounts(self) -> Floats:
        """The target as it was given, where `y` is a rate."""
        return self.y if self.exposure is None else self.y * self.exposure

    @cached_property
    def score_weight(self) -> Floats:
        """Each row's weight in a score or a mean target: the sample weight times the exposure."""
        weight = np.ones(len(self)) if self.sample_weight is None else self.sample_weight
        return weight if self.exposure is None else weight * self.exposure

    @cached_property
    def weight(self) -> Floats:
        """Each row's weight in a fit: `score_weight` times the class weight."""
        per_class = self.target.class_weights
        return self.score_weight * np.array(per_class)[self.y] if per_class else self.score_weight

    def score(self, predictions: Floats, threshold: float = 0.5) -> AnyScores:
        """Score (n_rows, n_classes) probabilities, or (n_rows,) amounts per unit of exposure."""
        return self.objective.score(self.y, predictions, self.score_weight, threshold)

    def take(self, rows: NDArray[Any]) -> Self:
        """Return the rows at these positions, or under this mask."""
        arrays = (self.y, self.sample_weight, self.exposure, self.groups, self.time)
        taken: list[Any] = [None if array is None else array[rows] for array in arrays]
        return type(self)(self.frame.iloc[rows], self.target, *taken)

    def without_zero_weights(self) -> Self:
        return self if self.score_weight.all() else self.take(self.score_weight > 0)

    @cached_property
    def repeats(self) -> NDArray[np.intp]:
        """How many rows each row stands for in `ungrouped`.

        Whole-number weights are counts, unless each row is one observation. A split that divided
        a surveyed person would train on the very answer that it scores.
        """
        counts, ones = self.sample_weight, np.ones(len(self), dtype=np.intp)
        if counts is None or (counts <= 1).all() or (counts != counts.round()).any():
            return ones
        if self._are_single_observations(counts):
            return ones
        return np.ceil(counts * min(1, MAX_UNGROUPED_ROWS / counts.sum())).astype(np.intp)

    def _are_single_observations(self, counts: Floats) -> bool:
        """Whether the counted rows would agree more than different people do.

        They would if they share unusual features, or an amount that no other row has, or if a
        rarer class mostly has its cells to itself.
        """
        firsts, is_copy = _find_copies(self.frame, self.y, counts)
        if counts[is_copy].sum() > counts[counts > 1].sum() / 2:
            return True
        if len(self) <= MAX_PLAIN_CELLS:
            return False
        values, _ = pd.factorize(self.y)
        if values.max() > len(self) / 2:
            return True
        is_rarer = (values != np.bincount(values, counts).argmax()) & (counts > 1)
        is_alone = (np.bincount(firsts, self.y != self.y[firsts]) == 0)[firsts]
        return bool(counts[is_rarer & is_alone].sum() > counts[is_rarer].sum() / 2)

    def ungrouped(self) -> Self:
        """Return the rows with each one repeated as often as its count says."""
        repeats = self.repeats
        if self.sample_weight is None or (repeats <= 1).all():
            return self
        shared = replace(self, sample_weight=self.sample_weight / repeats.clip(1))
        return shared.take(np.arange(len(self)).repeat(repeats))

    @cached_property
    def units(self) -> NDArray[np.intp]:
        """For each row, the position of the first row of its group, or of its copies."""
        if self.groups is not None:
            _, firsts, numbers = np.unique(self.groups, return_index=True, return_inverse=True)
            return firsts[numbers]
        firsts, is_copy = _find_copies(self.frame, self.y, np.ones(len(self)))
        return np.where(is_copy, firsts, np.arange(len(self)))

    def hold_out(self, share: float, seed: int, whole: Callable[[float], int] = round) -> Mask:
        """Mark a share of each stratum. `whole` rounds the number of its units."""
        share = min(share, MAX_HELD_OUT / len(self))
        if self.time is not None:
            return self._periods() < share
        rng = np.random.default_rng(seed)
        is_drawn = np.zeros(len(self), dtype=bool)
        for members in self._units_by_stratum():
            is_drawn[rng.choice(members, whole(share * len(members)), replace=False)] = True
        return is_drawn[self.units]

    def folds(self, n_folds: int, seed: int) -> list[tuple[Mask, Mask]]:
        """Return the training rows and the scored rows of each fold. A fold may be empty.

        A class's only row always trains. With times, each fold trains on the periods before it.
        """
        if self.time is not None:
            period = (self._periods() * (n_folds + 1)).astype(int)  # 0 is the latest
            return [(period > k, period == k) for k in reversed(range(n_folds))]
        rng = np.random.default_rng(seed)
        dealt = [
            i for rows in self._units_by_stratum() if len(rows) > 1 for i in rng.permutation(rows)
        ]
        fold = np.full(len(self), -1)
        fold[dealt] = np.arange(len(dealt)) % n_folds
        return [(fold[self.units] != k, fold[self.units] == k) for k in range(n_folds)]

    def positions(self, rng: np.random.Generator) -> Floats:
        """Place the rows in [0, 1], so that any interval is a stratified part that can be held out.

        A class's only row is at 1. With times, the latest rows are nearest 0.
        """
        if self.time is not None:
            return self._periods()
        positions = np.ones(len(self))
        for members in self._units_by_stratum():
            if len(members) > 1:
                positions[members] = (rng.permutation(len(members)) + rng.random()) / len(members)
        return positions[self.units]

    def _units_by_stratum(self) -> list[NDArray[np.intp]]:
        strata, is_first = self.objective.strata(self.y), self.units == np.arange(len(self))
        return [np.flatnonzero(is_first & (strata == stratum)) for stratum in np.unique(strata)]

    def _periods(self) -> Floats:
        """The share of rows that are later than each row; 1 for the earliest, which must train."""
        ranks = np.asarray(self.time)
        later = (len(self) - np.bincount(ranks).cumsum()[ranks]) / len(self)
        return np.where(ranks == ranks.min(), 1.0, later)


def column_name(values: Any, frame: pd.DataFrame, default: str) -> str:
    """Return the name of a Series, unless the frame has other values under that name."""
    name = getattr(values, "name", None)
    if name is None or name == "":
        return default
    is_other = str(name) in frame.columns and not np.array_equal(frame[str(name)], values)
    return default if is_other else str(name)


def check_sample_weight(sample_weight: Any, n_rows: int) -> Floats:
    """Return one weight per row. A single number stands for equal weights."""
    given = np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weight = as_numbers(_per_row(given, n_rows, "sample_weight"), "sample_weight")
    if not (np.isfinite(weight) & (weight >= 0)).all() or not weight.any():
        raise InputError("each sample weight must be finite and at least 0, and not all zero")
    return weight


def _per_row(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise InputError(f"{name} has shape {array.shape}; give one per row, ({n_rows},)")
    return array


def _exposure(exposure: Any, n_rows: int, target: Target) -> Floats:
    if target.labels:
        raise InputError("exposure needs a target of counts or amounts; leave it out for classes")
    sizes = as_numbers(_per_row(exposure, n_rows, "exposure"), "exposure")
    if n_bad := int((~np.isfinite(sizes) | (sizes <= 0)).sum()):
        raise InputError(
            f"exposure is 0, negative, infinite or missing in {n_bad} of {n_rows} rows, and a rate "
            "needs an exposure above 0; leave those rows out"
        )
    return sizes


def _groups(groups: Any, n_rows: int) -> NDArray[np.intp]:
    """Number the groups. A row without one is a group of its own."""
    numbers, _ = pd.factorize(_per_row(groups, n_rows, "groups"))
    return np.where(numbers < 0, n_rows + np.arange(n_rows), numbers)


def _time_ranks(time: Any, n_rows: int) -> NDArray[np.intp]:
    moments = pd.Series(_per_row(time, n_rows, "time")).infer_objects()
    if moments.dtype.kind not in "iufmM":
        raise InputError("time must hold dates or numbers; convert it with pd.to_datetime")
    if n_missing := int(moments.isna().sum()):
        raise InputError(f"time is missing in {n_missing} of {n_rows} rows; leave those rows out")
    return pd.factorize(moments, sort=True)[0]


def _find_copies(X: pd.DataFrame, y: NDArray[Any], counts: Floats) -> tuple[NDArray[np.intp], Mask]:
    """Return the position of each row's first equal, and whether they are copies.

    Rows can also be equal by chance, in a table of a few columns with a few values each.
    """
    kinds, _ = pd.factorize(pd.util.hash_pandas_object(X, index=False).to_numpy())
    _, firsts, n_equal = np.unique(kinds, return_index=True, return_counts=True)
    sizes, total = np.bincount(kinds, counts), counts.sum()
    if sizes.max() <= 1:
        return firsts[kinds], np.zeros(len(X), dtype=bool)
    expected = np.full(len(firsts), total)
    for _, cells in X.items():
        values, _ = pd.factorize(cells, use_na_sentinel=False)
        expected *= np.bincount(values, counts)[values[firsts]] / total
    has_one_label = np.bincount(kinds, y != y[firsts][kinds]) == 0
    are_copies = (
        has_one_label
        & (sizes - 1 > TIMES_CHANCE * expected)
        & (n_equal <= max(MAX_COPY_SHARE * len(X), 2))
    )
    return firsts[kinds], are_copies[kinds]
