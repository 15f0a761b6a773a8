"""A hash of a table's content, whatever its format and the order of its rows and columns."""

import hashlib

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.io.cells import MISSING, level_key
from nsdt.io.names import name_key
from nsdt.tabular.columns import read_levels, read_numbers


class Fingerprint:
    """The sum of a hash of each row, so that it can be taken a chunk at a time."""

    def __init__(self) -> None:
        self._sum = 0

    def add(self, X: pd.DataFrame, y: pd.Series) -> str:
        """Add these rows, and return the fingerprint of all the rows so far."""
        rows = _mix(_level_hashes(y))
        for name, cells in X.items():
            rows += _mix(_cell_hashes(cells) ^ np.uint64(_hash(name_key(name))))
        self._sum = (self._sum + int(_mix(rows).sum())) % 2**64
        return f"{self._sum:016x}"


def _cell_hashes(cells: pd.Series) -> NDArray[np.uint64]:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _level_hashes(cells)
    values = read_numbers(cells, is_date=cells.dtype.kind == "M")
    if cells.dtype.kind != "M":
        with np.errstate(over="ignore"):  # spreadsheets do not keep a float's last digits
            values = values.astype(np.float32).astype(np.float64)
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)


def _level_hashes(cells: pd.Series) -> NDArray[np.uint64]:
    places, levels = read_levels(cells)
    hashes = [0 if key in MISSING else _hash(key) for key in map(level_key, levels)]
    return np.array([*hashes, 0], np.uint64)[places]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    mixed: NDArray[np.uint64] = pd.util.hash_array(bits)
    return mixed
