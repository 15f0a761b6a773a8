"""OpenML's copy of a table: fetched once, checked, and kept in the data folder."""

import logging
import os
import tempfile
from contextlib import suppress
from functools import partialmethod
from pathlib import Path

import pandas as pd
from filelock import FileLock

from nsdt.atomic import atomic_path
from nsdt.datasets.source import Source, summarize
from nsdt.errors import InputError

_SILENCE_SECONDS = 20.0  # a slow download may take any time, as long as bytes keep coming


def read_openml(source: Source, folder: Path) -> pd.DataFrame:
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
    """None if the copy is absent or damaged: either way it is fetched again."""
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
        return _conform_whole(source, _fetch(source.openml_id).rename(columns=source.openml_names))
    except Exception as error:  # openml passes on whatever its HTTP, XML and ARFF libraries raise
        # A failed connection comes wrapped twice, in so many words that the reason would be cut.
        cause = getattr(error.args[0], "reason", error) if error.args else error
        raise InputError(
            f"{source.name}: no files, and OpenML's dataset {source.openml_id} could not be "
            f"downloaded ({summarize(cause)}); try again, or {source.remedy(folder)}"
        ) from error


def _fetch(openml_id: int) -> pd.DataFrame:
    """Call openml with settings that last for this call only."""
    from unittest.mock import patch

    import openml
    import requests

    get_with_timeout = partialmethod(requests.Session.get, timeout=_SILENCE_SECONDS)
    with (
        # openml's own cache is neither locked nor atomic, and keeps what is broken.
        tempfile.TemporaryDirectory() as cache,
        patch.multiple(
            openml.config,
            server=os.environ.get("NSDT_OPENML_SERVER") or openml.config.server,
            _root_cache_directory=Path(cache),
            connection_n_retries=1,
        ),
        patch.dict(os.environ, OPENML_SKIP_PARQUET="true"),  # only the ARFF has a checksum
        patch.object(requests.Session, "get", get_with_timeout),  # openml has no such setting
        patch.object(logging.root, "handlers", [logging.NullHandler()]),  # or it adds its own
    ):
        dataset = openml.datasets.get_dataset(openml_id, download_data=True)
        return dataset.get_data(include_row_id=True, include_ignore_attribute=True)[0]
