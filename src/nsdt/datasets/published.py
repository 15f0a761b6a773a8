"""What the loaders of the paper's four datasets share: reading, checking and cleaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from nsdt.datasets.dataset import Dataset, as_levels, as_numbers
from nsdt.datasets.download import DownloadError, fetch_table, read_or_fetch, summarize
from nsdt.errors import InputError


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


def read_files(source: Source, data_dir: str | Path) -> list[pd.DataFrame]:
    """Return one table for each of the source's files, not yet cleaned."""
    folder = Path(data_dir).expanduser() / source.name
    paths = {name: _find(folder / name) for name in source.files}
    if not any(paths.values()):
        whole, tables, start = _read_openml(source, folder), [], 0
        for n_rows in source.files.values():
            tables.append(whole.iloc[start : start + n_rows])
            start += n_rows
        return tables
    tables = []
    for name, path in paths.items():
        if path is None:
            raise InputError(f"{source.name}: {name} is missing; {source.remedy(folder)}")
        try:
            tables.append(source.conform(_read_csv(source, path, max_rows=source.files[name])))
        except (ValueError, OSError) as error:
            raise InputError(
                f"{source.name}: {path} is damaged or the wrong file ({summarize(error)}); "
                f"{source.remedy(folder)}, or remove the files there to use OpenML"
            ) from error
    pa.default_memory_pool().release_unused()
    return tables


def _find(plain: Path) -> Path | None:
    return next((path for path in (plain, Path(f"{plain}.gz")) if path.exists()), None)


def _read_csv(source: Source, path: Path, *, max_rows: int) -> pd.DataFrame:
    text = pa.dictionary(pa.int32(), pa.string())
    types = {name: text if name in source.categorical else pa.float64() for name in source.columns}
    batches, n_rows = [], 0
    # Block by block, so that a wrong file of many gigabytes is refused at once.
    with csv.open_csv(
        path,
        read_options=csv.ReadOptions(column_names=source.header, use_threads=False),
        convert_options=csv.ConvertOptions(column_types=types, null_values=["", "NA", "?"]),
    ) as reader:
        source.require_columns(reader.schema.names)
        for batch in reader:
            batches.append(batch)
            n_rows += len(batch)
            if n_rows > max_rows:
                raise ValueError(f"it has more than the {max_rows:,} rows of the original")
        return pa.Table.from_batches(batches, reader.schema).to_pandas(use_threads=False)


def _read_openml(source: Source, folder: Path) -> pd.DataFrame:
    def fetch() -> pd.DataFrame:
        return fetch_table(source.openml_id, source.name)[0].rename(columns=source.openml_names)

    def check(raw: pd.DataFrame) -> pd.DataFrame:
        table = source.conform(raw)
        # Only the row count says where one file ends and the next begins.
        must_be_whole = len(source.files) > 1
        if len(table) > source.n_rows_full or (must_be_whole and len(table) < source.n_rows_full):
            raise ValueError(f"it has {len(table):,} rows, not {source.n_rows_full:,}")
        return table

    try:
        return read_or_fetch(folder / f"openml-{source.openml_id}.parquet", fetch, check)
    except (DownloadError, ValueError) as error:
        cause = str(error) if isinstance(error, DownloadError) else summarize(error)
        raise InputError(
            f"{source.name}: no files, and OpenML's dataset {source.openml_id} could not be "
            f"downloaded ({cause}); try again, or {source.remedy(folder)}"
        ) from error
    except OSError as error:
        raise InputError(
            f"{source.name}: no files, and a download cannot be kept ({summarize(error)}); "
            f"choose a data folder that can be written to, or {source.remedy(folder)}"
        ) from error


def clean(table: pd.DataFrame, *, ignore: str | None = None) -> pd.DataFrame:
    """Drop incomplete rows, and rows that repeat all columns but `ignore` (paper, section 4.1)."""
    table = table.dropna()
    return table.drop_duplicates([name for name in table.columns if name != ignore])


def to_dataset(
    source: Source,
    table: pd.DataFrame,
    *,
    positive: pd.Series,
    n_rows_read: int,
    is_test: NDArray[np.bool_] | None = None,
) -> Dataset:
    """Turn a cleaned table into a Dataset. `positive` marks the rows with label 1."""
    X = table.drop(columns=source.target).reset_index(drop=True)
    for name in source.categorical - {source.target}:
        # An ARFF may declare levels that no row has, and cleaning may remove a level's last row.
        used = np.bincount(X[name].cat.codes, minlength=len(X[name].cat.categories)) > 0
        if not used.all():
            X[name] = X[name].cat.remove_unused_categories()
    return Dataset(
        X,
        positive.to_numpy(dtype=np.int64),
        is_test=is_test,
        n_rows_full=source.n_rows_full,
        n_dropped=n_rows_read - len(table),
    )
