"""Read a Parquet file, or a folder of parts as Spark, Dask and pyarrow write it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError, quote_all
from nsdt.files.layout import Skipped, Source, arrow_batch, n_batch_rows

# These keep old versions of their rows in the folder, so reading every part would be wrong.
_VERSIONED = {
    "_delta_log": "a Delta Lake",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_parquet(start: bytes) -> bool:
    """Look for PAR1 and then a control character, which a CSV column named PAR1 would lack."""
    return bool(re.match(rb"PAR1.{0,15}[\x00-\x08\x10-\x1f]", start, re.DOTALL))


def open_parquet(file: IO[bytes]) -> Source:
    parquet = _parquet_file(file)
    names = parquet.schema_arrow.names
    return Source(names, _numbered(_tables(parquet, n_batch_rows(len(names)))))


def open_parquet_folder(folder: Path) -> Source:
    """Read the parts in the order of their names. A `key=value` folder adds a column."""
    for pattern, kind in _VERSIONED.items():
        if any(folder.glob(pattern)):
            raise InputError(f"this is {kind} table; export it as plain Parquet")
    skipped, schemas = Skipped(), {}
    for path in _files(folder, {folder.resolve()}):
        part = path.relative_to(folder)
        with _errors_naming(part), path.open("rb") as file:
            if path.suffix != ".parquet" and not is_parquet(file.read(20)):
                skipped.add(f"{str(part)!r} (not Parquet)")
            elif (parquet := _parquet_file(file)).metadata.num_rows:
                schemas[part] = parquet.schema_arrow
    if not schemas:
        raise InputError("this folder has no Parquet part with rows in it; name a file")
    schema = _common_schema(schemas)
    partitions = _partition_columns(list(schemas), schema.names)
    names = [*schema.names, *partitions]
    n_rows = n_batch_rows(len(names))

    def tables() -> Iterator[pa.Table]:
        for place, part in enumerate(schemas):
            with _errors_naming(part), (folder / part).open("rb") as file:
                for table in _tables(_parquet_file(file), n_rows):
                    table = table.select(schema.names).cast(schema)
                    for name, values in partitions.items():
                        table = table.append_column(name, pa.repeat(values[place], len(table)))
                    yield table

    return Source(names, _numbered(_joined(tables(), n_rows)), skipped=skipped)


def _parquet_file(file: IO[bytes]) -> Any:
    from pyarrow.parquet import ParquetFile  # slow to import

    return ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)


def _tables(parquet: Any, n_rows: int) -> Iterator[pa.Table]:
    for batch in parquet.iter_batches(n_rows):
        batch.validate(full=True)
        yield pa.Table.from_batches([batch])


def _joined(tables: Iterable[pa.Table], n_rows: int) -> Iterator[pa.Table]:
    """Join small tables into tables of up to `n_rows` rows, as each batch has a fixed cost."""
    waiting: list[pa.Table] = []
    n_waiting = 0
    for table in tables:
        if waiting and n_waiting + len(table) > n_rows:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting, n_waiting = [], 0
        waiting.append(table)
        n_waiting += len(table)
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()


def _numbered(tables: Iterable[pa.Table]) -> Iterator[pd.DataFrame]:
    first = 1
    for table in tables:
        yield arrow_batch(table.columns, pd.RangeIndex(first, first + len(table), name="row"))
        first += len(table)


def _files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield the files that may hold rows. As in Spark, `_SUCCESS` and `.crc` files do not."""
    for path in sorted(folder.iterdir(), key=_natural_order):
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        if not path.is_dir():
            if path.stat().st_size:
                yield path
        elif path.resolve() not in visited:  # a link may lead back to a parent
            visited.add(path.resolve())
            yield from _files(path, visited)


def _natural_order(path: Path) -> tuple[str, str]:
    """Sort `part.2` before `part.10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name


def _common_schema(schemas: dict[Path, pa.Schema]) -> pa.Schema:
    first, common = next(iter(schemas.items()))
    for part, schema in schemas.items():
        if len(set(schema.names)) < len(schema.names):
            raise InputError(f"{str(part)!r} has two columns with one name; rename one of them")
        if differing := sorted(set(schema.names) ^ set(common.names)):
            raise InputError(
                f"only one of {str(first)!r} and {str(part)!r} has {quote_all(differing)}; "
                "name one file, or a folder that holds one table"
            )
        try:
            common = pa.unify_schemas([common, schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(
                f"{str(part)!r} has other types than the parts before it ({error}); "
                "write the parts again with one schema"
            ) from None
    return common


def _partition_columns(parts: list[Path], stored: list[str]) -> dict[str, pa.Array]:
    """Return, for each key in the folder names that the parts do not store, a value per part."""
    columns: dict[str, list[str | None]] = {}
    for place, part in enumerate(parts):
        for folder_name in part.parent.parts:
            key, equals, value = map(unquote, folder_name.partition("="))
            if equals and key not in stored:
                values = columns.setdefault(key, [None] * len(parts))
                values[place] = None if value == _NULL_PARTITION else value
    return {key: _typed(values) for key, values in columns.items()}


def _typed(values: list[str | None]) -> pa.Array:
    """Return numbers if that loses nothing. A code such as `007` stays text."""
    for number_type in (int, float):
        with suppress(ValueError, OverflowError):
            if all(value is None or str(number_type(value)) == value for value in values):
                return pa.array([value and number_type(value) for value in values])
    return pa.array(values, pa.string())


@contextmanager
def _errors_naming(part: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"cannot read {str(part)!r} ({cause}); write it again") from None
