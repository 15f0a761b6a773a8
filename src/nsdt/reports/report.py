"""From a folder of records to its tables/ and REPORT.md."""

from pathlib import Path

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.reports.document import Report
from nsdt.reports.leaderboard.document import write_leaderboard
from nsdt.reports.paper.document import write_paper_report
from nsdt.reports.paper.results import is_preset, load_results
from nsdt.reports.runs import is_leaderboard_run, require_records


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
        return write_leaderboard(results_dir, records, damaged, budget)
    results = load_results(results_dir, records, _published_dir(results_dir, published_dir), budget)
    return write_paper_report(results_dir, results, damaged)


def is_leaderboard(records: list[Record]) -> bool:
    return any(map(is_leaderboard_run, records)) and not any(map(is_preset, records))
