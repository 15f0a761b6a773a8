"""`nsdt compare`: a sweep's settings, their verdicts against a baseline, and their ranks."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.reports.runs import (
    COSTS,
    FACTS,
    LEADERBOARD,
    METRICS,
    SCORES,
    Pair,
    as_typed,
    cell_of,
    clean_runs,
    data_suffix,
    direction,
    flat_settings,
    group_by,
    is_leaderboard_run,
    main_metric,
    measure,
    mixed_source_notices,
    pair_runs,
    pairing_key,
    require_records,
    split_of,
    values_of,
    with_newest_settings,
)
from nsdt.reports.statistics import (
    MARGIN,
    Interval,
    better_or_worse,
    metric_difference,
    paired_values,
    rank,
    seed_interval,
)
from nsdt.reports.table import NOT_APPLICABLE, Cell, Number, Table, count, mean_of, number

PRESET = "preset"

Runs = list[Record]  # of one setting: they differ only in seed, fold and noise pattern


@dataclass(frozen=True)
class Sweep:
    """A folder's records, oldest first, and the metrics asked for. None is the task's main one."""

    records: list[Record]
    metrics: Sequence[str | None] = (None,)

    @cached_property
    def clean(self) -> dict[str, Record]:
        return clean_runs(self.records)

    @cached_property
    def settings(self) -> list[Runs]:
        """By dataset, and then from the best to the worst in the first metric."""

        def setting(run: Record) -> Hashable:
            return split_of(run), run.model, run.variant, run.budget, *flat_settings(run).items()

        groups = group_by(self.records, setting).values()
        return sorted(groups, key=lambda runs: (runs[0].dataset, -self.merit(runs, self.metric)))

    @property
    def metric(self) -> str | None:
        return self.metrics[0]

    def values(self, runs: Runs, metric: str | None) -> list[float]:
        return values_of(runs, metric, self.clean)

    def merit(self, runs: Runs, metric: str | None) -> float:
        """The mean, on validation rows for a score, with the sign that makes higher better."""
        name = metric or main_metric(runs[0])
        values = self.values(runs, f"val_{name}" if name in SCORES else name)
        return direction(name) * fmean(values) if values else -math.inf

    def label(self, metric: str | None) -> str:
        """Name a metric in a caption, as in "test auc"."""
        names = " or ".join(sorted({metric or main_metric(run) for run in self.records}))
        return f"test {names}" if metric is None or metric in SCORES else names

    @cached_property
    def _swept_keys(self) -> dict[tuple[str, str, str], set[str]]:
        """The keys whose value differs between the runs of a dataset, model and variant."""
        swept = {}
        for cell, runs in group_by(self.records, cell_of).items():
            settings = [set(flat_settings(run).items()) for run in runs]
            swept[cell] = {key for key, _ in set.union(*settings) - set.intersection(*settings)}
        return swept

    def distinguishing(self, record: Record) -> dict[str, str]:
        """The config keys that tell a run from the preset, and from other runs on its dataset."""
        same_dataset = [runs[0] for runs in self.settings if runs[0].dataset == record.dataset]
        swept = self._swept_keys[cell_of(record)]
        shown = {key: value for key, value in flat_settings(record).items() if key in swept}
        data_differs = len({run.data.fingerprint for run in same_dataset}) > 1
        for key, value in record.overrides.items():
            if data_differs or not key.startswith("dataset."):
                shown.setdefault(key, as_typed(value))
        if len({run.data.split_seed for run in same_dataset}) > 1:
            shown["split_seed"] = str(record.data.split_seed)
        if data_differs:
            shown["data"] = record.data.fingerprint[:8]
        return shown

    def baseline_of(self, runs: Runs, baseline: str) -> Runs | None:
        """The baseline's best setting on the same data's validation rows, preferring no variant."""
        candidates = [
            other
            for other in self.settings
            if _data_of(other[0]) == _data_of(runs[0]) and _is_baseline(other[0], baseline)
        ]
        plain = [
            each for each in candidates if each[0].variant in ("default", "noise", LEADERBOARD)
        ]
        metric = None if self.metric in FACTS else self.metric
        return max(plain or candidates, key=lambda each: self.merit(each, metric), default=None)


def _data_of(run: Record) -> Hashable:
    return split_of(run), run.noise and (run.noise.feature_share, run.noise.cell_share)


def _is_baseline(run: Record, baseline: str) -> bool:
    """`baseline` is a model's name, which `:preset` narrows to its runs without overrides."""
    is_preset = not any(key.startswith("model.") for key in run.overrides)
    names = [run.model, f"{run.model}:{PRESET}"] if is_preset else [run.model]
    return run.metrics.test is not None and baseline in names


