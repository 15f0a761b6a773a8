"""A user's own table, read as `nsdt fit` reads it."""

import logging
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from nsdt.datasets.catalog import BUILT_IN
from nsdt.datasets.dataset import Dataset
from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.files.problem import read_problem
from nsdt.table.cells import CellFormat, cell_text
from nsdt.table.quantities import read_quantities

log = logging.getLogger(__name__)

# The options of `nsdt fit` that describe the target and the rows.
_ROLES = ("task", "loss", "positive", "exposure", "sample_weight", "group", "time")
_KEYS = (*_ROLES, *(field.name for field in fields(ReadOptions)))
_FLAG = re.compile(rf"(?<![\w-])--({'|'.join(_KEYS).replace('_', '-')})\b")
_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.IGNORECASE)


def load(
    path: str | Path,
    target: Any,
    positive: Any = None,
    data_dir: str | Path | None = None,
    **options: Any,
) -> Dataset:
    """Load a table of your own. Dates become seconds since 1970; classes are numbered in order.

    Parameters
    ----------
    path : path
        Any file that ``nsdt fit`` reads.
    target : str
        The column of classes, amounts or counts.
    positive : optional
        Of two labels, the one that counts as 1; by default the one that sorts last.
    data_dir : path, optional
        Not used. Every loader takes it.
    **options
        `task`, `loss`, `exposure`, `sample_weight`, `group` and `time`, as for ``nsdt fit``, and
        those of `nsdt.workflow.ReadOptions`, such as ``decimal=","``.

    Returns
    -------
    Dataset
        Whole-number weights are counts: a row is repeated, so that a split can divide it.
        Copies of a row stay in one part of a split.
    """
    given = {key: x for key, x in (options | {"positive": positive}).items() if x is not None}
    roles = {key: cell_text(given.pop(key)) for key in _ROLES if key in given}
    try:
        reading = ReadOptions.from_dict(_as_text(given))
        table, rows = read_problem(str(path), str(target), reading, **roles)
    except InputError as error:
        raise InputError(_in_config_terms(str(error))) from None
    left_out = [f"left out {c.name!r}: {c.detail}" for c in table.taken if c.kind == "left out"]
    for notice in [*table.notices, *left_out]:
        log.warning("%s: %s", Path(str(path)).name, _in_config_terms(notice))

    rows = rows.without_zero_weights().ungrouped()
    X = rows.frame.reset_index(drop=True)
    for name in X.select_dtypes("datetime"):
        X[name] = read_quantities(X[name], CellFormat(), is_date=True).values
    # Without weights, groups or times, a split is row by row unless the copies become groups.
    is_plain = rows.sample_weight is None and rows.groups is None and rows.time is None
    has_copies = is_plain and len(set(rows.units)) < len(rows)
    return Dataset.of_rows(replace(rows, frame=X, groups=rows.units if has_copies else rows.groups))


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


def _as_text(given: dict[str, Any]) -> dict[str, Any]:
    """YAML turns -999 and 2024 into numbers, and allows one value in place of a list."""

    def texts(values: Any) -> list[str]:
        return [cell_text(value) for value in (values if isinstance(values, list) else [values])]

    given |= {key: texts(given[key]) for key in ("drop", "categorical", "numeric") if key in given}
    given |= {key: str(given[key]) for key in ("sheet", "encoding") if key in given}
    if isinstance(given.get("missing"), dict):
        given["missing"] = {str(name): texts(codes) for name, codes in given["missing"].items()}
    return given


def _in_config_terms(message: str) -> str:
    """Reword a message of `nsdt fit` with config keys in place of its options.

    >>> _in_config_terms("give --task regression (with --loss poisson), or use --drop")
    'give dataset.task=regression (with dataset.loss=poisson), or use dataset.drop'
    """
    message = message.replace("--day-first or --month-first", "dataset.day_first=true or false")
    message = re.sub(r"--missing '(.*?)=(.*)', ", r'"dataset.missing={\1:[\2]}", ', message)
    message = message.replace("--missing COLUMN=VALUES", '"dataset.missing={COLUMN:[VALUES]}"')
    message = _FLAG.sub(lambda flag: "dataset." + flag[1].replace("-", "_"), message)
    values = "binary|multiclass|regression|poisson|gamma|zero|skip"
    return re.sub(rf"(dataset\.\w+) (?=(?:{values})\b|')", r"\1=", message)
