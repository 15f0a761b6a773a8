"""The first and last steps of publishing, which the paper's results and the leaderboard share."""

from collections.abc import Collection
from pathlib import Path

from nsdt.errors import InputError
from nsdt.records.record import Record
from nsdt.records.store import record_path, rules_path, write_record
from nsdt.reports.report import write_report
from nsdt.reports.runs import read_folder, require_records


def read_old_and_new(source: Path, published: Path) -> tuple[list[Record], list[Record]]:
    """Return the published records and the source's. A damaged one in either is an error."""
    if source.resolve() == published.resolve():
        raise InputError(f"to render the published runs again, run `nsdt tables {published}`")
    old, old_problems = read_folder(published)
    new, problems = require_records(source)
    if damaged := old_problems + problems:
        raise InputError(damaged[0])
    return old, new


def replace_and_render(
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
    for notice in notices:
        print(f"Left out: {notice}")
    print(write_report(published).path)
