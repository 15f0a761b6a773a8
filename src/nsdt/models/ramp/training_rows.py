"""From the arguments of `fit` to the sample that the teacher and the rules learn from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nsdt.models.inputs import Inputs
from nsdt.models.ramp.row_weights import truncated
from nsdt.models.ramp.sample import Array, Sample, draw_informative
from nsdt.table.columns import Column
from nsdt.table.objectives import Scale
from nsdt.table.rows import Rows
from nsdt.table.schema import learn_columns

N_BINS = 32
MAX_ROWS = 200_000
MAX_COLUMNS = 256  # a wider table is screened for the columns that say most on their own


class TrainingRows(NamedTuple):
    all_columns: Sequence[Column]
    columns: Sequence[Column]  # those that rules may use
    sample: Sample
    rows: Array  # the position of each of the sample's rows in `inputs.rows`
    scale: Scale


def read_training_rows(
    inputs: Inputs, special: Mapping[str, Sequence[float]], rng: np.random.Generator
) -> TrainingRows:
    objective, frame = inputs.objective, inputs.rows.frame
    repeats = inputs.rows.repeats()
    rows = np.arange(len(frame)).repeat(repeats)
    weight = (inputs.rows.weight / repeats).repeat(repeats)
    y = inputs.rows.y[rows]
    all_columns = learn_columns(
        frame.iloc[rows] if len(rows) > len(frame) else frame, n_bins=N_BINS, special=special
    )
    weight = truncated(weight / weight.max(), objective.strata(y))
    y, scale = objective.standardize(y, weight)
    targets, weight = (
        objective.targets(y).astype(np.float32),
        (weight / weight.mean()).astype(np.float32),
    )
    if len(rows) > MAX_ROWS:
        drawn, factors = draw_informative(objective, targets, weight, MAX_ROWS, rng)
        rows, y, targets = rows[drawn], y[drawn], np.ascontiguousarray(targets[:, drawn])
        weight = weight[drawn] * factors.astype(np.float32)
    labels = Sample({}, y, targets, weight, objective).in_units_of_noise()
    columns = _screened(all_columns, frame, rows, labels)
    values = {column.name: column.read(frame[column.name])[rows] for column in columns}
    sample = Sample(values, y, targets, labels.weight, objective)
    return TrainingRows(all_columns, columns, sample, rows, scale)


def read_validation_rows(rows: Rows, training: TrainingRows) -> Sample:
    objective = training.sample.objective
    values = {column.name: column.read(rows.frame[column.name]) for column in training.columns}
    y = objective.on_scale(rows.y, training.scale)
    targets, weight = objective.targets(y), rows.weight / rows.weight.mean()
    return Sample(values, y, targets.astype(np.float32), weight.astype(np.float32), objective)


def fold_positions(inputs: Inputs, training: TrainingRows, rng: np.random.Generator) -> Array:
    """Return `Rows.positions` for the rows of the sample."""
    sample, given = training.sample, inputs.rows
    groups, time = (None if v is None else v[training.rows] for v in (given.groups, given.time))
    frame = pd.DataFrame(sample.values, copy=False)
    return Rows(frame, given.target, sample.y, groups=groups, time=time).positions(rng)


def _screened(
    columns: Sequence[Column], frame: pd.DataFrame, rows: Array, labels: Sample
) -> Sequence[Column]:
    if len(columns) <= MAX_COLUMNS:
        return columns
    gradient, hessian = labels.derivatives(labels.constant_scores())

    def association(column: Column) -> float:
        """Return a standardized chi-squared statistic of the column's bins against the target."""
        if column.type == "numeric" and column.special:
            return np.inf
        codes = column.encode(column.read(frame[column.name]))[rows]
        if column.type == "numeric":  # wider bins find a weak trend more surely
            step = -(-column.n_bins // 6)
            codes = np.where(codes < column.n_bins, codes // step, 6)
        sums, sizes = (np.array([np.bincount(codes, v) for v in x]) for x in (gradient, hessian))
        n_free = len(sums) * (np.count_nonzero(sizes[0]) - 1)
        return ((sums**2 / (sizes + 1e-30)).sum() - n_free) / n_free**0.5 if n_free else -np.inf

    best = np.argsort([-association(column) for column in columns], kind="stable")[:MAX_COLUMNS]
    return [columns[index] for index in np.sort(best)]
