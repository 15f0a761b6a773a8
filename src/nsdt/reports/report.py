"""From a folder of records to its tables/ and REPORT.md."""

from pathlib import Path

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.reports.document import Report
from nsdt.reports.leaderboard.document import write_leaderboard
from nsdt.reports.paper.document import write_paper_report
from nsdt.reports.paper.results import Results, is_preset, select
from nsdt.reports.runs import is_leaderboard_run, read_folder, require_records, split_of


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
    if published_dir is not None and not (published_dir / "runs").is_dir():
        raise InputError(f"{str(published_dir)!r} has no runs/; give --published a results folder")
    chosen, left_out = select(records, budget)
    if not chosen:
        raise InputError(
            f"no run in {str(results_dir)!r} can fill the tables, which take only runs with the "
            "preset settings, where seed k tests fold k (fold=seed); use `nsdt compare`"
        )
    published: list[Record] = []
    published_dir = published_dir or results_dir.resolve().parent / "published"
    if published_dir.is_dir() and published_dir.resolve() != results_dir.resolve():
        theirs, problems = read_folder(published_dir)
        left_out += [f"published {problem}" for problem in problems]
        our_splits = set(map(split_of, chosen))
        published, _ = select([run for run in theirs if split_of(run) in our_splits])
    return write_paper_report(results_dir, Results(chosen, published), damaged + left_out)


def is_leaderboard(records: list[Record]) -> bool:
    return any(map(is_leaderboard_run, records)) and not any(map(is_preset, records))