def as_words(settings: dict[str, str]) -> str:
    """Spell settings as on the command line."""
    words = (f"(data {v})" if key == "data" else f"{key}={v}" for key, v in settings.items())
    return " ".join(words)


class Entry(NamedTuple):
    """A setting across datasets, identified by its overrides, as tuned values differ by dataset."""

    model: str
    variant: str
    budget: str
    overrides: str

    @classmethod
    def of(cls, run: Record) -> "Entry":
        overrides = {
            key: as_typed(value)
            for key, value in sorted(run.overrides.items())
            if key.startswith(("model.", "protocol."))
        }
        return cls(run.model, run.variant, run.budget, as_words(overrides) or PRESET)

    @property
    def settings(self) -> str:
        """The variant and the overrides in one phrase."""
        words = [word for word in (self.variant, self.overrides) if word not in ("default", PRESET)]
        return " ".join(words) or PRESET

    def __str__(self) -> str:
        return f"{self.model} ({self.budget} budget, {self.settings})"


def _listed(values: list[int | None]) -> Cell:
    distinct = sorted({value for value in values if value is not None})
    if not distinct:
        return NOT_APPLICABLE
    if len(distinct) > 5 and distinct[-1] - distinct[0] == len(distinct) - 1:
        return f"{distinct[0]} to {distinct[-1]}"
    return ",".join(map(str, distinct))


def _digits(metric: str | None, usual: int) -> int:
    return 1 if metric in COSTS else usual


def _difference_cells(
    interval: Interval | None, differences: list[float], metric: str | None
) -> list[Cell]:
    """The difference, the ends of its interval, and how many of `differences` are gains."""
    if interval is None:
        return [NOT_APPLICABLE] * 4
    digits = _digits(metric, 4)
    estimate = Number(interval.estimate, digits=digits, signed=True)
    n_wins = sum(direction(metric) * difference > 0 for difference in differences)
    return [estimate, *interval.ends(digits, signed=True), f"{n_wins} of {len(differences)}"]


def _shown_metrics(sweep: Sweep) -> dict[str, str]:
    """The metric of each column, by heading. A score has a column for each kind of rows."""
    names = [name for name in sweep.metrics if name]
    if not names:
        main = {main_metric(run) for run in sweep.records}
        names = ["balanced_accuracy", "auc"] if "balanced_accuracy" in main else []
        names += sorted(main.difference(names))
    scores = [name for name in names if name in SCORES]
    shown = {f"Val {name}": f"val_{name}" for name in scores}
    shown |= {f"Test {name}": name for name in scores}
    return shown | {name: name for name in names if name not in SCORES}


