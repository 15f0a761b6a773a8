"""What the reader of every file format returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

_MAX_BATCH_ROWS = 100_000
_N_SHOWN = 5


@dataclass
class Skipped:
    """What a reader left out: the first few described, and the rest counted."""

    shown: list[str] = field(default_factory=list)
    n_more: int = 0

    def add(self, description: str) -> None:
        if len(self.shown) < _N_SHOWN:
            self.shown.append(description)
        else:
            self.n_more += 1


@dataclass
class Source:
    """An open table.

    Attributes
    ----------
    names : list of str
        The column names, as the file has them.
    batches : iterator of DataFrame
        The raw cells. Columns are numbered from 0, and the index is the line or row in the file.
        A text file gives `str` columns, Parquet and ARFF give Arrow columns, and a workbook gives
        `object` columns of str, int, float, bool, datetime and None.
    separator : str or None
        The separator of a delimited text file.
    skipped : Skipped
        Grows as the batches are read.
    """

    names: list[str]
    batches: Iterator[pd.DataFrame]
    separator: str | None = None
    skipped: Skipped = field(default_factory=Skipped)

    def take_notices(self) -> list[str]:
        """Return a notice of what was skipped since the last call, if anything was."""
        if not self.skipped.shown:
            return []
        notice = "skipped " + ", ".join(self.skipped.shown)
        if self.skipped.n_more:
            notice += f" and {self.skipped.n_more:,} more"
        self.skipped.shown, self.skipped.n_more = [], 0
        return [notice]


def n_batch_rows(n_batch_cells: int, n_columns: int) -> int:
    return max(1, min(n_batch_cells // max(n_columns, 1), _MAX_BATCH_ROWS))


def arrow_batch(columns: list[pa.Array], index: pd.Index) -> pd.DataFrame:
    arrays = {place: pd.arrays.ArrowExtensionArray(cells) for place, cells in enumerate(columns)}
    return pd.DataFrame(arrays, index=index)
