"""One weighted rule."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field

from nsdt.limits import MAX_WEIGHT
from nsdt.rules.conditions import BinTable, Condition, LevelTable
from nsdt.rules.text import quoted, spread_text
from nsdt.table.columns import Column, Floats

# A float if the model has one output, and otherwise a tuple of them.
if TYPE_CHECKING:  # so that a program for one output need not narrow the type at each use
    PerOutput = Any
else:
    PerOutput = float | tuple[float, ...]

IDLE_TRUTH = 0.98  # conditions that are never less true than this share one printed line


@dataclass(frozen=True)
class Rule:
    """It adds `weight` times its conditions' truths, joined by the model's t-norm, to the score.

    With three or more classes, `weight` has one entry per class.
    The other fields describe the training rows, and play no part in prediction.
    """

    weight: PerOutput
    conditions: tuple[Annotated[Condition, Field(discriminator="kind")], ...]
    support: float = 0.0  # the share of rows where every condition's truth is above 0.5
    positive_rate: float | None = None  # of two classes, among those rows, if there are any
    importance: float = 0.0  # the standard deviation of the rule's contribution
    mean_output: float = 0.0  # the mean product of truths
    mean_target: PerOutput | None = None  # among those rows: the amount, or each class's share

    def __post_init__(self) -> None:
        if not self.conditions or not (np.abs(self.weights) < MAX_WEIGHT).all():
            raise ValueError(f"a rule needs a condition, and a weight within ±{MAX_WEIGHT:g}")

    @property
    def weights(self) -> Floats:
        """The weight of each output, as an array."""
        return np.atleast_1d(np.asarray(self.weight, dtype=np.float64))

    def crisp(self) -> Self:
        return replace(self, conditions=tuple(c.crisp() for c in self.conditions))

    def __str__(self) -> str:
        rate = "" if self.positive_rate is None else f", {self.positive_rate:.1%} of them positive"
        weights = (f"{w:+.2f}" if round(w, 2) == w else f"{w:+.6g}" for w in self.weights.tolist())
        return self.text(" ".join(weights), rate)

    def text(self, weight: str, outcome: str) -> str:
        """Print the conditions, after the text of the weight and above that of the outcome."""
        active, idle = part_conditions(self)
        parts = [_bracketed(condition) for condition in active]
        parts += [idle_text(idle)] if idle else []
        first, *others = parts
        lines = (
            [f"{weight:>7}  {first}"] if len(weight) <= 7 else [f"  {weight}", f"     if  {first}"]
        )
        lines += [f"    and  {other}" for other in others]
        return "\n".join([*lines, f"         (covers {self.support:.1%} of rows{outcome})"])


def per_output(values: Floats) -> PerOutput:
    """Return an array of one value per output as a rule or a model stores it."""
    return tuple(values.tolist()) if values.size > 1 else float(values.item())


def weight_matrix(intercept: PerOutput, rules: Iterable[Rule]) -> Floats:
    """Return the intercept above the rules' weights, as (1 + n_rules, n_outputs)."""
    return np.array([np.atleast_1d(intercept), *(rule.weights for rule in rules)], dtype=float)


def part_conditions(rule: Rule) -> tuple[list[Condition], list[Condition]]:
    """Return the conditions that matter, and those that nearly hold whatever the value."""
    parts: tuple[list[Condition], list[Condition]] = [], []
    for c in rule.conditions:
        parts[isinstance(c, BinTable | LevelTable) and bool(c.table.min() > IDLE_TRUTH)].append(c)
    return parts


def idle_text(idle: list[Condition]) -> str:
    names = ", ".join(dict.fromkeys(quoted(c.column.name) for c in idle))
    truths = [truth for c in idle if isinstance(c, BinTable | LevelTable) for truth in c.table]
    return f"{names}: {spread_text(truths)}"


def _bracketed(condition: Condition) -> str:
    """Keep a curve that is true over several ranges apart from the rule's own "and"."""
    if condition.kind == "bins" and " or " in condition.reading:
        return f"({condition.reading})  [{condition.softness}]"
    return str(condition)


def used_columns(rules: Iterable[Rule]) -> dict[str, Column]:
    """Return the columns that the rules test, by name, in the order of their first use."""
    return {c.column.name: c.column for rule in rules for c in rule.conditions}
