"""Copy a leaderboard's records to results/published/leaderboard, and render them."""

from pathlib import Path

from omegaconf import OmegaConf

from nsdt.errors import InputError
from nsdt.records.record import Record, read_failures
from nsdt.reports.leaderboard.board import load_board
from nsdt.reports.runs import split_of
from scripts.published_folder import read_old_and_new, replace_and_render

SUITE = Path(__file__).parents[1] / "configs/experiment/leaderboard.yaml"


def publish_leaderboard(source: Path, published: Path) -> None:
    """Replace the published leaderboard with the source's runs on the packaged suite."""
    old, new = read_old_and_new(source, published)
    tables = OmegaConf.load(SUITE).hydra.sweeper.params.dataset.replace(",", " ").split()
    new = [run for run in new if run.dataset in tables]
    if not new:
        raise InputError(f"{source} has no run on the tables of {SUITE.name}")
    # A published run stays unless the source has run its model on its table.
    rerun = {(run.dataset, run.model) for run in new}
    staying = [run for run in old if (run.dataset, run.model) not in rerun]
    _check_same_rows(staying, new)
    if any(failure.dataset in tables for failure in read_failures(source)):
        raise InputError(f"a fit failed, and would be missing; see {source / 'logs/failed'}")
    board, left_out = load_board(source, staying + new, "cpu")
    if lost := sorted(set(map(_cell, old)) - set(map(_cell, board.records))):
        raise InputError(
            f"{len(lost)} published runs, such as {lost[0]}, would be left without a successor; "
            f"run those too, or delete them from {published}"
        )

    # The report reads no model file, and together they are twenty times the records' size.
    replace_and_render(published, old, board.records, left_out)


def _check_same_rows(staying: list[Record], new: list[Record]) -> None:
    newest = {(run.dataset, run.seed): (split_of(run), run.fold) for run in new}
    for run in staying:
        if newest.get((run.dataset, run.seed)) not in (None, (split_of(run), run.fold)):
            raise InputError(
                f"your runs on {run.dataset} used other data or folds than the published ones, "
                "so the models cannot be ranked together; run every model"
            )


def _cell(run: Record) -> str:
    return f"{run.dataset} {run.model} {run.variant} {run.seed}"
