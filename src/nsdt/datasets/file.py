"""A user's own table, read as `nsdt fit` reads it."""

import logging
import re
from pathlib import Path
from typing import Any

import pandas as pd

from nsdt.datasets.catalog import BUILT_IN
from nsdt.datasets.dataset import Dataset
from nsdt.errors import InputError, quote_all
from nsdt.files.reader import ReadOptions, read_training
from nsdt.table.cells import CellFormat, cell_text
from nsdt.table.levels import level_key
from nsdt.table.quantities import read_quantities

log = logging.getLogger(__name__)

_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.IGNORECASE)
_FLAG = re.compile(
    r"(?<!\S)--(separator|decimal|encoding|header-line|sheet|drop|categorical|numeric|missing)\b"
)


def load(
    path: str | Path,
    target: Any,
    positive: Any = None,
    data_dir: str | Path | None = None,
    **options: Any,
) -> Dataset:
    """Load a table of your own. Dates become seconds since 1970.

    Parameters
    ----------
    path : path
        Any file that ``nsdt fit`` reads.
    target : str
        The column of two classes.
    positive : optional
        The label that counts as 1; by default the one that sorts last.
    data_dir : path, optional
        Not used. Every loader takes it.
    **options
        Those of `nsdt.workflow.ReadOptions`, such as ``decimal=","``.

    Returns
    -------
    Dataset
    """
    try:
        table = read_training(str(path), str(target), ReadOptions.from_dict(_as_text(options)))
    except InputError as error:
        raise InputError(_in_config_terms(str(error))) from None
    left_out = [f"left out {c.name!r}: {c.detail}" for c in table.taken if c.kind == "left out"]
    for notice in [*table.notices, *left_out]:
        log.warning("%s: %s", Path(str(path)).name, _in_config_terms(notice))
    X = table.X.copy(deep=False)
    for name in X.select_dtypes("datetime"):
        X[name] = read_quantities(X[name], CellFormat(), is_date=True).values
    y = (table.y == _positive_label(table.y, positive)).to_numpy(dtype="int64")
    return Dataset(X, y, name=name_of(path))


def name_of(path: str | Path) -> str:
    """Return the file's name without its suffixes, unless a built-in dataset has that name.

    >>> name_of("in/churn.2024.csv.gz"), name_of("credit.csv"), name_of("credit")
    ('churn.2024', 'credit.csv', 'credit.file')
    """
    whole = Path(path).absolute().name
    stem = Path(_COMPRESSION.sub("", whole)).stem
    if stem.casefold() not in BUILT_IN:
        return stem
    return whole if whole != stem else f"{stem}.file"


def _positive_label(y: pd.Series, positive: Any) -> Any:
    labels = sorted(y.unique().tolist())
    if len(labels) != 2:
        raise InputError(
            f"the target {y.name!r} must have two classes, but has {quote_all(labels)}"
        )
    if positive is None:
        return labels[1]
    for label in labels:
        if level_key(str(label)) == level_key(cell_text(positive)):
            return label
    raise InputError(f"dataset.positive is {positive!r}, but the labels are {quote_all(labels)}")


def _as_text(options: dict[str, Any]) -> dict[str, Any]:
    """YAML turns -999 and 2024 into numbers, and allows one value in place of a list."""

    def texts(values: Any) -> list[str]:
        return [cell_text(value) for value in (values if isinstance(values, list) else [values])]

    given = {key: value for key, value in options.items() if value is not None}
    given |= {key: texts(given[key]) for key in ("drop", "categorical", "numeric") if key in given}
    given |= {key: str(given[key]) for key in ("sheet", "encoding") if key in given}
    if isinstance(given.get("missing"), dict):
        given["missing"] = {str(name): texts(codes) for name, codes in given["missing"].items()}
    return given


def _in_config_terms(message: str) -> str:
    message = message.replace("--day-first or --month-first", "dataset.day_first=true or false")
    message = re.sub(r"--missing '(.*?)=(.*)', ", r'"dataset.missing={\1:[\2]}", ', message)
    return _FLAG.sub(lambda flag: "dataset." + flag[1].replace("-", "_"), message)
