"""The report on a user's file, whose rows may have labels or not."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from nsdt.errors import InputError
from nsdt.explain.html.page import Page, build_page
from nsdt.files.names import MissingColumnError
from nsdt.files.options import ReadOptions
from nsdt.files.scoring import Chunk
from nsdt.rules.model import RuleModel
from nsdt.workflow.scoring import FileWarnings, read_chunks, read_labelled


def page_for_file(
    rules: RuleModel, path: Path, options: ReadOptions, row: int | None, id_name: str | None = None
) -> Page:
    """Rows without a label stay in, so that `row` counts as it does in `nsdt explain`."""
    chunks = _chunks_with_id(rules, path, options, id_name)
    X, kept = pd.concat([c.X for c in chunks]), pd.concat([c.kept for c in chunks])
    ids = kept.iloc[:, 0] if kept.shape[1] else None
    try:
        table = read_labelled(rules, path, options)
    except InputError as error:  # all but the target has been read already
        y = exposure = None
        notices = FileWarnings(rules, chunks).messages()
        is_absent = (
            isinstance(error, MissingColumnError) and error.name == rules.target and not error.near
        )
        if not is_absent:
            notices.append(f"the report has no scores: {error}")
    else:
        y, exposure = (
            None if part is None else pd.Series(part, table.X.index, float).reindex(X.index).values
            for part in (table.actual.amounts, table.actual.exposure)
        )
        if rules.labels:
            y = pd.Series(y).map(dict(enumerate(rules.labels)))
        notices = table.warnings(rules)
    return build_page(
        rules, X, y, exposure=exposure, row=row, source=path.name, notices=notices, ids=ids
    )


def _chunks_with_id(
    rules: RuleModel, path: Path, options: ReadOptions, id_name: str | None
) -> list[Chunk]:
    """Keep the named column, or else the one that the fit took for an id, if the file has it."""
    if id_name is not None:
        return list(read_chunks(rules, path, options, [id_name]))
    if isinstance(noted := rules.notes.get("ids"), list) and noted:  # notes are free-form
        with suppress(MissingColumnError):
            return list(read_chunks(rules, path, options, [str(noted[0])]))
    return list(read_chunks(rules, path, options))
