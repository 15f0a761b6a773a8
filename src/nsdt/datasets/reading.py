"""Reading a published table: the publisher's files if they are there, else OpenML's copy."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from nsdt.datasets.download import read_openml
from nsdt.datasets.source import Source, summarize
from nsdt.errors import InputError


def read_files(source: Source, data_dir: str | Path) -> list[pd.DataFrame]:
    """Return one table for each of the source's files, not yet cleaned."""
    folder = Path(data_dir).expanduser() / source.name
    paths = {name: _find(folder / name) for name in source.files}
    if not any(paths.values()):
        whole, tables, start = read_openml(source, folder), [], 0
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
