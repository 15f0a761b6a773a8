"""Checking a file's amounts, exposure and row weights, with errors that name the line.

Each series has its column's name, and the file's lines as its index.
"""

from bisect import bisect_left

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.table.cells import describe_cell
from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective
from nsdt.table.quantities import Quantities


def present_amounts(cells: pd.Series, read: Quantities, way_out: str = "") -> pd.Series:
    """Return the target's amounts in the rows that have one. An unreadable cell is an error."""
    if read.conflicts:
        raise InputError(next(iter(read.conflicts.values())))
    if read.is_unreadable.any():
        raise InputError(
            f"{describe_cell(cells, int(read.is_unreadable.argmax()))}, which is not a number; "
            f"mend it, or leave such rows out with --missing COLUMN=VALUES{way_out}"
        )
    return pd.Series(read.values, cells.index, name=cells.name).dropna()


def checked_amounts(amounts: pd.Series, objective: Objective) -> Floats:
    """Return the amounts, if the objective's loss is defined for all of them."""
    values = amounts.to_numpy()

    def fault(n_rows: int) -> str:
        try:
            objective.check_amounts(values[:n_rows], "it")
        except InputError as error:
            return str(error)
        return ""

    if message := fault(len(values)):
        first = bisect_left(range(len(values)), True, key=lambda row: bool(fault(row + 1)))
        raise InputError(f"{describe_cell(amounts, first)}: {message}")
    return values


def checked_exposure(exposure: pd.Series) -> Floats:
    return _checked(exposure, exposure.to_numpy() > 0, "an exposure must be a number above 0")


def checked_weights(weight: pd.Series) -> Floats:
    values = _checked(weight, weight.to_numpy() >= 0, "a row's weight must be a number from 0 up")
    if not values.any():
        raise InputError(f"column {weight.name!r} is 0 in every row; give some rows a weight")
    return values


def _checked(numbers: pd.Series, is_allowed: NDArray[np.bool_], rule: str) -> Floats:
    values = numbers.to_numpy()
    if (is_bad := ~is_allowed | np.isinf(values)).any():
        first, lines = int(is_bad.argmax()), numbers.index
        cell = f"column {numbers.name!r} has no number on {lines.name} {lines[first]}"
        raise InputError(
            f"{cell if np.isnan(values[first]) else describe_cell(numbers, first)}, and {rule}; "
            f"correct or remove such rows ({is_bad.sum():,} of {len(values):,})"
        )
    return values
