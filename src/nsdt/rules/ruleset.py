"""A fitted rule model, as plain data."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.rules import model_file
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.legend import legend
from nsdt.rules.refit import REFIT_NOTE, Refitting, refit
from nsdt.rules.rule import Rule, used_columns
from nsdt.rules.scoring import Scorer
from nsdt.rules.statistics import with_statistics
from nsdt.rules.text import quoted
from nsdt.tabular.columns import Column, Floats
from nsdt.tabular.frames import matching_frame

if TYPE_CHECKING:  # loading a model does not wait for pandas
    import pandas as pd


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
        return self._scorer.logits(frame, self.intercept, out=np.empty(len(frame)))

    def predict_proba(self, X: Any) -> Floats:
        """Return one column of probabilities per label."""
        frame = self._frame(X)
        probabilities = np.empty((len(frame), 2))
        first, second = probabilities.T
        # A sigmoid in place, so that no working memory grows with the rows.
        np.negative(self._scorer.logits(frame, self.intercept, out=second), out=second)
        with np.errstate(over="ignore"):
            np.exp(second, out=second)
        np.reciprocal(np.add(second, 1, out=second), out=second)
        np.subtract(1, second, out=first)
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        return np.array(self.labels)[self.predict_proba(X).argmax(axis=1)]

    def contributions(self, X: Any) -> pd.DataFrame:
        """Return a rows × rules frame. A row's sum plus `intercept` is its log-odds."""
        import pandas as pd

        frame = self._frame(X)
        values = np.empty((len(frame), len(self)), order="F")
        for rows, places, terms in self._scorer.contributions(frame):
            values[rows, places] = terms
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
        import pandas as pd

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
        rest = "plus each weight times its truth" if self.rules else "as the model has no rules"
        lines = [f"Log-odds of {outcome}: {self.intercept:+.2f}, {rest}."]
        lines += [*legend(shown), *(f"\n{rule}" for rule in shown)] if shown else []
        lines += [f"\n… and {len(self) - len(shown)} more rules"] if len(shown) < len(self) else []
        return "\n".join(lines)

    def refit(self, X: Any, y: Any, *, drop: Collection[int] = ()) -> Self:
        """Return these rules with weights fitted to X and y, less the rules numbered in `drop`.

        Conditions stay as they are, and the class weights and monotonicity of the first fit hold.
        """
        frame, labels = self._frame(X), np.asarray(y)
        if unknown := [number for number in drop if number not in range(1, len(self) + 1)]:
            known = f"they run from 1 to {len(self)}" if self.rules else "the model has none"
            raise InputError(f"there is no rule {unknown[0]!r}; {known}")
        if labels.shape != (len(frame),) or set(labels.tolist()) != set(self.labels):
            raise InputError(f"refitting needs a label per row, and both of {list(self.labels)}")
        try:
            how = Refitting.model_validate(self.notes.get(REFIT_NOTE, {}))
        except ValueError:
            raise InputError(f"the model's {REFIT_NOTE!r} note is damaged; fit it again") from None
        kept = [rule for number, rule in enumerate(self, start=1) if number not in drop]
        positive = labels == self.labels[1]
        weight = np.where(positive, how.class_ratio, 1.0)
        l2 = how.l2 + how.l2_per_row * len(frame)
        intercept, rules = refit(
            self.intercept, kept, frame, positive, weight, l2=l2, monotonic=how.monotonic
        )
        # Any held-out scores were those of the old weights.
        notes = {
            key: note for key, note in self.notes.items() if key not in ("scores", "test_file")
        }
        described = with_statistics(rules, frame, positive)
        return replace(self, intercept=intercept, rules=described, notes=notes)

    def to_sql(self, table: str, *, keep: Sequence[str] = ()) -> str:
        """Return a SELECT that scores `table`: the `keep` columns, prediction and p_<label>."""
        from nsdt.export.sql.query import select

        return select(self, table, keep)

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
    def _coded(self) -> list[tuple[Column, list[str]]]:
        from nsdt.rules.missing_codes import codes_of, noted_reading

        reading = noted_reading(self.notes)
        used = used_columns(self.rules)
        return [(column, codes) for column in used.values() if (codes := codes_of(column, reading))]

    def _frame(self, X: Any) -> pd.DataFrame:
        frame = matching_frame(X, [column.name for column in self.columns])
        if "reading" not in self.notes or not self._coded:
            return frame
        from nsdt.rules.missing_codes import without_codes

        return without_codes(frame, self._coded)
