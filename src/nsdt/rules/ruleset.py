"""A fitted rule model, as plain data."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.rules import model_file, sql
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.rule import Rule
from nsdt.rules.scoring import Scorer
from nsdt.rules.text import quoted
from nsdt.tabular.columns import Column, Floats
from nsdt.tabular.frames import matching_frame

_SOFTNESS_LEGEND = (
    "Conditions are soft. In brackets: the truth from the lowest to the highest bin and the\n"
    "values where it lies between 0.25 and 0.75, or the least sure levels of a set."
)


@dataclass(frozen=True, repr=False)
class RuleSet:
    """The log-odds of `labels[1]` are `intercept` plus each rule's weight times its truth."""

    columns: tuple[Column, ...]
    target: str
    labels: tuple[model_file.Label, model_file.Label]
    intercept: float
    rules: tuple[Rule, ...]  # the most important first
    notes: dict[str, Any] = field(default_factory=dict)  # how the model was made

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second label."""
        frame = self._frame(X)
        logits = np.full(len(frame), float(self.intercept))
        for rows, places, outputs in self._scorer.outputs(frame):
            logits[rows] += outputs @ self._weights[places]
        return logits

    def predict_proba(self, X: Any) -> Floats:
        """Return one column of probabilities per label."""
        positive = 0.5 + 0.5 * np.tanh(self.decision_function(X) / 2)  # a sigmoid, overflow-free
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> NDArray[Any]:
        return np.array(self.labels)[self.predict_proba(X).argmax(axis=1)]

    def contributions(self, X: Any) -> pd.DataFrame:
        """Return a rows × rules frame. A row's sum plus `intercept` is its log-odds."""
        frame = self._frame(X)
        values = np.empty((len(frame), len(self)))
        for rows, places, outputs in self._scorer.outputs(frame):
            values[rows, places] = outputs * self._weights[places]
        numbers = pd.RangeIndex(1, len(self) + 1, name="rule")
        return pd.DataFrame(values, index=frame.index, columns=numbers, copy=False)

    def crisp(self) -> Self:
        """Return these rules read as true/false: a condition holds if its truth is above 0.5."""
        return replace(self, rules=tuple(rule.crisp() for rule in self.rules))

    def agreement(self, X: Any) -> float:
        """Return the share of rows where the rules, read as true/false, predict as the model."""
        return float(np.mean(self.crisp().predict(X) == self.predict(X)))

    def validity(self) -> dict[str, float | None]:
        """Return the paper's shares of valid numeric and categorical nodes; None without any."""
        tables = [c for r in self for c in r.conditions if isinstance(c, BinTable | LevelTable)]
        shares: dict[str, float | None] = {}
        for name in ("numeric", "categorical"):
            nodes = {table.node: table.valid for table in tables if table.column.type == name}
            shares[name] = sum(nodes.values()) / len(nodes) if nodes else None
        return shares

    def to_frame(self) -> pd.DataFrame:
        """Return one row per condition. Rules are numbered from 1, as they are printed."""
        rows = [
            {
                "rule": number,
                "weight": rule.weight,
                "importance": rule.importance,
                "support": rule.support,
                "positive_rate": rule.positive_rate,
                "feature": condition.column.name,
                "kind": condition.kind,
                "operator": condition.operator,
                "condition": condition.reading,
                "softness": condition.softness,
                "decoded": condition.decoded,
                "valid": condition.valid,
            }
            for number, rule in enumerate(self.rules, start=1)
            for condition in rule.conditions
        ]
        return pd.DataFrame(rows)

    def describe(self, max_rules: int | None = None) -> str:
        """Return the rules as text, the most important first."""
        shown = self.rules[:max_rules]
        outcome = f"{quoted(self.target)} = {quoted(str(self.labels[1]))}"
        lines = [f"Log-odds of {outcome}: {self.intercept:+.2f}, plus each weight times its truth."]
        lines += [_SOFTNESS_LEGEND, *(f"\n{rule}" for rule in shown)] if shown else []
        lines += [f"\n… and {len(self) - len(shown)} more rules"] if len(shown) < len(self) else []
        return "\n".join(lines)

    def to_sql(self, table: str, *, keep: Sequence[str] = ()) -> str:
        """Return a SELECT that scores `table`: the `keep` columns, prediction and p_<label>."""
        return sql.select(self, table, keep)

    def save(self, path: str | os.PathLike[str]) -> None:
        model_file.write(path, self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls(**model_file.read(path))

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<RuleSet of {len(self)} rules for {self.target!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without caches

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.rules)

    @cached_property
    def _weights(self) -> Floats:
        return np.array([rule.weight for rule in self.rules])

    def _frame(self, X: Any) -> pd.DataFrame:
        return matching_frame(X, [column.name for column in self.columns])
