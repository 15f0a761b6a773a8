"""What a reader must know to read printed rules."""

from collections.abc import Sequence

from nsdt.rules.ramps import Exact
from nsdt.rules.rule import Rule
from nsdt.rules.text import quoted
from nsdt.tabular.columns import Column

_TABLES = (
    "Conditions are soft. In brackets: the truth from the lowest to the highest bin and the\n"
    "values where it lies between 0.25 and 0.75, or the least sure levels of a set."
)
_RAMPS = (
    "A rule's truth is the product of its conditions'. 'above a…b' rises from 0 at a to 1\n"
    "at b, and 'below a…b' falls from 1 to 0. A missing value has the truth in brackets, if any."
)


def legend(rules: Sequence[Rule]) -> list[str]:
    conditions = [condition for rule in rules for condition in rule.conditions]
    exact = [c for c in conditions if isinstance(c, Exact)]
    silent = [c for c in exact if c.kind != "missing" and not c.softness]
    stand_ins = {c.column.name: _usual(c.column) for c in silent}
    pairs = "; ".join(f"{quoted(name)} = {value}" for name, value in stand_ins.items())
    lines = [_TABLES] * (len(exact) < len(conditions)) + [_RAMPS] * bool(exact)
    return [*lines, f"Otherwise it counts as: {pairs}"] if pairs else lines


def _usual(column: Column) -> str:
    if column.type == "numeric":
        return column.format(column.usual)
    return "other" if column.usual is None else quoted(column.usual)
