"""From a training file to labelled rows: the task, the target, and the check for hidden groups."""

from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError, quote_all
from nsdt.files.options import ReadOptions
from nsdt.files.reader import TrainingTable, read_training
from nsdt.files.targets import (
    labelled_rows,
    ordered_labels,
)
from nsdt.table.cells import name_key
from nsdt.table.column_types import is_named_like_an_id
from nsdt.table.objectives import LOSSES, Task
from nsdt.table.rows import Rows
from nsdt.table.target import Target

RARE_CLASS_ROWS = 5

MIN_GROUPS = 20
MANY_GROUPS = 100  # fewer levels, with many rows each, are an ordinary category such as a region
MIN_DIFFERING_GROUPS = 10  # with fewer, a rare label could gather in some groups by chance
MAX_GROUP_SHARE = 0.1  # a commoner value, such as the 0 of a column of gains, is not a group
MAX_WITHIN = 0.25  # the target's variation within groups, as a share of that between them


def read_problem(
    path: str | Path,
    target: str,
    options: ReadOptions | None = None,
    *,
    task: str | None = None,
    loss: str | None = None,
    positive: str | None = None,
    **roles: str | None,
) -> tuple[TrainingTable, Rows]:
    """Read a training file. The arguments are those of `nsdt.workflow.fit_file`."""
    options, exposure = options or ReadOptions(), roles.get("exposure")
    stated = _stated_task(task, loss, positive, exposure)
    if roles.get("group") is not None and roles.get("time") is not None:
        raise InputError("a split follows either --group or --time; leave one of them out")
    table = read_training(path, target, options, task=stated, **roles)
    name, y = str(table.y.name), table.y.set_axis(table.lines)
    if y.dtype.kind == "f":
        response = Target(name, LOSSES[loss or ("poisson" if exposure else "squared_error")])
    else:
        response = Target.of_classes(name, ordered_labels(y, stated, positive))
        if stated == "infer":
            _check_stray_labels(y)
    names = {column.kind: column.name for column in table.taken}
    response = replace(
        response, exposure=names.get("exposure"), sample_weight=names.get("row weight")
    )
    rows = labelled_rows(table.X, response, y, table.named, groups=table.groups, time=table.time)
    if np.ptp(rows.y) == 0:
        raise InputError(f"the target {name!r} is the same in every row; choose another")
    return replace(table, notices=table.notices + _check_hidden_groups(table, rows, options)), rows


def _stated_task(
    task: str | None, loss: str | None, positive: str | None, exposure: str | None
) -> Any:
    """Return the task that was given or that another option implies, or else "infer"."""
    for flag, given, known in (("--task", task, get_args(Task)), ("--loss", loss, tuple(LOSSES))):
        if given not in (None, *known):
            listed = f"{', '.join(known[:-1])} or {known[-1]}"
            raise InputError(f"{flag} must be {listed}, not {given!r}")
    implied = {
        f"--task {task}": task,
        "--loss": loss and "regression",
        "--exposure": exposure and "regression",
        "--positive": None if positive is None else "binary",
    }
    flags = {task: flag for flag, task in reversed(implied.items()) if task}
    if len(flags) > 1:
        first, second, *_ = (f"{flag} is for the task {task}" for task, flag in flags.items())
        raise InputError(f"{second}, and {first}; leave one of them out")
    return next(iter(flags), "infer")


def _check_stray_labels(y: pd.Series) -> None:
    """Stop if a few rows, such as typing errors, would turn two classes into more."""
    counts = y.value_counts()
    rare = counts.index[counts < RARE_CLASS_ROWS].tolist()
    if rare and len(counts) - len(rare) == 2:
        raise InputError(
            f"the target {y.name!r} has two classes and fewer than {RARE_CLASS_ROWS} rows of "
            f"{quote_all(rare, 4)} (the first on {y.index.name} {y.isin(rare).idxmax()}); correct "
            "those rows, leave them out with --missing COLUMN=VALUES, or give --task multiclass"
        )


def _check_hidden_groups(table: TrainingTable, rows: Rows, options: ReadOptions) -> list[str]:
    """Stop at a column that seems to name customers, whose rows a random split would separate.

    Ids that were left out count too, since a customer's other columns identify it as well. One
    that was given to --drop gets the returned notice instead, as that is an answer.
    """
    levels = dict(table.X.select_dtypes("category").items())
    has_split = rows.groups is not None or rows.time is not None
    numbers = dict(table.X.select_dtypes(float).items())
    columns = levels if has_split else table.ids | levels | numbers
    found = [
        str(name)
        for name, cells in columns.items()
        if _names_groups(cells, rows, is_id=name in table.ids or is_named_like_an_id(str(name)))
    ]
    declared = set(map(name_key, (*options.categorical, *options.numeric)))
    if not found or declared & set(map(name_key, found)):
        return []
    name = next((n for n in found if name_key(n) not in map(name_key, options.drop)), None)
    if name is None:
        return [
            f"{found[0]!r} is dropped, but the rows of one person are still both trained on and "
            f"scored, so the scores may be too high; give --group {found[0]!r} instead"
        ]
    has = (
        f"column {name!r} has {columns[name].nunique():,} values that repeat, and "
        f"{rows.target.name!r} hardly varies within each, so a model could learn them by heart"
    )
    keep = f"{'--numeric' if name in numbers else '--categorical'} to keep it as a feature"
    if has_split:
        raise InputError(f"{has}; give it to --drop, or to {keep}")
    raise InputError(
        f"{has}; if several rows belong to one customer or the like, give --group with the column "
        f"that names them, as in --group {name!r}. Otherwise give it to --drop, or to {keep}"
    )


def _names_groups(cells: pd.Series, rows: Rows, *, is_id: bool) -> bool:
    """Return whether most rows share one of many values, within which the target hardly varies."""
    is_number = cells.dtype.kind == "f"
    if is_number and (cells % 1 > 0).any():
        return False
    codes, values = pd.factorize(cells, sort=is_number)
    fewest = MIN_GROUPS if is_id else np.clip(2 * len(rows) ** 0.5, MIN_GROUPS, MANY_GROUPS)
    if len(values) < fewest:
        return False
    is_counted = codes >= 0
    if is_number:  # a split already keeps the copies of a row together
        is_counted &= rows.units == np.arange(len(rows))
    sizes = np.bincount(codes[is_counted], minlength=len(values))[codes]
    is_counted &= (sizes > 1) & (sizes <= MAX_GROUP_SHARE * len(rows))
    if is_counted.mean() < 0.5:
        return False

    rng = np.random.default_rng(0)
    order = rng.permutation(np.flatnonzero(is_counted))
    order = order[codes[order].argsort(kind="stable")]
    codes, y = codes[order], rows.y[order]
    if not rows.target.labels:
        y = pd.Series(y).rank().to_numpy()

    def steps(values: NDArray[Any]) -> NDArray[Any]:
        """Return the distance between each target and the next."""
        return values[1:] != values[:-1] if rows.target.labels else np.diff(values) ** 2

    is_same = codes[1:] == codes[:-1]
    within = pd.Series(steps(y)[is_same]).groupby(codes[1:][is_same]).mean()
    firsts = y[np.r_[True, ~is_same]]
    between = steps(rng.permutation(firsts))
    # If the target depends on a number, such as an age, it also differs little between neighbours.
    of_neighbours = steps(firsts) if is_number else between
    return bool(
        len(firsts) >= fewest
        and np.count_nonzero(between) >= MIN_DIFFERING_GROUPS
        and within.mean() <= MAX_WITHIN * of_neighbours.mean()
        and of_neighbours.mean() >= between.mean() / 2
    )
