"""Read, check and clean one of the paper's four datasets."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from nsdt.datasets.dataset import Dataset, as_levels, as_numbers
from nsdt.datasets.download import DownloadError, fetch_table, read_or_fetch, summarize
from nsdt.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Source:
    """The files, columns and OpenML id of a published table."""

    name: str  # also its folder inside the data folder
    homepage: str  # where a person can get the files
    files: dict[str, int]  # the rows of each file; a second file is the test set
    columns: tuple[str, ...]  # the features and the target
    categorical: frozenset[str]  # the other columns are numbers
    target: str
    labels: tuple[str, str] | None = None  # for 0 and 1; without them, the top decile is 1
    header: tuple[str, ...] = ()  # the names of a file's columns, if it has no header line
    openml_id: int  # its table joins the files, and calls the columns of `header` V1, V2, ...

    @property
    def n_rows_full(self) -> int:
        return sum(self.files.values())

    def load(self, data_dir: str | Path) -> Dataset:
        """Drop incomplete and repeated rows from each file (paper, section 4.1), and join them."""
        folder = Path(data_dir).expanduser() / self.name
        paths = {name: _find(folder / name) for name in self.files}
        if any(paths.values()):
            raw = [_read_file(self, folder, name, path) for name, path in paths.items()]
        else:
            raw = _read_openml(self, folder)
        # For Census, ignoring the label also removes the paper's "conflicting" rows but the first.
        has_test_file = len(raw) > 1
        compared = [name for name in self.columns if not (has_test_file and name == self.target)]
        parts = [part.dropna().drop_duplicates(compared) for part in raw]
        X = pd.concat(parts, ignore_index=True)
        X = X.assign(**{name: as_levels(X[name]) for name in self.categorical})
        target = X.pop(self.target)
        is_positive = target == self.labels[1] if self.labels else target > target.quantile(0.9)
        return Dataset(
            X,
            is_positive.to_numpy(dtype=np.int64),
            is_test=np.arange(len(X)) >= len(parts[0]) if has_test_file else None,
            n_rows_full=self.n_rows_full,
            n_dropped=sum(map(len, raw)) - len(X),
        )

    def remedy(self, folder: Path) -> str:
        """Say how to supply the files by hand."""
        names = " and ".join(self.files)
        return f"put {names} (gzipped or not) from {self.homepage} into {folder.absolute()}"

    def require_columns(self, names: list[str]) -> None:
        if missing := [name for name in self.columns if name not in names]:
            more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
            raise ValueError(f"it lacks the column {missing[0]!r}{more}")

    def conform(self, raw: pd.DataFrame) -> pd.DataFrame:
        """Convert a table to the source's columns and types, or raise ValueError."""
        self.require_columns(list(raw.columns))
        read = dict.fromkeys(self.columns, as_numbers) | dict.fromkeys(self.categorical, as_levels)
        table = pd.DataFrame({name: read[name](raw[name]) for name in read}, copy=False)
        if self.labels and (unexpected := set(table[self.target].cat.categories) - {*self.labels}):
            raise ValueError(f"{self.target!r} holds {min(unexpected)!r}, not one of {self.labels}")
        if table.loc[table.notna().all(axis=1), self.target].nunique() < 2:
            raise ValueError(f"its complete rows have fewer than two values of {self.target!r}")
        return table


def _read_file(source: Source, folder: Path, name: str, path: Path | None) -> pd.DataFrame:
    if path is None:
        raise InputError(f"{source.name}: {name} is missing; {source.remedy(folder)}")
    try:
        table = source.conform(_read_csv(source, path, max_rows=source.files[name]))
    except (ValueError, OSError) as error:
        raise InputError(
            f"{source.name}: {path} is damaged or the wrong file ({summarize(error)}); "
            f"{source.remedy(folder)}, or remove the files there to use OpenML"
        ) from error
    pa.default_memory_pool().release_unused()
    return table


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


def _read_openml(source: Source, folder: Path) -> list[pd.DataFrame]:
    """Return OpenML's table, cut into one part for each of the source's files."""

    def fetch() -> pd.DataFrame:
        names = {f"V{number}": name for number, name in enumerate(source.header, start=1)}
        return fetch_table(source.openml_id, source.name)[0].rename(columns=names)

    def check(raw: pd.DataFrame) -> pd.DataFrame:
        table = source.conform(raw)
        # Only the row count says where one file ends and the next begins.
        must_be_whole = len(source.files) > 1
        if len(table) > source.n_rows_full or (must_be_whole and len(table) < source.n_rows_full):
            raise ValueError(f"it has {len(table):,} rows, not {source.n_rows_full:,}")
        return table

    try:
        whole = read_or_fetch(folder / f"openml-{source.openml_id}.parquet", fetch, check)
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
    ends = accumulate(source.files.values(), initial=0)
    return [whole.iloc[start:end] for start, end in pairwise(ends)]
