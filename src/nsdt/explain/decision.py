"""One row's score, rule by rule and condition by condition."""

from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from nsdt.rules.conditions import Condition
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import idle_text, part_conditions, used_columns
from nsdt.rules.text import quoted
from nsdt.table.cells import cell_text
from nsdt.table.columns import Column

N_LIKELIEST = 4


@dataclass(frozen=True)
class Check:
    reading: str
    value: str
    truth: float


@dataclass(frozen=True)
class Step:
    number: int  # the rule's position in the model, from 1
    weight: float  # for the explained output
    checks: tuple[Check, ...]

    @property
    def truth(self) -> float:
        return prod(check.truth for check in self.checks)

    @property
    def contribution(self) -> float:
        return self.weight * self.truth


def steps(rules: RuleModel, row: pd.DataFrame, output: int) -> list[Step]:
    """Return a step per rule for a frame of one row, the largest contribution first."""
    columns = used_columns(rules)
    values = {name: column.read(row[name]) for name, column in columns.items()}
    texts = {name: value_text(column, row[name]) for name, column in columns.items()}

    def check(condition: Condition) -> Check:
        name = condition.column.name
        return Check(condition.reading, texts[name], float(condition.truth(values[name])[0]))

    found = []
    for number, rule in enumerate(rules, start=1):
        active, idle = part_conditions(rule)
        folded = [Check(idle_text(idle), "", prod(check(c).truth for c in idle))] if idle else []
        found.append(Step(number, float(rule.weights[output]), (*map(check, active), *folded)))
    return sorted(found, key=lambda step: -abs(step.contribution))


def likeliest(rules: RuleModel, row: pd.DataFrame) -> list[tuple[str, float]]:
    """Of many classes, return the likeliest for a frame of one row, with their probabilities."""
    probabilities = rules.predict_proba(row)[0]
    order = np.argsort(-rules.decision_function(row)[0], kind="stable")[:N_LIKELIEST]
    return [(quoted(str(rules.labels[k])), float(probabilities[k])) for k in order]


def value_text(column: Column, cell: pd.Series) -> str:
    """Print a series of one cell as the model reads it."""
    (value,) = column.read(cell)
    if column.type == "numeric":
        return "missing" if np.isnan(value) else column.format(value)
    if value == len(column.levels):
        return f"{quoted(cell_text(cell.iloc[0]))} (other)"
    return quoted(column.levels[value]) if value < len(column.levels) else "missing"
