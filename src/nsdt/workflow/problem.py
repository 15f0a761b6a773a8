"""What there is to learn from a training file: its features, its task and its target."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.files.reader import TrainingTable, read_training
from nsdt.files.targets import checked_amounts, checked_exposure, checked_weights, ordered_labels
from nsdt.ruleset import RuleSet
from nsdt.table.objectives import LOSSES, Objective, Task
from nsdt.table.rows import Rows
from nsdt.table.target import Target


@dataclass(frozen=True)
class Goal:
    """What the user said about the target. None leaves a choice to the file."""

    target: str
    task: str | None = None
    loss: str | None = None
    positive: str | None = None
    exposure: str | None = None
    sample_weight: str | None = None
    class_weight: str | None = None

    def __post_init__(self) -> None:
        for flag, given, known in (
            ("--task", self.task, get_args(Task)),
            ("--loss", self.loss, tuple(LOSSES)),
        ):
            if given not in (None, *known):
                listed = f"{', '.join(known[:-1])} or {known[-1]}"
                raise InputError(f"{flag} must be {listed}, not {given!r}")

    def stated_task(self) -> Any:
        """Return the task that was given or that another option implies, or else "infer"."""
        implied = {
            f"--task {self.task}": self.task,
            "--loss": self.loss and "regression",
            "--exposure": self.exposure and "regression",
            "--positive": None if self.positive is None else "binary",
        }
        flags = {task: flag for flag, task in reversed(implied.items()) if task}
        if len(flags) > 1:
            first, second, *_ = (f"{flag} is for the task {task}" for task, flag in flags.items())
            raise InputError(f"{second}, and {first}; leave one of them out")
        return next(iter(flags), "infer")


@dataclass(frozen=True, eq=False)
class Problem:
    table: TrainingTable
    objective: Objective
    labels: tuple[Any, ...]  # empty for an amount; of two, the positive one is second
    actual: Rows

    @property
    def target(self) -> str:
        return str(self.table.y.name)

    def for_file(self, rules: RuleSet) -> RuleSet:
        """Give a model of the typed table the file's names, labels and ways of writing cells."""
        formats, exposure = self.table.cell_formats, self.table.exposure
        columns = [replace(column, cell_format=formats[column.name]) for column in rules.columns]
        return replace(
            rules.with_columns(columns),
            target=self.target,
            labels=self.labels,
            objective=self.objective,
            exposure=None if exposure is None else str(exposure.name),
            target_missing_codes=formats[self.target].missing_codes,
            target_decimal=self.table.amounts_decimal,
        )


def read_problem(path: Path, goal: Goal, reading: ReadOptions) -> Problem:
    task = goal.stated_task()
    table = read_training(
        path,
        goal.target,
        reading,
        task=task,
        exposure=goal.exposure,
        sample_weight=goal.sample_weight,
    )
    exposure = None if table.exposure is None else checked_exposure(table.exposure)
    weight = None if table.sample_weight is None else checked_weights(table.sample_weight)
    if table.y.dtype.kind != "f":
        labels = ordered_labels(table.y, task, goal.positive)
        y = pd.Index(labels).get_indexer(table.y).astype(np.uint8)
        target = Target.of_classes(str(table.y.name), labels)
        return Problem(table, target.objective, labels, Rows(table.X, target, y, weight))

    if goal.class_weight:
        raise InputError(f"--class-weight needs classes, and {table.y.name!r} is taken as amounts")
    objective = LOSSES[goal.loss or ("squared_error" if exposure is None else "poisson")]
    y = checked_amounts(table.y.set_axis(table.lines), objective)
    rates = y if exposure is None else y / exposure
    actual = Rows(table.X, Target(str(table.y.name), objective), rates, weight, exposure)
    if np.ptp(actual.y) == 0:
        raise InputError(f"the target {table.y.name!r} is the same in every row; choose another")
    return Problem(table, objective, (), actual)
