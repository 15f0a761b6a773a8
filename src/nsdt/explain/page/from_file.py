"""The report on a user's file, whose rows may have labels or not."""

from pathlib import Path

import pandas as pd

from nsdt.errors import InputError
from nsdt.explain.inputs import FileWarnings, read_chunks, read_labelled
from nsdt.explain.page.content import Page, build_page
from nsdt.io.options import ReadOptions
from nsdt.rules.ruleset import RuleSet


def page_for_file(rules: RuleSet, path: Path, options: ReadOptions, row: int | None) -> Page:
    """Rows without a label stay in, so that `row` counts as it does in `nsdt explain`."""
    chunks = list(read_chunks(rules, path, options))
    X = pd.concat([chunk.X for chunk in chunks])
    try:
        table = read_labelled(rules, path, options)
    except InputError as error:  # all but the target has been read already
        y = exposure = None
        notices = [*FileWarnings(rules, chunks).messages(), f"the report has no scores: {error}"]
    else:
        y, exposure = (
            None if part is None else pd.Series(part, table.X.index, float).reindex(X.index).values
            for part in (table.actual.y, table.actual.exposure)
        )
        notices = table.warnings(rules)
    return build_page(rules, X, y, exposure=exposure, row=row, source=path.name, notices=notices)
