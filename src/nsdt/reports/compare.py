"""A user's own sweep: one row for each distinct setting."""

import statistics
from pathlib import Path

from nsdt.records.record import Record
from nsdt.reports.results import accuracy, dataset_label
from nsdt.reports.runs import flat_settings, group_by, require_records
from nsdt.reports.table import Cell, Table, mean_of, number

HEADER = ["Dataset", "Model", "Variant", "Budget", "Seeds"]
SCORES = ["Val accuracy", "Val AUC", "Test accuracy", "Test AUC", "Fit seconds"]


def _setting(record: Record) -> dict[str, str]:
    data = {"data": record.data.fingerprint, "split_seed": str(record.data.split_seed)}
    return flat_settings(record) | data


def _validation_score(runs: list[Record]) -> float:
    return statistics.fmean(run.metrics.val.balanced_accuracy for run in runs)


def _differences(record: Record, records: list[Record]) -> str:
    """What tells a run from others of its model and variant, and from the preset."""
    same_data = [other for other in records if other.dataset == record.dataset]
    fit = (record.model, record.variant)
    siblings = [_setting(other) for other in same_data if (other.model, other.variant) == fit]
    shown = {
        name: value
        for name, value in _setting(record).items()
        if any(other.get(name) != value for other in siblings)
    }
    for name, value in record.overrides.items():  # those that all its siblings share too
        if name.startswith("model.") and name.removeprefix("model.") not in shown:
            shown[name] = value
    if any(other.data.fingerprint != record.data.fingerprint for other in same_data):
        shown["data"] = record.data.fingerprint[:8]
        shown |= {k: v for k, v in record.overrides.items() if k.startswith("dataset.")}
    if any(other.data.split_seed != record.data.split_seed for other in same_data):
        shown["split_seed"] = str(record.data.split_seed)
    return " ".join(f"{k}={v}" for k, v in (shown or record.overrides).items()) or "preset"


def comparison_table(results_dir: Path) -> tuple[Table, list[str]]:
    """The table, and a notice for each damaged record."""
    records, notices = require_records(results_dir)
    groups = group_by(
        records,
        lambda run: (run.dataset, run.model, run.variant, run.budget, *_setting(run).items()),
    ).values()
    firsts = [runs[0] for runs in groups]
    rows: list[list[Cell]] = []
    for runs in sorted(groups, key=lambda runs: (runs[0].dataset, -_validation_score(runs))):
        first = runs[0]
        seconds = [run.fit_seconds for run in runs if not run.resumed]  # others count only a part
        scores = [
            mean_of(run.metrics.val.balanced_accuracy for run in runs),
            mean_of(run.metrics.val.auc for run in runs),
            mean_of(map(accuracy, runs)),
            mean_of(run.metrics.test.auc if run.metrics.test else None for run in runs),
        ]
        rows.append(
            [
                dataset_label(first.dataset, first.data),
                first.model,
                first.variant,
                first.budget,
                ",".join(map(str, sorted(run.seed for run in runs))),
                *scores,
                number(statistics.fmean(seconds) if seconds else None, digits=1),
                _differences(first, firsts),
            ]
        )
    caption = "Balanced accuracy and AUC: mean ± standard deviation over seeds."
    table = Table("compare", "Settings", caption, [*HEADER, *SCORES, "Settings"], rows)
    return table.without_unused_columns(), notices
