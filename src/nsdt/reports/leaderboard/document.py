"""The order of the leaderboard's report, and its description of the runs."""

from pathlib import Path

from nsdt.errors import count_of
from nsdt.records.record import Record
from nsdt.reports.document import Block, Report, write_document
from nsdt.reports.leaderboard import ranks
from nsdt.reports.leaderboard.board import BOOSTED, Board, load_boards
from nsdt.reports.leaderboard.which_model import which_model
from nsdt.reports.runs import mixed_source_notices


def _overall_ranks(board: Board) -> list[Block]:
    diagram = ranks.diagram(board)
    blocks: list[Block] = [ranks.ranks_table(board), diagram]
    if diagram.draw is None:
        n_tables = ranks.min_tables_to_test(max(len(board.entries), 3))
        blocks.append(f"Testing these ranks would take {n_tables} tables and three models.\n")
    return blocks


def _by_task(board: Board) -> list[Block]:
    blocks: list[Block] = []
    for task, part in board.by_task.items():
        if not board.only_task:  # otherwise these are the overall ranks
            blocks += [ranks.ranks_table(part), ranks.diagram(part)]
        blocks.append(ranks.scores_table(part, task))
    return blocks


def _describe_runs(boards: list[Board]) -> str:
    rows, budget = [row for board in boards for row in board.rows], boards[0].budget
    n_folds = sorted({len(runs) for row in rows for runs in row.runs.values()})
    lines = [
        f"Every model has its defaults, untuned, at the {budget} budget. "
        f"Folds of each table: {' or '.join(map(str, n_folds))}."
    ]
    if budget != "paper":
        lines.append(
            "The networks, EBM and APLR have reduced settings at this budget; "
            "`docs/paper/baselines.md` lists them."
        )
    if caps := [row.data.n_train for row in rows if row.data.n_train == row.data.max_train_rows]:
        lines.append(
            f"The training rows of {count_of(len(caps), 'table')} are cut to {max(caps):,}."
        )
    if n_copies := sum(row.is_local_copy for row in rows):
        lines.append(
            f"Local copies stand in for {n_copies} of OpenML's tables, and may differ from them in "
            "rows, columns and levels, and so in folds."
        )
    favoured = {entry for board in boards for entry in board.entries if board.is_favoured(entry)}
    if favoured - {BOOSTED}:
        lines.append("† Ramp rules were designed on the design tables, which favours them there.")
    if BOOSTED in favoured:
        lines.append(
            "† The boosted start of G-NSDT was chosen on the validation rows of the design "
            "tables, which favours it there."
        )
    if any(board.is_unseen for board in boards):
        lines.append("No model was designed on the unseen tables, so they are ranked apart.")
    return "".join(f"- {line}\n" for line in lines)


def write_leaderboard(
    folder: Path, records: list[Record], damaged: list[str], budget: str | None
) -> Report:
    boards, left_out = load_boards(folder, records, budget)
    failures = ranks.failures_table(boards)
    sections: dict[str, list[Block]] = {
        "Which model?": which_model(boards),
        "Ranks": [block for board in boards for block in _overall_ranks(board)],
        "Verdicts": [table for table in map(ranks.claims_table, boards) if table.rows],
        "Failures": [failures] if failures.rows else [],
        **{f"{board.title}, by task": _by_task(board) for board in boards},
        "The runs": [_describe_runs(boards)],
    }
    groups = (f"{count_of(len(board.entries), 'model')} on {board.extent}" for board in boards)
    head = (
        f"# Leaderboard\n\nRendered by `nsdt tables` from {sum(len(b.records) for b in boards):,} "
        f"of the records in `runs/`: {', and '.join(groups)}. "
        "[The runs](#the-runs) and their limits are described after the results.\n"
    )
    cells = (runs for board in boards for row in board.rows for runs in row.runs.values())
    return write_document(folder, head, sections, damaged + left_out, mixed_source_notices(cells))
