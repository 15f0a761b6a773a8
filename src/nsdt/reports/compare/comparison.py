"""From a folder of records to the table that `nsdt compare` prints."""

from dataclasses import dataclass
from pathlib import Path

from nsdt.errors import InputError
from nsdt.records.record import Record, Scores
from nsdt.reports.compare.ranks import ranks_table
from nsdt.reports.compare.settings import group_settings, settings_table
from nsdt.reports.runs import mixed_source_notices, require_records
from nsdt.reports.table import Table


@dataclass(frozen=True)
class Comparison:
    table: Table
    left_out: list[str]  # damaged records, and models that could not be ranked
    mixed_source: list[str]  # settings whose runs were made by different source code


def _check_metric(metric: str, records: list[Record]) -> None:
    recorded = [
        name
        for name in Scores.model_fields
        if any(getattr(run.metrics.val, name) is not None for run in records)
    ]
    if metric not in recorded:
        raise InputError(f"no run has the metric {metric!r}; choose from {', '.join(recorded)}")


def _check_baseline(baseline: str, records: list[Record]) -> None:
    tested = sorted({run.model for run in records if run.metrics.test})
    if not tested:
        raise InputError("--baseline needs test scores, and these runs are all tuning trials")
    if baseline not in tested:
        raise InputError(
            f"no run of the model {baseline!r} has a test score; choose from {', '.join(tested)}"
        )


def compare_runs(
    results_dir: Path,
    *,
    baseline: str | None = None,
    metric: str | None = None,
    ranks: bool = False,
) -> Comparison:
    """The arguments are the options of `nsdt compare`."""
    records, left_out = require_records(results_dir)
    if metric is not None:
        _check_metric(metric, records)
    if baseline is not None:
        _check_baseline(baseline, records)
    if ranks:
        table, not_ranked = ranks_table(records, metric, baseline)
        left_out += not_ranked
    else:
        table = settings_table(records, metric, baseline)
    return Comparison(table, left_out, mixed_source_notices(group_settings(records)))
