"""Where a published table comes from and what it must look like."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Source:
    """The files, columns and OpenML id of a published table."""

    name: str  # also its folder inside the data folder
    homepage: str  # where a person can get the files
    files: Mapping[str, int]  # file name -> number of rows; OpenML joins the files in order
    columns: tuple[str, ...]  # the features and the target
    categorical: frozenset[str] = frozenset()  # the other columns are numbers
    target: str
    labels: tuple[str, str] | None = None  # the target's values for 0 and 1; None for a number
    header: tuple[str, ...] = ()  # the names of a file's columns, if it has no header line
    openml_id: int
    openml_names: Mapping[str, str] = field(default_factory=dict)  # OpenML's name -> ours

    @property
    def n_rows_full(self) -> int:
        return sum(self.files.values())

    def remedy(self, folder: Path) -> str:
        """Say how to supply the files by hand."""
        return (
            f"put {' and '.join(self.files)} (gzipped or not) from {self.homepage} "
            f"into {folder.absolute()}"
        )

    def require_columns(self, names: list[str]) -> None:
        if missing := [name for name in self.columns if name not in names]:
            more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
            raise ValueError(f"it lacks the column {missing[0]!r}{more}")

    def conform(self, raw: pd.DataFrame) -> pd.DataFrame:
        """Convert a table to the source's columns and types, or raise ValueError."""
        self.require_columns(list(raw.columns))
        table = pd.DataFrame(
            {
                name: as_levels(raw[name]) if name in self.categorical else as_numbers(raw[name])
                for name in self.columns
            },
            copy=False,
        )
        found = set(table[self.target].dropna().unique()) if self.labels else set()
        if self.labels and (unexpected := found - set(self.labels)):
            raise ValueError(f"{self.target!r} holds {min(unexpected)!r}, not one of {self.labels}")
        if table.loc[table.notna().all(axis=1), self.target].nunique() < 2:
            raise ValueError(f"its complete rows have fewer than two values of {self.target!r}")
        return table


def as_numbers(column: pd.Series) -> pd.Series:
    numbers = column.astype(np.float64)
    if np.isinf(numbers).any():
        raise ValueError(f"{column.name!r} holds an infinite number")
    return numbers


def as_levels(column: pd.Series) -> pd.Categorical:
    """Levels as sorted text without padding: 2, 2.0 and ' 2' are all '2'. Blank is missing."""
    cells = column.astype("category").array
    names = [f"{x:.15g}" if isinstance(x, float) else str(x).strip() for x in cells.categories]
    levels = pd.Index(sorted(set(names) - {""}), dtype="str")
    recode = levels.get_indexer([*names, ""])  # a missing cell has the code -1, the last entry
    return pd.Categorical.from_codes(recode[cells.codes], levels)


def summarize(error: BaseException | str) -> str:
    """Shorten an error to one printable line. A library's message may quote a whole row or page."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(error)).split())
    return text if len(text) <= 140 else f"{text[:140]}..."
