"""Copy a sweep's records to results/published, and render them: make publish."""

import argparse
import shutil
import sys
from pathlib import Path

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.records.store import record_path, rules_path, write_record
from nsdt.reports.paper.results import Grid
from nsdt.reports.paper.selection import select
from nsdt.reports.paper.values import PAPER_DATASETS
from nsdt.reports.report import write_report
from nsdt.reports.runs import read_folder, require_records


def publish(source: Path, published: Path) -> None:
    """Add the source's preset runs on the paper's datasets; each replaces the run of its cell."""
    if source.resolve() == published.resolve():
        raise InputError(f"to render the published runs again, run `nsdt tables {published}`")
    (old, old_problems), (new, problems) = read_folder(published), require_records(source)
    if damaged := old_problems + problems:
        raise InputError(damaged[0])
    new, notices = select([run for run in new if run.dataset in PAPER_DATASETS], "cpu")
    if not new:
        raise InputError(f"{source} has no preset run on the paper's datasets")
    grid = Grid(select(old + new)[0])
    if lost := sorted(set(map(_cell, old)) - set(map(_cell, grid.records))):
        raise InputError(
            f"other data or settings would leave {len(lost)} published runs, such as {lost[0]}, "
            f"without a successor; run those too, or delete them from {published}"
        )

    wanted = set()
    for dataset in grid.datasets:
        if runs := grid.runs(dataset, "gnsdt"):  # Tables 6, 7 and 9 read this one RuleSet
            shown = runs[min(runs)]
            wanted.add(target := rules_path(published, shown))
            if shown in new:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(rules_path(source, shown), target)
    wanted |= {write_record(published, record) for record in grid.records}
    for record in old:
        for path in {record_path(published, record), rules_path(published, record)} - wanted:
            path.unlink(missing_ok=True)
    print(*(f"Left out: {notice}" for notice in notices), write_report(published).path, sep="\n")


def _cell(run: Record) -> str:
    return f"{run.dataset} {run.model} {run.variant} seed={run.seed}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    try:
        publish(parser.parse_args().source, Path("results/published"))
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
