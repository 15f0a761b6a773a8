"""Any table on OpenML, by its id, for classes or regression."""

import csv
from pathlib import Path
from typing import get_args

import pandas as pd

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.download import (
    DownloadError,
    TemporaryError,
    fetch_table,
    read_or_fetch,
    summarize,
)
from nsdt.datasets.frame import as_dataset
from nsdt.errors import InputError, quote_all
from nsdt.table.objectives import Task

TASKS = get_args(Task)


def load(
    id: int,
    data_dir: str | Path,
    target: str | None = None,
    task: Task | None = None,
    copy: str | None = None,
) -> Dataset:
    """Load a table from OpenML. It is downloaded once, into ``data_dir/openml``.

    Row ids, the columns that OpenML says to ignore, and its other targets are no features. Rows
    without a target are dropped. Other missing cells and repeated rows stay.

    Parameters
    ----------
    id : int
        The number in the table's address, as in ``https://www.openml.org/d/46932``.
    data_dir : path
    target : str, optional
        By default, the one that OpenML names.
    task : {"binary", "multiclass", "regression"}, optional
        By default, a nominal target has classes and a numeric one is a regression.
    copy : str, optional
        A Parquet file under `data_dir`, with the target last. If it exists, it is read in place
        of OpenML's table, and results are labelled as from a local copy.

    Returns
    -------
    Dataset
        Its classes are numbered in the order of their names.
    """
    if not isinstance(id, int) or isinstance(id, bool) or id < 1:
        raise InputError(f"dataset.id={id!r}: give OpenML's number of the table, such as 46932")
    if task is not None and task not in TASKS:
        raise InputError(f"dataset.task={task!r}: choose from {', '.join(TASKS)}")
    folder = Path(data_dir).expanduser()
    if copy is not None and (folder / copy).exists():
        table, source = _read_local(folder / copy), f"local copy of OpenML {id}"
    else:
        table, source = _read_download(id, folder / "openml"), f"OpenML {id}"
    target = _choose_target(table, target, source)
    unused = [*table.attrs["targets"], *table.attrs["ignored"]]
    return as_dataset(table, target, unused, task, source)


def _read_local(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({summarize(error)}); replace it, or remove it to use OpenML"
        ) from None
    table.attrs = {"targets": list(table.columns[-1:]), "ignored": []}
    return table


def _read_download(openml_id: int, folder: Path) -> pd.DataFrame:
    """Return the whole table. Its `attrs`, which Parquet keeps, name the columns' roles."""

    def fetch() -> pd.DataFrame:
        table, description = fetch_table(openml_id, f"table {openml_id}")
        ignored = _names(description, "row_id_attribute") + _names(description, "ignore_attribute")
        targets = _names(description, "default_target_attribute")
        table.attrs = {"targets": targets, "ignored": ignored}
        return table

    def check(table: pd.DataFrame) -> pd.DataFrame:
        if table.attrs.keys() != {"targets", "ignored"}:
            raise ValueError("the columns' roles are missing")
        return table

    try:
        return read_or_fetch(folder / f"{openml_id}.parquet", fetch, check)
    except DownloadError as error:
        remedy = "" if isinstance(error, TemporaryError) else "check dataset.id, or "
        raise InputError(
            f"OpenML's dataset {openml_id} could not be downloaded ({error}); {remedy}try again"
        ) from error
    except OSError as error:
        raise InputError(
            f"a download cannot be kept in {folder} ({summarize(error)}); "
            "choose a data_dir that can be written to"
        ) from error


def _names(description: dict[str, str], field: str) -> list[str]:
    """The column names in a field, which OpenML separates by commas and sometimes quotes.

    >>> _names({"ignore_attribute": '"a", "b,c",d'}, "ignore_attribute")
    ['a', 'b,c', 'd']
    """
    return next(csv.reader([description.get(field, "")], skipinitialspace=True))


def _choose_target(table: pd.DataFrame, given: str | None, source: str) -> str:
    targets = table.attrs["targets"] if given is None else [str(given)]
    if len(targets) > 1:
        raise InputError(
            f"{source} has the targets {quote_all(targets)}; choose one with dataset.target=NAME"
        )
    if not targets or targets[0] not in table.columns:
        cause = f"has no column {targets[0]!r}" if targets else "names no target"
        raise InputError(
            f"{source} {cause}; give dataset.target=NAME, one of {quote_all(list(table.columns))}"
        )
    return str(targets[0])