def settings_table(sweep: Sweep, baseline: str | None) -> Table:
    """One row for each setting on each dataset."""
    shown = _shown_metrics(sweep)
    rows = []
    for runs in sweep.settings:
        first = runs[0]
        row: list[Cell] = [first.dataset + data_suffix(first.data), *Entry.of(first)[:3]]
        row += [_listed([run.seed for run in runs]), _listed([run.fold for run in runs])]
        row.append(_listed([run.noise.seed for run in runs if run.noise]))
        for name in shown.values():
            values = (measure(run, name, sweep.clean) for run in runs)
            row.append(mean_of(values, digits=_digits(name, 3)))
        if baseline is not None and (other := sweep.baseline_of(runs, baseline)) is runs:
            row += [NOT_APPLICABLE, NOT_APPLICABLE, NOT_APPLICABLE, "baseline"]
        elif baseline is not None:
            pairs = pair_runs(runs, other or [])
            interval = metric_difference(pairs, sweep.metric, sweep.clean)
            differences = [a - b for a, b in paired_values(pairs, sweep.metric, sweep.clean)]
            row += _difference_cells(interval, differences, sweep.metric)
        seconds = [] if "fit_seconds" in shown else sweep.values(runs, "fit_seconds")
        row.append(number(fmean(seconds) if seconds else None, 1))
        rows.append([*row, as_words(sweep.distinguishing(first)) or PRESET])

    header = ["Dataset", "Model", "Variant", "Budget", "Seeds", "Folds", "Noise seeds", *shown]
    label = sweep.label(sweep.metric)
    order = label.replace("test ", "validation ")
    caption = f"Mean ± standard deviation over runs, sorted by {order}, the best first."
    if baseline is not None:
        header += ["Difference", "Low", "High", "Wins"]
        caption += (
            f" Difference: {label} minus that of {baseline}, paired by fold and seed. Low and High "
            "are its 95% interval. That needs two seeds, and for a score other than the balanced "
            "accuracy of two classes, also two folds."
        )
    table = Table("compare", "Settings", caption, [*header, "Fit seconds", "Settings"], rows)
    return table.without_unused_columns()


def _pairs_by_entry(sweep: Sweep, baseline: str) -> dict[Entry, list[Pair]]:
    """Pair each entry's runs with the baseline's. On each split, its newest settings count."""
    newest = {
        (Entry.of(runs[0]), split_of(runs[0])): runs
        for runs in sorted(sweep.settings, key=lambda runs: runs[-1].finished_at)
        if runs[0].metrics.test
    }
    paired: dict[Entry, list[Pair]] = {}
    for (entry, _), runs in newest.items():
        other = sweep.baseline_of(runs, baseline) or []
        paired.setdefault(entry, []).extend(pair_runs(runs, other))
    # An entry that is the baseline on some datasets differs by 0 there.
    return {
        entry: pairs
        for entry, pairs in sorted(paired.items())
        if any(run is not other for run, other in pairs)
    }


def _verdict_cells(sweep: Sweep, pairs: list[Pair], metric: str) -> list[Cell] | None:
    by_dataset = group_by(pairs, lambda pair: (pair[0].dataset, pair[0].data.fingerprint))
    values = [paired_values(each, metric, sweep.clean) for each in by_dataset.values()]
    means = np.array([np.mean(each, axis=0) for each in values if each])  # (datasets, 2)
    if not len(means):
        return None
    differences = (means[:, 0] - means[:, 1]).tolist()
    interval = seed_interval(differences)
    if len(means) == 1:
        interval = metric_difference(pairs, metric, sweep.clean) or interval
    return [
        count(len(means)),
        *(number(mean, _digits(metric, 3)) for mean in means.mean(axis=0).tolist()),
        *_difference_cells(interval, differences, metric),
        better_or_worse(interval, direction(metric), 0.0 if metric in COSTS else MARGIN),
    ]


