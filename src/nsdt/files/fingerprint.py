"""A hash of a table's content, whatever its format and the order of its rows and columns."""

import hashlib

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.table.cells import MISSING_WORDS, CellFormat, cell_text, distinct_values, name_key
from nsdt.table.levels import level_key
from nsdt.table.quantities import read_quantities


def fingerprint(X: pd.DataFrame, y: pd.Series) -> str:
    """Return the sum of the rows' hashes, modulo 2**64."""
    return f"{int(row_hashes(X, y).sum()):016x}"


def row_hashes(X: pd.DataFrame, y: pd.Series) -> NDArray[np.uint64]:
    """Return a hash of each row's features and target."""
    rows = _mix(_cell_hashes(y) if y.dtype.kind == "f" else _level_hashes(y))
    for name, cells in X.items():
        rows += _mix(_cell_hashes(cells) ^ np.uint64(_hash(name_key(name))))
    return _mix(rows)


def _cell_hashes(cells: pd.Series) -> NDArray[np.uint64]:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _level_hashes(cells)
    values = read_quantities(cells, CellFormat(), is_date=cells.dtype.kind == "M").values
    if cells.dtype.kind != "M":
        with np.errstate(over="ignore"):  # spreadsheets do not keep a float's last digits
            values = values.astype(np.float32).astype(np.float64)
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)


def _level_hashes(cells: pd.Series) -> NDArray[np.uint64]:
    indices, values = distinct_values(cells)
    keys = [level_key(cell_text(value)) for value in values]
    hashes = [0 if key in MISSING_WORDS else _hash(key) for key in keys]
    return np.array([*hashes, 0], np.uint64)[indices]


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    mixed: NDArray[np.uint64] = pd.util.hash_array(bits)
    return mixed
