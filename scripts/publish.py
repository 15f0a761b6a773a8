"""Copy the records of the presets or the leaderboard to results/published, and render them.

The leaderboard and the presets at the paper budget each have a folder of their own there.
"""

import argparse
import shutil
import sys
from collections.abc import Callable, Collection
from itertools import product
from pathlib import Path

from omegaconf import OmegaConf

from nsdt.errors import InputError
from nsdt.records.record import Record, read_failures
from nsdt.records.store import record_path, rules_path, write_record
from nsdt.reports.leaderboard.board import load_boards
from nsdt.reports.paper.results import Results, repeat_number, select
from nsdt.reports.paper.rules import SIMPLIFIED
from nsdt.reports.paper.values import PAPER_DATASETS
from nsdt.reports.report import is_leaderboard, write_report
from nsdt.reports.runs import (
    LEADERBOARD,
    cell_of,
    choose_budget,
    read_folder,
    require_records,
    split_of,
)

CONFIGS = Path(__file__).parents[1] / "configs"
SUITES = ("leaderboard", "unseen")


def publish(source: Path, published: Path) -> None:
    """Publish to the folder for the source's kind of runs, and for the budget of most of them."""
    if source.resolve().is_relative_to(published.resolve()):
        raise InputError(f"to render the published runs again, run `nsdt tables {source}`")
    records, _ = require_records(source)
    if is_leaderboard(records):
        publish_leaderboard(source, published / "leaderboard")
    elif choose_budget(records, None) == "paper":
        publish_presets(source, published / "paper_budget", "paper")
    else:
        publish_presets(source, published, "cpu")


def publish_presets(source: Path, published: Path, budget: str) -> None:
    """Add the source's preset runs on the paper's datasets; each replaces the run of its cell."""
    old, new = _read_old_and_new(source, published)
    new, notices = select(list(filter(_is_publishable, new)), budget)
    if not new:
        raise InputError(f"{source} has no preset run on the folds of the paper's datasets")
    valid = _without_outdated(old, new, lambda run: run.superseded)
    grid = Results(select(valid + new)[0])
    _check_successors(valid, grid.records, published)

    model_files = _copy_model_files(grid, new, source, published)
    _replace_and_render(published, old, grid.records, notices, model_files)


def _is_publishable(run: Record) -> bool:
    has_folds = run.fold is not None or run.dataset == "census"  # Census has a given test set
    return run.dataset in PAPER_DATASETS and has_folds and not run.superseded


def _without_outdated(
    old: list[Record], new: list[Record], is_outdated: Callable[[Record], bool]
) -> list[Record]:
    """Outdated runs need no successor, but stay until their model has run again."""
    models = {run.model for run in new}
    return [run for run in old if not (run.model in models and is_outdated(run))]


def _check_successors(old: list[Record], records: list[Record], published: Path) -> None:
    if lost := sorted(set(map(_cell, old)) - set(map(_cell, records))):
        raise InputError(
            f"{len(lost)} published runs, such as {lost[0]}, would be left without a successor; "
            f"run those too, or delete them from {published}"
        )


def _copy_model_files(grid: Results, new: list[Record], source: Path, published: Path) -> set[Path]:
    """Model files are large, so publish only those that Tables 6, 7 and 9 read."""
    targets = set()
    for cell in product(grid.datasets, grid.node_models, ("default", SIMPLIFIED)):
        for run in grid.runs(*cell)[:1]:
            target = rules_path(published, run)
            targets.add(target)
            if run in new:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(rules_path(source, run), target)
    return targets


def _cell(run: Record) -> str:
    return f"{run.dataset} {run.model} {run.variant} {repeat_number(run)}"


def publish_leaderboard(source: Path, published: Path) -> None:
    """Replace the published leaderboard with the source's runs on the packaged suites."""
    old, new = _read_old_and_new(source, published)
    grids = (OmegaConf.load(CONFIGS / f"experiment/{name}.yaml").hydra.sweeper for name in SUITES)
    tables = {name.strip() for grid in grids for name in grid.params.dataset.split(",")}
    further = OmegaConf.load(CONFIGS / "experiment/leaderboard.yaml").protocol.further_entries

    def is_outdated(run: Record) -> bool:
        variants = [f"{LEADERBOARD}_{name}" for name in further.get(run.model, ())]
        return run.superseded or run.variant not in (LEADERBOARD, *variants)

    new = [run for run in new if run.dataset in tables and not is_outdated(run)]
    if not new:
        raise InputError(f"{source} has no current run of experiment={','.join(SUITES)}")
    valid = _without_outdated(old, new, is_outdated)
    # A published run stays unless the source has run its entry on its table.
    rerun = set(map(cell_of, new))
    staying = [run for run in valid if cell_of(run) not in rerun]
    _check_same_rows(staying, new)
    if any(failure.dataset in tables for failure in read_failures(source)):
        raise InputError(f"a fit failed, and would be missing; see {source / 'logs/failed'}")
    boards, left_out = load_boards(source, staying + new, "cpu")
    records = [run for board in boards for run in board.records]
    _check_successors(valid, records, published)

    # The report reads no model file, and together they are twenty times the records' size.
    _replace_and_render(published, old, records, left_out)


def _check_same_rows(staying: list[Record], new: list[Record]) -> None:
    newest = {(run.dataset, run.seed): (split_of(run), run.fold) for run in new}
    for run in staying:
        if newest.get((run.dataset, run.seed)) not in (None, (split_of(run), run.fold)):
            raise InputError(
                f"your runs on {run.dataset} used other data or folds than the published ones, "
                "so the models cannot be ranked together; run every model"
            )


def _read_old_and_new(source: Path, published: Path) -> tuple[list[Record], list[Record]]:
    """Return the published records and the source's. A damaged one in either is an error."""
    old, old_problems = read_folder(published)
    new, problems = require_records(source)
    if damaged := old_problems + problems:
        raise InputError(damaged[0])
    return old, new


def _replace_and_render(
    published: Path,
    old: list[Record],
    records: list[Record],
    notices: list[str],
    model_files: Collection[Path] = (),
) -> None:
    """Write `records`, delete the old runs' other files except `model_files`, and render."""
    kept = set(model_files)
    for record in records:
        if record.rules:  # a copy of this folder must not train again for want of a model file
            has_file = rules_path(published, record) in model_files
            facts = record.rules.model_copy(update={"file_required": has_file})
            record = record.model_copy(update={"rules": facts})
        kept.add(write_record(published, record))
    for record in old:
        for path in {record_path(published, record), rules_path(published, record)} - kept:
            path.unlink(missing_ok=True)
    if gone := sorted(set(map(_cell, old)) - set(map(_cell, records))):
        print(f"Removed as outdated: {len(gone)} runs, such as {gone[0]}")
    for notice in notices:
        print(f"Left out: {notice}")
    shutil.rmtree(published / "tables", ignore_errors=True)  # the new report may have fewer
    print(write_report(published).path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    try:
        publish(parser.parse_args().source, Path("results/published"))
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
