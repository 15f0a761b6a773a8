"""Copy a sweep's records to results/published, and render them: make publish."""

import argparse
import shutil
import sys
from itertools import product
from pathlib import Path

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.records.store import rules_path
from nsdt.reports.paper.results import Grid, repeat_number, select
from nsdt.reports.paper.rules import SIMPLIFIED, shown_run
from nsdt.reports.paper.values import PAPER_DATASETS
from nsdt.reports.report import is_leaderboard
from nsdt.reports.runs import require_records
from scripts.publish_leaderboard import publish_leaderboard
from scripts.published_folder import read_old_and_new, replace_and_render


def publish(source: Path, published: Path) -> None:
    """Add the source's preset runs on the paper's datasets; each replaces the run of its cell."""
    old, new = read_old_and_new(source, published)
    new, notices = select(list(filter(_is_publishable, new)), "cpu")
    if not new:
        raise InputError(f"{source} has no preset run on the folds of the paper's datasets")
    grid = Grid(select(old + new)[0])
    if lost := sorted(set(map(_cell, old)) - set(map(_cell, grid.records))):
        raise InputError(
            f"other data or settings would leave {len(lost)} published runs, such as {lost[0]}, "
            f"without a successor; run those too, or delete them from {published}"
        )

    model_files = _copy_model_files(grid, new, source, published)
    replace_and_render(published, old, grid.records, notices, model_files)


def _is_publishable(run: Record) -> bool:
    # Census has a given test set, and so no folds.
    return run.dataset in PAPER_DATASETS and (run.fold is not None or run.dataset == "census")


def _copy_model_files(grid: Grid, new: list[Record], source: Path, published: Path) -> set[Path]:
    """Model files are large, so publish only those that Tables 6, 7 and 9 read."""
    targets = set()
    for cell in product(grid.datasets, grid.node_models, ("default", SIMPLIFIED)):
        if run := shown_run(grid, *cell):
            target = rules_path(published, run)
            targets.add(target)
            if run in new:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(rules_path(source, run), target)
    return targets


def _cell(run: Record) -> str:
    return f"{run.dataset} {run.model} {run.variant} {repeat_number(run)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    source, published = parser.parse_args().source, Path("results/published")
    try:
        if is_leaderboard(require_records(source)[0]):
            publish_leaderboard(source, published / "leaderboard")
        else:
            publish(source, published)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
