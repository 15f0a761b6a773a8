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
    "A rule's truth is the product of the truths of its conditions. 'age above 40…60' is 0 at 40,\n"
    "0.5 at 50 and 1 at 60; 'below' is the reverse. A missing value has the truth in brackets."
)


def legend(rules: Sequence[Rule]) -> list[str]:
    """Return the paragraphs that these rules need, with the values that replace missing ones."""
    conditions = [condition for rule in rules for condition in rule.conditions]
    exact = [c for c in conditions if isinstance(c, Exact)]
    lines = []
    if len(exact) < len(conditions):
        lines.append(_TABLES)
    if exact:
        lines.append(_RAMPS)
    imputed = {
        c.column.name: c.column for c in exact if c.kind in ("ramp", "set") and not c.softness
    }
    if imputed:
        pairs = "; ".join(f"{quoted(name)} = {_usual(column)}" for name, column in imputed.items())
        lines.append(f"Otherwise it counts as: {pairs}")
    coded = {c.column.name: c.column for c in exact if c.kind == "ramp" and c.column.special}
    if coded:
        listed = (f"{quoted(n)} = {', '.join(map(c.format, c.special))}" for n, c in coded.items())
        lines.append(f"'above' and 'below' are 0 for these special values: {'; '.join(listed)}")
    return lines


def _usual(column: Column) -> str:
    if column.type == "numeric":
        return column.format(column.usual)
    return "other" if column.usual is None else quoted(column.usual)
