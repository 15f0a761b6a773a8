"""Each model's mean rank over the datasets of a sweep."""

from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.reports.compare.settings import main_metric, main_metric_names
from nsdt.reports.leaderboard.board import is_leaderboard_run
from nsdt.reports.runs import (
    as_typed,
    data_suffix,
    flat_settings,
    group_by,
    score_on_test,
    split_of,
)
from nsdt.reports.statistics.paired import pairing_key
from nsdt.reports.table import NOT_APPLICABLE, Cell, Number, Table


class Entry(NamedTuple):
    """What is ranked. Tuned values differ by dataset, so only overrides tell entries apart."""

    model: str
    budget: str
    overrides: str

    def __str__(self) -> str:
        return f"{self.model} ({self.budget} budget, {self.overrides})"


def _entry(run: Record) -> Entry:
    overrides = [
        f"{key}={as_typed(value)}"
        for key, value in sorted(run.overrides.items())
        if key.startswith("model.")
    ]
    if is_leaderboard_run(run):
        overrides.insert(0, run.variant)
    return Entry(run.model, run.budget, " ".join(overrides) or "preset")


def _runs_by_entry(runs: list[Record], notices: list[str]) -> dict[Entry, list[Record]]:
    """One dataset's runs: on the split that has the most, with each entry's newest settings."""
    kept = max(group_by(runs, split_of).values(), key=len)
    by_entry = {
        entry: [run for run in same if flat_settings(run) == flat_settings(same[-1])]
        for entry, same in group_by(kept, _entry).items()
    }
    if n_left_out := len(runs) - sum(map(len, by_entry.values())):
        notices.append(
            f"{n_left_out} of the runs on {runs[0].dataset}, with another split or older settings"
        )
    return by_entry


def _mean_scores(runs_by_entry: list[list[Record]], metric: str | None) -> list[float]:
    """Each entry's mean over the folds and seeds that all entries have."""
    scores = [
        {
            pairing_key(run): score
            for run in runs
            if (score := score_on_test(run, main_metric(run, metric))) is not None
        }
        for runs in runs_by_entry
    ]
    shared = [key for key in scores[0] if all(key in others for others in scores)]
    if not shared:
        raise InputError(
            f"the models share no fold and seed on {runs_by_entry[0][0].dataset}, so they cannot "
            "be ranked; run them with the same ones"
        )
    return [fmean(by_key[key] for key in shared) for by_key in scores]


def ranks_table(
    records: list[Record], metric: str | None, baseline: str | None
) -> tuple[Table, list[str]]:
    """Return the table, and a notice for whatever is not ranked."""
    plain = [run for run in records if run.variant == "default" and run.metrics.test]
    plain = plain or [run for run in records if is_leaderboard_run(run)]
    tested = [run for run in plain if score_on_test(run, main_metric(run, metric)) is not None]
    metric_names = main_metric_names(tested or records, metric)
    notices = [
        f"{dataset}, which has no test {metric_names}"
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
            f"--ranks needs two models or settings with a test {metric_names} on every dataset of "
            "the folder; run the missing ones, or leave out --ranks"
        )

    # Both are (datasets, entries).
    scores = np.array([_mean_scores([each[e] for e in entries], metric) for each in datasets])
    ranks = rankdata(-scores, axis=1)
    order = np.argsort(ranks.mean(axis=0), kind="stable")
    header = ["Model", "Budget", "Settings", "Mean rank", "Best", "Worst"]
    header.append(f"Mean test {metric_names}")
    has_one_metric = len({main_metric(run, metric) for run in tested}) == 1
    rows: list[list[Cell]] = [
        [
            *entries[i],
            Number(float(ranks[:, i].mean()), digits=2),
            Number(float(ranks[:, i].min()), digits=1),
            Number(float(ranks[:, i].max()), digits=1),
            Number(float(scores[:, i].mean())) if has_one_metric else NOT_APPLICABLE,
        ]
        for i in order
    ]
    names = sorted(runs[0].dataset + data_suffix(runs[0].data) for runs in by_dataset)
    caption = (
        f"Ranks by test {metric_names} on {', '.join(names)}. Scores are first averaged over the "
        "folds and seeds that all models have. Rank 1 is the best, and ties share the mean rank."
    )
    if baseline is not None:
        best = next((i for i in order if entries[i].model == baseline), None)
        if best is None:
            raise InputError(
                f"the baseline {baseline!r} has not run on every dataset; run it first"
            )
        header.append("Wins")
        caption += f" Wins: the datasets on which a model is ahead of {baseline}."
        for row, i in zip(rows, order, strict=True):
            n_wins = (scores[:, i] > scores[:, best]).sum()
            row.append("baseline" if i == best else f"{n_wins} of {len(datasets)}")
    return Table("ranks", "Mean ranks", caption, header, rows).without_unused_columns(), notices
