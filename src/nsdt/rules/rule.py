"""One weighted rule."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from nsdt.rules.conditions import BinTable, Condition, LevelTable
from nsdt.rules.text import quoted
from nsdt.tabular.columns import Column

IDLE_TRUTH = 0.98  # conditions that are never less true than this share one printed line


@dataclass(frozen=True)
class Rule:
    """It adds `weight` times the product of its conditions' truths to the log-odds.

    The other fields describe the training rows, and play no part in prediction.
    """

    weight: float
    conditions: tuple[Condition, ...]
    support: float = 0.0  # the share of rows where every condition's truth is above 0.5
    positive_rate: float | None = None  # among those rows, if there are any
    importance: float = 0.0  # the standard deviation of the rule's contribution
    mean_output: float = 0.0  # the mean product of truths

    def __post_init__(self) -> None:
        if not self.conditions or not abs(self.weight) < 1e12:
            raise ValueError("a rule needs a condition, and a weight between -1e12 and 1e12")

    def crisp(self) -> Self:
        return replace(self, conditions=tuple(c.crisp() for c in self.conditions))

    def __str__(self) -> str:
        rate = "" if self.positive_rate is None else f", {self.positive_rate:.1%} of them positive"
        active, idle = part_conditions(self)
        parts = [_bracketed(condition) for condition in active]
        parts += [f"{idle_text(idle)}  [truth above {IDLE_TRUTH}]"] if idle else []
        first, *others = parts
        lines = [f"{self.weight:+7.2f}  {first}", *(f"    and  {other}" for other in others)]
        return "\n".join([*lines, f"         (covers {self.support:.1%} of rows{rate})"])


def part_conditions(rule: Rule) -> tuple[list[Condition], list[Condition]]:
    """Return the conditions that matter, and those that hold whatever the value."""
    parts: tuple[list[Condition], list[Condition]] = [], []
    for c in rule.conditions:
        parts[isinstance(c, BinTable | LevelTable) and bool(c.table.min() > IDLE_TRUTH)].append(c)
    return parts


def idle_text(idle: list[Condition]) -> str:
    return ", ".join(dict.fromkeys(quoted(c.column.name) for c in idle)) + ": always"


def _bracketed(condition: Condition) -> str:
    """Keep a curve that is true over several ranges apart from the rule's own "and"."""
    if condition.kind == "bins" and " or " in condition.reading:
        return f"({condition.reading})  [{condition.softness}]"
    return str(condition)


def used_columns(rules: Iterable[Rule]) -> dict[str, Column]:
    """Return the columns that the rules test, by name, in the order of their first use."""
    return {c.column.name: c.column for rule in rules for c in rule.conditions}
