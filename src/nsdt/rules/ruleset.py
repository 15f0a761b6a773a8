"""A fitted rule model, as plain data."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from nsdt.rules import model_file, updates
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.legend import legend
from nsdt.rules.reference import ScoreBins, code_shares
from nsdt.rules.refit import Refitting
from nsdt.rules.rule import Rule
from nsdt.rules.scoring import Scorer
from nsdt.rules.statistics import with_statistics
from nsdt.rules.text import quoted
from nsdt.tabular.columns import Column, Floats
from nsdt.tabular.frames import matching_frame
from nsdt.wording import count_of

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd

Model = TypeVar("Model", bound="RuleSet")

_STALE_NOTES = ("scores", "test_file", "training_shares")  # after new weights on other rows


@dataclass(frozen=True, repr=False)
class RuleSet:
    """A fitted rule model. It predicts, explains, prints and exports without torch.

    The log-odds of ``labels[1]`` are `intercept` plus each rule's weight times its truth. Get one
    from a fitted classifier's ``rules_``, or from `RuleSet.load`.

    Every method that takes `X` takes a pandas, Polars or Arrow table, a dict or an array. A table
    is matched by column name, and needs only the columns that the rules use. An array needs all
    the training columns, in order.

    Attributes
    ----------
    columns : tuple
        The training columns, each with its bins or levels and the way it reads its cells.
    target : str
        The name of what is predicted.
    labels : tuple of length 2
        The negative label, then the positive one.
    intercept : float
        The log-odds of a row for which no rule is true.
    rules : tuple
        The most important first. Each has `weight`, `conditions`, `support`, `positive_rate` and
        `importance`. The last three are measured on at most 20,000 training rows.
    notes : dict
        How the model was made. Nothing here bears on a score or a reason.

    Examples
    --------
    >>> import pandas as pd
    >>> from nsdt import RampRulesClassifier
    >>> X = pd.DataFrame({"plan": ["basic", "plus"] * 100})
    >>> y = pd.Series(["left", "stayed"] * 100, name="churn")
    >>> rules = RampRulesClassifier(random_state=0).fit(X, y).rules_
    >>> rules
    <RuleSet of 1 rule for 'churn'>
    >>> rules.predict({"plan": "Basic"}).tolist()
    ['left']
    >>> rules.contributions(X).shape
    (200, 1)
    """

    columns: tuple[Column, ...]
    target: str
    labels: tuple[model_file.Label, model_file.Label]
    intercept: float
    rules: tuple[Rule, ...]
    notes: dict[str, Any] = field(default_factory=dict)
    objective: Literal["logistic"] = "logistic"
    target_missing_codes: tuple[str, ...] = ()
    refitting: Refitting = field(default_factory=Refitting)
    score_bins: tuple[ScoreBins, ...] = ()  # one for each output, or none if they are not known

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the positive label.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        frame = self._frame(X)
        return self._scorer.logits(frame, self.intercept, out=np.empty(len(frame)))

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each label, in the order of `labels`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, 2)
        """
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
        """Return each row's likelier label.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return np.array(self.labels)[self.predict_proba(X).argmax(axis=1)]

    def contributions(self, X: Any) -> pd.DataFrame:
        """Return what each rule adds. A row's sum plus `intercept` is its log-odds.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        DataFrame of shape (n_rows, n_rules)
            Its columns are the numbers of the rules, from 1.
        """
        import pandas as pd

        frame = self._frame(X)
        values = np.empty((len(frame), len(self)), order="F")
        for rows, indices, terms in self._scorer.contributions(frame):
            values[rows, indices] = terms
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
        """Return the rules as text, the most important first.

        Parameters
        ----------
        max_rules : int, optional
            Show only this many.
        """
        shown = self.rules[:max_rules]
        outcome = f"{quoted(self.target)} = {quoted(str(self.labels[1]))}"
        rest = "plus each weight times its truth" if self.rules else "as the model has no rules"
        lines = [f"Log-odds of {outcome}: {self.intercept:+.2f}, {rest}."]
        lines += [*legend(shown), *(f"\n{rule}" for rule in shown)]
        if len(shown) < len(self):
            lines.append(f"\n… and {count_of(len(self) - len(shown), 'more rule')}")
        return "\n".join(lines)

    def refit(
        self, X: Any, y: Any, *, drop: Collection[int] = (), sample_weight: Any = None
    ) -> Self:
        """Return these rules with their weights fitted again. The conditions stay as they are.

        The class weights and monotonic constraints of the first fit still hold. Weights are
        rounded to two decimals, and a rule whose weight becomes 0 is dropped.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
            It must have both labels.
        drop : collection of int
            Rules to leave out, by their printed numbers, which start at 1.
        sample_weight : array-like of shape (n_rows,), optional
            If the first fit had weights, leaving these out gives a warning.

        Returns
        -------
        RuleSet
        """
        kept = updates.without_rules(self.rules, drop)
        rows = self._labelled(X, y, sample_weight)
        return self._updated(*updates.refitted(self.intercept, kept, rows), rows)

    def simplify(
        self, X: Any, y: Any, max_total_conditions: int, *, sample_weight: Any = None
    ) -> Self:
        """Return a model with fewer conditions, selected and weighted on these training rows.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
            It must have both labels.
        max_total_conditions : int
            The most conditions in all the rules together.
        sample_weight : array-like of shape (n_rows,), optional
            If the first fit had weights, leaving these out gives a warning.

        Returns
        -------
        RuleSet
        """
        rows = self._labelled(X, y, sample_weight)
        smaller = updates.simplified(self.intercept, self.rules, rows, max_total_conditions)
        return self._updated(*smaller, rows)

    def to_sql(self, table: str, *, keep: Sequence[str] = ()) -> str:
        """Return one SELECT that scores a table in SQLite or DuckDB.

        Parameters
        ----------
        table : str
            The table or view, or ``schema.table``.
        keep : sequence of str
            Columns to carry through, such as an id.

        Returns
        -------
        str
            Its result has the kept columns, ``prediction``, and ``p_<label>`` for each label.
        """
        from nsdt.export.sql.query import select

        return select(self, table, keep)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a JSON file, which appears whole or not at all."""
        model_file.write(path, self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file of this or an earlier release. Reading one runs no code."""
        return cls(**model_file.read(path))

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<RuleSet of {count_of(len(self), 'rule')} for {self.target!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without caches

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.rules)

    def _frame(self, X: Any) -> pd.DataFrame:
        names = [column.name for column in self.columns]
        return matching_frame(X, names, needed=self._scorer.columns)

    def _labelled(self, X: Any, y: Any, sample_weight: Any) -> updates.Labelled:
        return updates.Labelled.check(self._frame(X), y, sample_weight, self.labels, self.refitting)

    def _updated(self, intercept: float, rules: Sequence[Rule], rows: updates.Labelled) -> Self:
        notes = {key: note for key, note in self.notes.items() if key not in _STALE_NOTES}
        updated = replace(
            self, intercept=intercept, rules=tuple(rules), notes=notes, refitting=rows.refitting
        )
        return described(updated, rows.frame, rows.is_positive)


def with_columns(model: Model, columns: Iterable[Column]) -> Model:
    """Return the model with these columns in place of those of the same names."""
    by_name = {column.name: column for column in (*model.columns, *columns)}

    def linked(rule: Rule) -> Rule:
        conditions: Sequence[Any] = rule.conditions
        relinked = (replace(c, column=by_name[c.column.name]) for c in conditions)
        return replace(rule, conditions=tuple(relinked))

    return replace(model, columns=tuple(by_name.values()), rules=tuple(map(linked, model.rules)))


def described(model: Model, frame: pd.DataFrame, is_positive: NDArray[Any]) -> Model:
    """Return the model with all that it keeps of its training rows measured on these."""
    columns = [replace(column, shares=code_shares(column, frame)) for column in model.columns]
    measured = replace(
        model,
        rules=with_statistics(model.rules, frame, is_positive),
        score_bins=(ScoreBins.of(model.decision_function(frame)),),
    )
    return with_columns(measured, columns)
