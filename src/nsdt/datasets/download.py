"""OpenML's copy of a table: fetched once, checked, and kept in the data folder."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
from filelock import FileLock

from nsdt.atomic import atomic_path
from nsdt.datasets.openml_client import DownloadError, fetch_table
from nsdt.datasets.source import Source, summarize
from nsdt.errors import InputError


def read_openml(source: Source, folder: Path) -> pd.DataFrame:
    """Return the table from the copy in `folder`, after downloading that copy if needed."""
    copy = folder / f"openml-{source.openml_id}.parquet"
    if (table := _read_copy(source, copy)) is not None:
        return table
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".download.lock"):
            # Another job may have fetched it while this one waited for the lock.
            if (table := _read_copy(source, copy)) is None:
                table = _fetch_checked(source, folder)
                with atomic_path(copy) as scratch:
                    table.to_parquet(scratch, write_page_checksum=True)
            return table
    except OSError as error:
        raise InputError(
            f"{source.name}: no files, and a download cannot be kept ({summarize(error)}); "
            f"choose a data folder that can be written to, or {source.remedy(folder)}"
        ) from error


def _read_copy(source: Source, copy: Path) -> pd.DataFrame | None:
    """Return None if the copy is absent or damaged, so that it is downloaded again."""
    with suppress(OSError, ValueError):
        return _conform_whole(source, pd.read_parquet(copy, page_checksum_verification=True))
    return None


def _conform_whole(source: Source, raw: pd.DataFrame) -> pd.DataFrame:
    table = source.conform(raw)
    # Only the row count says where one file ends and the next begins.
    must_be_whole = len(source.files) > 1
    if len(table) > source.n_rows_full or (must_be_whole and len(table) < source.n_rows_full):
        raise ValueError(f"it has {len(table):,} rows, not {source.n_rows_full:,}")
    return table


def _fetch_checked(source: Source, folder: Path) -> pd.DataFrame:
    try:
        table, _ = fetch_table(source.openml_id, source.name)
        return _conform_whole(source, table.rename(columns=source.openml_names))
    except (DownloadError, ValueError) as error:
        cause = str(error) if isinstance(error, DownloadError) else summarize(error)
        raise InputError(
            f"{source.name}: no files, and OpenML's dataset {source.openml_id} could not be "
            f"downloaded ({cause}); try again, or {source.remedy(folder)}"
        ) from error
