"""A short proof that two files, queries or reports hold the same model."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic_core import to_json

from nsdt.rules.conditions import Condition
from nsdt.rules.rule import used_columns
from nsdt.tabular.columns import Column

if TYPE_CHECKING:
    from nsdt.rules.ruleset import RuleSet


def digest(model: RuleSet) -> str:
    """Hash what bears on a score. Notes, statistics and the order of the rules do not."""
    columns = sorted(to_json(_column(column)) for column in used_columns(model).values())
    rules = sorted(
        to_json([_numbers(rule.weight), sorted(to_json(_condition(c)) for c in rule.conditions)])
        for rule in model
    )
    contents = [model.objective.name, model.labels, _numbers(model.intercept), columns, rules]
    return hashlib.sha256(to_json(contents)).hexdigest()


def _column(column: Column) -> list[Any]:
    cells = column.cell_format
    reading = asdict(cells) | {"missing_codes": sorted(cells.missing_codes)}
    if column.type == "numeric":
        return [column.name, reading, column.is_date, _numbers(column.special)]
    return [column.name, reading, column.levels, sorted(column.not_missing)]


def _condition(condition: Condition) -> list[Any]:
    parts: list[Any] = [condition.column.name]
    for field in fields(condition):
        value = getattr(condition, field.name)
        if field.name == "levels":
            parts.append(sorted(value))
        elif field.name not in ("column", "node"):
            parts.append(value if isinstance(value, str) else _numbers(value))
    return [*parts, _numbers(condition.column.edges)] if condition.kind == "bins" else parts


def _numbers(values: Any) -> list[str]:
    """Write 1 and 1.0 alike, and 0.0 and -0.0, with every bit."""
    return [(float(value) + 0.0).hex() for value in np.atleast_1d(values)]
