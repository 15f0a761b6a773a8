"""Rule outputs for many rows, in bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from nsdt.rules.rule import Rule
from nsdt.tabular.columns import Floats

CHUNK_ROWS = 16_384


def rule_outputs(rules: Sequence[Rule], frame: pd.DataFrame) -> Iterator[tuple[slice, Floats]]:
    """Yield a slice of rows and its (rules, rows) products of truths, chunk by chunk."""
    columns = {c.column.name: c.column for rule in rules for c in rule.conditions}
    for start in range(0, len(frame), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        chunk = frame.iloc[rows]
        values = {n: c.read(chunk[n]) for n, c in columns.items()}
        codes = {n: c.encode(values[n]).astype(np.intp) for n, c in columns.items()}
        outputs = np.ones((len(rules), len(chunk)))
        for output, rule in zip(outputs, rules, strict=True):
            for condition in rule.conditions:
                name = condition.column.name
                if condition.kind == "ramp":
                    output *= condition.truth(values[name])
                else:
                    output *= condition.table.take(codes[name])
        yield rows, outputs