def verdicts_table(sweep: Sweep, baseline: str) -> Table:
    """One row for each entry and metric, over all the datasets."""
    main = sorted({main_metric(run) for run in sweep.records})
    rows: list[list[Cell]] = []
    for entry, pairs in _pairs_by_entry(sweep, baseline).items():
        for metric in [name for name in sweep.metrics if name] or main:
            if cells := _verdict_cells(sweep, pairs, metric):
                rows.append([*entry, metric, *cells])
    title = f"Verdicts against {baseline}"
    caption = (
        "The mean over the datasets of each metric, of the baseline's, and of their difference, "
        "paired by fold and seed. Low and High are Student's 95% interval over the datasets, or "
        "the paired interval if there is one dataset. Better and worse mean that it excludes 0, "
        f"and a tie that it lies within ±{MARGIN}. Size, time and noise drop are better when lower."
    )
    header = ["Model", "Variant", "Budget", "Settings", "Metric", "Datasets", "Mean", "Baseline"]
    header += ["Difference", "Low", "High", "Wins", "Verdict"]
    return Table("verdicts", title, caption, header, rows).without_unused_columns()


def _runs_by_entry(runs: list[Record], notices: list[str]) -> dict[Entry, Runs]:
    """One dataset's runs: on the split that has the most, with each entry's newest settings."""
    on_split = max(group_by(runs, split_of).values(), key=len)
    by_entry = {e: with_newest_settings(same) for e, same in group_by(on_split, Entry.of).items()}
    if n_left_out := len(runs) - sum(map(len, by_entry.values())):
        reason = "with another split or older settings"
        notices.append(f"{n_left_out} of the runs on {runs[0].dataset}, {reason}")
    return by_entry


def _shared_means(sweep: Sweep, settings: list[Runs]) -> list[float]:
    """Each setting's mean over the folds and seeds that all of them have."""
    shared = set.intersection(*({pairing_key(run) for run in runs} for runs in settings))
    if not shared:
        raise InputError(
            f"the models share no fold and seed on {settings[0][0].dataset}, so they cannot "
            "be ranked; run them with the same ones"
        )
    kept = ([run for run in runs if pairing_key(run) in shared] for runs in settings)
    return [fmean(sweep.values(runs, sweep.metric)) for runs in kept]


def ranks_table(sweep: Sweep, baseline: str | None, notices: list[str]) -> Table:
    """Each entry's mean rank over the datasets. `notices` gains whatever is not ranked."""
    metric, label = sweep.metric, sweep.label(sweep.metric)
    variant = "noise" if metric == "noise_drop" else "default"
    plain = [run for run in sweep.records if run.variant == variant and run.metrics.test]
    plain = plain or [run for run in sweep.records if is_leaderboard_run(run)]
    tested = [run for run in plain if sweep.values([run], metric)]
    notices += [
        f"{dataset}, which has no {label}"
        for dataset in sorted({run.dataset for run in plain} - {run.dataset for run in tested})
    ]
    by_dataset = group_by(tested, lambda run: (run.dataset, run.data.fingerprint)).values()
    datasets = [_runs_by_entry(runs, notices) for runs in by_dataset]
    entries = []
    for entry in sorted({entry for dataset in datasets for entry in dataset}):
        n_datasets = sum(entry in dataset for dataset in datasets)
        if n_datasets == len(datasets):
            entries.append(entry)
        else:
            notices.append(f"{entry}, which ran on only {n_datasets} of {len(datasets)} datasets")
    if len(entries) < 2:
        raise InputError(
            f"--ranks needs two models or settings with {label} on every dataset of "
            "the folder; run the missing ones, or leave out --ranks"
        )

    # A column is an entry's position in `entries`.
    values = pd.DataFrame(_shared_means(sweep, [each[e] for e in entries]) for each in datasets)
    ranks = rank(direction(metric) * values)
    has_one_metric = len({metric or main_metric(run) for run in tested}) == 1
    header = ["Model", "Budget", "Settings", "Mean rank", "Best", "Worst", f"Mean {label}"]
    rows: list[list[Cell]] = [
        [
            *(entries[i].model, entries[i].budget, entries[i].settings),
            *map(number, ranks[i].agg(["mean", "min", "max"]), (2, 1, 1)),
            number(float(values[i].mean()) if has_one_metric else None, _digits(metric, 3)),
        ]
        for i in ranks.columns
    ]
    names = sorted(runs[0].dataset + data_suffix(runs[0].data) for runs in by_dataset)
    caption = (
        f"Ranks by {label} on {', '.join(names)}, after averaging over the folds and seeds that "
        "all models have. Rank 1 is the best, and ties share the mean rank."
    )
    if baseline is not None:
        best = next((i for i in ranks if _is_baseline(datasets[0][entries[i]][0], baseline)), None)
        if best is None:
            raise InputError(f"the baseline {baseline!r} has not run on every dataset; run it")
        header.append("Wins")
        caption += f" Wins: the datasets on which a model is ahead of {baseline}."
        for row, i in zip(rows, ranks, strict=True):
            n_wins = (ranks[i] < ranks[best]).sum()
            row.append("baseline" if i == best else f"{n_wins} of {len(datasets)}")
    return Table("ranks", "Mean ranks", caption, header, rows).without_unused_columns()


