"""The report on a table in memory."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nsdt.atomic import write_text
from nsdt.explain.html.content import build_page, check_suffix, render
from nsdt.explain.scores import labelled_rows
from nsdt.rules.model import RuleModel


def write_report(
    rules: RuleModel, X: Any, y: Any, path: str | os.PathLike[str], row: int | None, exposure: Any
) -> None:
    """An index that has a name, or that is not row numbers, gives the explained row its id."""
    check_suffix(Path(path))
    frame = rules.frame(X)
    outcomes = sizes = None
    if y is not None:
        actual, is_known = labelled_rows(rules, frame, y, None, exposure)
        outcomes = np.full(len(frame), np.nan)
        outcomes[is_known] = actual.amounts
        sizes = None
        if actual.exposure is not None:
            sizes = np.ones(len(frame))
            sizes[is_known] = actual.exposure
    index, ids = frame.index.to_flat_index(), None
    if index.name is not None or not index.equals(pd.RangeIndex(len(frame))):
        ids = pd.Series(index, name=index.name or "index")
    page = build_page(rules, frame, outcomes, exposure=sizes, row=row, ids=ids)
    write_text(Path(path), render(page))
