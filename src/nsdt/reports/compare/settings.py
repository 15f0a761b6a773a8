"""One row for each distinct setting, and its difference from a baseline."""

import math
from collections.abc import Hashable
from statistics import fmean

from nsdt.records.record import Record
from nsdt.reports.leaderboard.board import VARIANT
from nsdt.reports.runs import (
    as_typed,
    data_suffix,
    flat_settings,
    group_by,
    score_on_test,
    split_of,
)
from nsdt.reports.statistics.paired import metric_difference, pair_runs, score_differences
from nsdt.reports.table import NOT_APPLICABLE, Cell, Number, Table, mean_of, number

DEFAULT_METRIC = "balanced_accuracy"

Runs = list[Record]  # of one setting


def default_metrics(records: list[Record]) -> list[str]:
    """The scores shown if none is asked for. Runs are sorted and compared by the first."""
    for_classes, for_amounts = [DEFAULT_METRIC, "auc"], ["deviance_explained"]
    tasks = {run.data.task for run in records}
    if "regression" not in tasks:
        return for_classes
    return for_amounts if len(tasks) == 1 else for_classes + for_amounts


def main_metric(run: Record, metric: str | None) -> str:
    """The metric asked for, or else the default one of the run's task."""
    return metric or default_metrics([run])[0]


def main_metric_names(records: list[Record], metric: str | None) -> str:
    """For a caption: one name, or one for classes and one for amounts."""
    return " or ".join(sorted({main_metric(run, metric) for run in records}))


def group_settings(records: list[Record]) -> list[Runs]:
    """Group the runs that differ only in their seed, fold and noise pattern."""

    def setting(run: Record) -> Hashable:
        return split_of(run), run.model, run.variant, run.budget, *flat_settings(run).items()

    return list(group_by(records, setting).values())


def _validation_score(runs: Runs, metric: str) -> float:
    """The mean score. A setting without the metric sorts last."""
    scores = [getattr(run.metrics.val, metric) for run in runs]
    known = [score for score in scores if score is not None]
    return fmean(known) if known else -math.inf


def _describe(record: Record, others: list[Record]) -> str:
    """The config keys that tell a run from the preset, and from other runs on its dataset."""
    same_dataset = [run for run in others if run.dataset == record.dataset]
    same_variant = [
        flat_settings(run)
        for run in same_dataset
        if (run.model, run.variant) == (record.model, record.variant)
    ]
    shown = {
        key: value
        for key, value in flat_settings(record).items()
        if any(settings.get(key) != value for settings in same_variant)
    }
    data_differs = len({run.data.fingerprint for run in same_dataset}) > 1
    for key, value in record.overrides.items():
        if data_differs or not key.startswith("dataset."):
            shown.setdefault(key, as_typed(value))
    if len({run.data.split_seed for run in same_dataset}) > 1:
        shown["split_seed"] = str(record.data.split_seed)
    words = [f"{key}={value}" for key, value in shown.items()]
    if data_differs:
        words.append(f"(data {record.data.fingerprint[:8]})")
    return " ".join(words) or "preset"


def _listed(values: list[int | None]) -> Cell:
    distinct = sorted({value for value in values if value is not None})
    if not distinct:
        return NOT_APPLICABLE
    if len(distinct) > 5 and distinct[-1] - distinct[0] == len(distinct) - 1:
        return f"{distinct[0]} to {distinct[-1]}"
    return ",".join(map(str, distinct))


def _same_data(first: Record, second: Record) -> bool:
    """Whether two runs have the same split and the same amount of noise."""

    def noise_shares(run: Record) -> tuple[float, float] | None:
        return (run.noise.feature_share, run.noise.cell_share) if run.noise else None

    return split_of(first) == split_of(second) and noise_shares(first) == noise_shares(second)


def _baseline_for(runs: Runs, settings: list[Runs], model: str, metric: str) -> Runs | None:
    """The model's setting that validates best on the same data, preferring its plain variant."""
    candidates = [
        other
        for other in settings
        if other[0].model == model and other[0].metrics.test and _same_data(other[0], runs[0])
    ]
    plain = [other for other in candidates if other[0].variant in ("default", "noise", VARIANT)]
    return max(
        plain or candidates, key=lambda other: _validation_score(other, metric), default=None
    )


def _baseline_cells(runs: Runs, baseline: Runs | None, metric: str) -> list[Cell]:
    """The difference, the two ends of its interval, and the pairs won."""
    if baseline is runs:
        return [NOT_APPLICABLE, NOT_APPLICABLE, NOT_APPLICABLE, "baseline"]
    pairs = pair_runs(runs, baseline or [])
    interval = metric_difference(pairs, metric)
    if interval is None:
        return [NOT_APPLICABLE] * 4
    ends: list[Cell] = [NOT_APPLICABLE, NOT_APPLICABLE]
    if math.isfinite(interval.radius):
        ends = [Number(end, digits=4, signed=True) for end in (interval.low, interval.high)]
    differences = score_differences(pairs, metric)
    wins = f"{sum(difference > 0 for difference in differences)} of {len(differences)}"
    return [Number(interval.estimate, digits=4, signed=True), *ends, wins]


def settings_table(records: list[Record], metric: str | None, baseline: str | None) -> Table:
    """Without `metric`, show the default ones."""
    metrics = [metric] if metric else default_metrics(records)
    settings = group_settings(records)
    settings.sort(
        key=lambda runs: (runs[0].dataset, -_validation_score(runs, main_metric(runs[0], metric)))
    )
    first_runs = [runs[0] for runs in settings]

    rows = []
    for runs in settings:
        first = runs[0]
        row: list[Cell] = [
            first.dataset + data_suffix(first.data),
            first.model,
            first.variant,
            first.budget,
            _listed([run.seed for run in runs]),
            _listed([run.fold for run in runs]),
            _listed([run.noise.seed for run in runs if run.noise]),
            *(mean_of(getattr(run.metrics.val, name) for run in runs) for name in metrics),
            *(mean_of(score_on_test(run, name) for run in runs) for name in metrics),
        ]
        if baseline is not None:
            main = main_metric(first, metric)
            row += _baseline_cells(runs, _baseline_for(runs, settings, baseline, main), main)
        # A resumed run has timed only the epochs after its checkpoint.
        seconds = [run.fit_seconds for run in runs if not run.resumed]
        row += [number(fmean(seconds) if seconds else None, 1), _describe(first, first_runs)]
        rows.append(row)

    header = ["Dataset", "Model", "Variant", "Budget", "Seeds", "Folds", "Noise seeds"]
    header += [f"{part} {name}" for part in ("Val", "Test") for name in metrics]
    names = main_metric_names(records, metric)
    caption = f"Mean ± standard deviation over runs, sorted by validation {names}."
    if baseline is not None:
        header += ["Difference", "Low", "High", "Wins"]
        has_hits = all(run.data.task == "binary" for run in records)
        caption += (
            f" Difference: test {names} minus that of {baseline}, paired by fold and seed. "
            "Low and High are its 95% interval, which needs two seeds"
        )
        caption += "." if names == DEFAULT_METRIC and has_hits else " and two folds."
    table = Table("compare", "Settings", caption, [*header, "Fit seconds", "Settings"], rows)
    return table.without_unused_columns()
