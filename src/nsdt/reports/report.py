"""From a folder of records to its tables/ and REPORT.md."""

from dataclasses import dataclass, field
from pathlib import Path

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.reports.formats import FORMATS
from nsdt.reports.leaderboard import document as leaderboard
from nsdt.reports.leaderboard.board import is_leaderboard_run, load_board
from nsdt.reports.paper.document import all_tables, report_markdown
from nsdt.reports.paper.figures import write_figures
from nsdt.reports.paper.results import load_results
from nsdt.reports.paper.rules import SIMPLIFIED, read_rule_sets
from nsdt.reports.paper.selection import is_preset
from nsdt.reports.runs import mixed_source_notices, require_records
from nsdt.reports.table import Table


@dataclass(frozen=True)
class Report:
    """What `write_report` wrote.

    Attributes
    ----------
    path : Path
        The Markdown report.
    tables : dict of str to Table
        Each table by the stem of its files, such as ``"table2"`` or ``"claims"``.
    left_out : list of str
        The runs and files that no table uses, and why.
    mixed_source : list of str
        The cells that average runs made by different source code.
    """

    path: Path
    tables: dict[str, Table]
    left_out: list[str]
    mixed_source: list[str] = field(default_factory=list)


def _published_dir(results_dir: Path, given: Path | None) -> Path | None:
    if given is not None and not (given / "runs").is_dir():
        raise InputError(f"{str(given)!r} has no runs/; give a folder of results to --published")
    folder = given or results_dir.resolve().parent / "published"
    return folder if folder.is_dir() and folder.resolve() != results_dir.resolve() else None


def write_report(
    results_dir: Path, *, published_dir: Path | None = None, budget: str | None = None
) -> Report:
    """Write the paper's tables as Markdown, LaTeX and CSV, the figures, and REPORT.md.

    The files depend only on the records, so the same records give the same bytes. A folder with
    runs of `protocol=leaderboard` and none for the paper's tables gets the leaderboard instead.

    Parameters
    ----------
    results_dir : Path
        A folder with records in ``runs/``. The tables and figures go to ``tables/`` in it.
    published_dir : Path, optional
        Results to show beside these, where the data and the split are the same. By default, the
        folder ``published`` next to `results_dir`.
    budget : str, optional
        The budget whose runs fill the tables. By default, the one with the most runs.

    Returns
    -------
    Report

    Examples
    --------
    In a clone of the repository, render the published runs of one model:

    >>> import shutil, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = shutil.copytree("results/published/runs/credit/dtree", f"{folder}/runs")
    ...     report = write_report(Path(folder))
    >>> report.tables["table2"].header
    ['Dataset', 'Source', 'DTree']
    """
    records, damaged = require_records(results_dir)
    if is_leaderboard(records):
        return _write_leaderboard(results_dir, records, damaged, budget)
    published_dir = _published_dir(results_dir, published_dir)
    results = load_results(results_dir, records, published_dir, budget)
    full, full_notices = read_rule_sets(results, results_dir, "default")
    simplified, simplified_notices = read_rule_sets(results, results_dir, SIMPLIFIED)
    tables = all_tables(results, full, simplified)
    _write_tables(tables, results_dir)
    pictures = write_figures(results, full, results_dir / "tables")

    report = Report(
        path=results_dir / "REPORT.md",
        tables={table.name: table for table in tables},
        left_out=damaged + results.left_out + full_notices + simplified_notices,
        mixed_source=mixed_source_notices(results.cells.values()),
    )
    notices = {"Left out": report.left_out, "Mixed source code": report.mixed_source}
    write_text(report.path, report_markdown(results, [*tables, *pictures], notices))
    return report


def is_leaderboard(records: list[Record]) -> bool:
    return any(map(is_leaderboard_run, records)) and not any(map(is_preset, records))


def _write_leaderboard(
    results_dir: Path, records: list[Record], damaged: list[str], budget: str | None
) -> Report:
    board, left_out = load_board(results_dir, records, budget)
    sections = leaderboard.write_sections(board, results_dir / "tables")
    tables = [item for items in sections.values() for item in items if isinstance(item, Table)]
    _write_tables(tables, results_dir)
    report = Report(
        path=results_dir / "REPORT.md",
        tables={table.name: table for table in tables},
        left_out=damaged + left_out,
        mixed_source=mixed_source_notices(runs for row in board.rows for runs in row.runs.values()),
    )
    notices = {"Left out": report.left_out, "Mixed source code": report.mixed_source}
    write_text(report.path, leaderboard.report_markdown(board, sections, notices))
    return report


def _write_tables(tables: list[Table], results_dir: Path) -> None:
    for table in tables:
        for suffix, render in FORMATS.items():
            write_text(results_dir / "tables" / f"{table.name}{suffix}", render(table))