@dataclass(frozen=True)
class Comparison:
    sweep: Sweep
    table: Table  # the one that --out writes
    verdicts: Table | None  # printed below it
    left_out: list[str]  # damaged records, absent metrics, and models that could not be ranked
    mixed_source: list[str]  # settings whose runs were made by different source code


def recorded_metrics(sweep: Sweep) -> list[str]:
    return [name for name in METRICS if sweep.values(sweep.records, name)]


def _with_recorded_metrics(sweep: Sweep, notices: list[str]) -> Sweep:
    """Drop each metric that no run has, with a notice. Refuse an unknown one, or all of them."""
    recorded = recorded_metrics(sweep)
    # A trial has no test score, and is shown with its validation score.
    absent = [m for m in sweep.metrics if m and m not in recorded and f"val_{m}" not in recorded]
    kept = [metric for metric in sweep.metrics if metric not in absent]
    for metric in absent:
        hint = "; it needs runs with noise and without" if metric == "noise_drop" else ""
        problem = f"no run has the metric {metric!r}{hint}"
        if metric not in METRICS or not kept:
            names = dict.fromkeys(name.removeprefix("val_") for name in recorded)
            raise InputError(f"{problem}; choose from {', '.join(names)}")
        notices.append(problem)
    return Sweep(sweep.records, kept)


def _check_baseline(records: list[Record], baseline: str) -> None:
    tested = sorted({run.model for run in records if run.metrics.test})
    if not tested:
        raise InputError("--baseline needs test scores, and these runs are all tuning trials")
    if not any(_is_baseline(run, baseline) for run in records):
        raise InputError(
            f"no run of the model {baseline!r} has a test score; choose from {', '.join(tested)}"
        )


def compare_runs(
    results_dir: Path,
    *,
    baseline: str | None = None,
    metrics: Sequence[str] = (),
    ranks: bool = False,
    verdicts: bool = False,
) -> Comparison:
    """The arguments are the options of `nsdt compare`."""
    if verdicts and (ranks or baseline is None):
        raise InputError("--verdicts needs --baseline MODEL, and cannot be combined with --ranks")
    if ranks and len(metrics) > 1:
        raise InputError("--ranks ranks by one metric; give --metric once")
    records, left_out = require_records(results_dir)
    sweep = Sweep(records, [name.removeprefix("test_") for name in metrics] or [None])
    sweep = _with_recorded_metrics(sweep, left_out)
    below = None
    if baseline is not None:
        _check_baseline(records, baseline)
    if ranks:
        table = ranks_table(sweep, baseline, left_out)
    elif verdicts and baseline is not None:
        table = verdicts_table(sweep, baseline)
        if not table.rows:
            raise InputError(f"no other run shares a split, fold, seed and metric with {baseline}")
    else:
        table = settings_table(sweep, baseline)
        if baseline and max(len({run.dataset for run in records}), len(metrics)) > 1:
            below = verdicts_table(sweep, baseline)
    return Comparison(sweep, table, below, left_out, mixed_source_notices(sweep.settings))
