"""The leaderboard's tables and figures, and their order in REPORT.md."""

from pathlib import Path

from nsdt.errors import count_of
from nsdt.reports.leaderboard import figures, tables
from nsdt.reports.leaderboard.board import TASKS, Board
from nsdt.reports.pictures import Picture, plain_style, save_figure
from nsdt.reports.statistics.ranking import ALPHA, friedman_p_value
from nsdt.reports.table import Table
from nsdt.reports.writers import escape_markdown, to_markdown

# With ten models, Wilcoxon's smallest p-value on fewer tables does not survive Holm's correction.
MIN_TABLES_TO_TEST = 11

Section = list[Table | Picture | str]


def _diagram(board: Board, name: str, folder: Path) -> Picture | str:
    if len(board.rows) < MIN_TABLES_TO_TEST or len(board.entries) < 3:
        (folder / f"{name}.png").unlink(missing_ok=True)
        return (
            f"This group is too small to test, which takes {MIN_TABLES_TO_TEST} tables and three "
            "models."
        )
    save_figure(figures.critical_difference(board), folder / f"{name}.png")
    pairs = "; ".join(f"{one} and {other}" for one, other in figures.pairs_without_a_bar(board))
    exceptions = f"These share no bar, but do not differ either: {pairs}. " if pairs else ""
    return Picture(
        name,
        "Critical-difference diagram",
        f"Mean ranks with 95% intervals; ours are orange. Friedman's test gives p = "
        f"{friedman_p_value(board.scores):.2g}. A bar joins models of which no pair differs at the "
        f"{ALPHA:.0%} level, by Wilcoxon's signed-rank test with Holm's correction. "
        f"{exceptions}{tables.describe_runs(board)}",
    )


def _costs(board: Board, task: str, folder: Path) -> Picture:
    name = f"cost_{task}"
    save_figure(figures.score_against_cost(board, task), folder / f"{name}.png")
    return Picture(
        name,
        "Score against size and time",
        "The mean score and the median cost over the tables; ours are orange. A model that failed "
        f"on a table has no mean and no point. {tables.describe_runs(board)}",
    )


def write_sections(board: Board, folder: Path) -> dict[str, Section]:
    """Draw the figures into `folder`, and return the report's content by heading."""
    sections: dict[str, Section] = {}
    if (claims := tables.claims_table(board)).rows:
        sections["Verdicts"] = [claims]
    if (failures := tables.failures_table(board)).rows:
        sections["Failures"] = [failures]
    with plain_style():
        if len(board.tasks) > 1:
            ranks = tables.ranks_table(board, "ranks", "Mean ranks on all tables")
            sections["All tables"] = [ranks, _diagram(board, "diagram", folder)]
        for task in board.tasks:
            part, label = board.of_task(task), TASKS[task].label
            sections[label] = [
                tables.ranks_table(part, f"ranks_{task}", f"{label}: mean ranks"),
                _diagram(part, f"diagram_{task}", folder),
                _costs(part, task, folder),
                tables.scores_table(part, task),
            ]
    return sections


def _block(item: Table | Picture | str) -> str:
    if isinstance(item, Table):
        return to_markdown(item)
    return item.to_markdown() if isinstance(item, Picture) else f"{item}\n"


def report_markdown(
    board: Board, sections: dict[str, Section], notices: dict[str, list[str]]
) -> str:
    """`notices` holds lists of warnings by heading. They come first."""
    blocks = [
        "# Leaderboard\n",
        f"Rendered by `nsdt tables` from {len(board.records):,} of the records in `runs/`: "
        f"{count_of(len(board.entries), 'model')} on {count_of(len(board.rows), 'table')}.\n",
    ]
    for heading, lines in notices.items():
        if lines:
            blocks += [f"## {heading}\n", "".join(f"- {escape_markdown(x)}\n" for x in lines)]
    for heading, items in sections.items():
        blocks += [f"## {heading}\n", *map(_block, items)]
    return "\n".join(blocks)
