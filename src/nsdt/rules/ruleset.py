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
from nsdt.objectives import Logistic, Objective
from nsdt.rules import model_file, printing, updates
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.digest import digest
from nsdt.rules.editing import writing
from nsdt.rules.reference import ScoreBins
from nsdt.rules.refit import Refitting
from nsdt.rules.rule import PerOutput, Rule, weight_matrix
from nsdt.rules.scoring import Scorer
from nsdt.tabular.cell_format import DecimalMark
from nsdt.tabular.columns import Column, Floats
from nsdt.tabular.frames import matching_frame
from nsdt.wording import count_of

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False)
class RuleSet:
    """A fitted rule model. It predicts, explains, prints and exports without torch.

    A row's score is `intercept` plus each rule's weight times its truth. For two classes, it is
    the log-odds of ``labels[1]``. More classes have a score each, and share their rules. For an
    amount, the score is the prediction, or its log under the Poisson and gamma losses. Get a
    `RuleSet` from a fitted estimator's ``rules_``, or from `RuleSet.load`.

    Every method that takes `X` takes a pandas, Polars or Arrow table, a dict or an array. A table
    is matched by column name, and needs only the columns that the rules use. An array needs all
    the training columns, in order.

    Attributes
    ----------
    columns : tuple
        The training columns, each with its bins or levels and the way it reads its cells.
    target : str
        The name of what is predicted.
    labels : tuple
        The classes; of two, the positive one is second. It is empty for an amount.
    intercept : float, or tuple with one per class if there are more than two
        The score of a row for which no rule is true.
    objective : Objective
        Its ``name`` is "logistic", "softmax", "squared_error", "poisson" or "gamma".
    exposure : str or None
        If the model was fitted with exposure, its name. Predictions are then per unit of it.
    rules : tuple
        The most important first. Each has `weight`, `conditions`, `support`, `importance`, and
        `positive_rate` or `mean_target`, which are measured on at most 20,000 training rows.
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
    labels: tuple[model_file.Label, ...]
    intercept: PerOutput
    rules: tuple[Rule, ...]
    notes: dict[str, Any] = field(default_factory=dict)
    objective: Objective = field(default_factory=Logistic)
    target_missing_codes: tuple[str, ...] = ()
    refitting: Refitting = field(default_factory=Refitting)
    score_bins: tuple[ScoreBins, ...] = ()  # one for each output, or none if they are not known
    exposure: str | None = None
    target_decimal: DecimalMark | None = None  # of a file's amounts, exposure and row weights
    n_reference_rows: int | None = None  # on which the shares and statistics were measured

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score: for two classes, the log-odds of the positive one.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_classes) for more than two classes
        """
        frame = self._frame(X)
        if isinstance(self.intercept, tuple):
            return self._scorer.weighted_sums(frame, self._weights).T
        return self._scorer.logits(frame, self.intercept, out=np.empty(len(frame)))

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each label, in the order of `labels`.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        self._require_classes("predict_proba")
        return self.objective.predictions(self.decision_function(X).T)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest label, or its amount per unit of exposure.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        predictions = self.objective.predictions(self.decision_function(X).T)
        return np.array(self.labels)[predictions.argmax(axis=1)] if self.labels else predictions

    def contributions(self, X: Any) -> pd.DataFrame:
        """Return what each rule adds. A row's sum plus `intercept` is its score.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        DataFrame of shape (n_rows, n_rules)
            Its columns are the numbers of the rules, from 1. With more than two classes they are
            pairs of a label and a rule, so ``contributions(X)[label]`` is that class's frame.
        """
        import pandas as pd

        frame = self._frame(X)
        values = np.empty((len(frame), len(self)), order="F")
        for rows, indices, block in self._scorer.contributions(frame):
            values[rows, indices] = block
        numbers = pd.RangeIndex(1, len(self) + 1, name="rule")
        terms = pd.DataFrame(values, index=frame.index, columns=numbers, copy=False)
        if not isinstance(self.intercept, tuple):
            return terms
        per_class = [terms * weights for weights in self._weights[1:].T]
        return pd.concat(per_class, axis=1, keys=self.labels, names=["label", "rule"])

    def reasons(self, X: Any, n: int = 4, toward: Any = None) -> pd.DataFrame:
        """Return the columns that move each row's score most, as ``nsdt predict --reasons`` does.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        n : int
            The most reasons for a row.
        toward : label, or "higher" or "lower" for an amount, optional
            List only what pushes this way. A row with fewer such reasons has missing cells.

        Returns
        -------
        DataFrame
            ``reason_1``, ``reason_1_effect`` and so on. With `toward`, each also has the row's
            ``_value`` and a ``_code`` that depends only on the column's name.
        """
        from nsdt.explain.toward import reasons

        return reasons(self, X, n, toward)

    def evaluate(
        self,
        X: Any,
        y: Any,
        *,
        by: Any = None,
        threshold: float = 0.5,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> pd.DataFrame:
        """Return the scores of ``nsdt evaluate``: a row for all rows, then one for each group.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        by : str or array-like of shape (n_rows,), optional
            A column of `X`, or each row's group. Numbers and dates are cut into ranges.
        threshold : float
            The probability above which the positive one of two classes is predicted.
        sample_weight, exposure : array-like of shape (n_rows,), optional
        """
        from nsdt.explain.validation import evaluate

        return evaluate(self, X, y, by, threshold, sample_weight, exposure)

    def gains(
        self, X: Any, y: Any, *, sample_weight: Any = None, exposure: Any = None
    ) -> pd.DataFrame:
        """Return the gains table: tenths of the rows, highest prediction first.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
        sample_weight, exposure : array-like of shape (n_rows,), optional
        """
        from nsdt.explain.validation import gains

        return gains(self, X, y, sample_weight, exposure)

    def drift(self, X: Any) -> pd.DataFrame:
        """Return the population stability index of the score and each column, against training.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        """
        from nsdt.explain.drift import drift_table

        return drift_table(self, [X])

    def review(self, X: Any = None) -> list[str]:
        """Return warnings of effects that reverse, rules that cancel and thresholds on few rows.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns), optional
            The training rows. Without them, only reversals can be found.
        """
        from nsdt.explain.review import review

        return review(self, None if X is None else self._frame(X))

    def plot(self, column: str, X: Any = None, *, ax: Axes | None = None) -> Axes:
        """Draw a column's effect on the score over its distribution, and return the axes.

        Parameters
        ----------
        column : str
        X : table of shape (n_rows, n_columns), optional
            The rows to average over. Without them, the stored training distribution is used.
        ax : matplotlib.axes.Axes, optional
        """
        from nsdt.explain.plot import plot

        return plot(self, column, X, ax)

    def report(
        self,
        X: Any,
        y: Any = None,
        path: str | os.PathLike[str] = "report.html",
        *,
        row: int | None = None,
        exposure: Any = None,
    ) -> None:
        """Write the offline HTML page of ``nsdt report``.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,), optional
            Without it, the page has no scores for these rows.
        path : path that ends in .html
        row : int, optional
            The row to explain, counted from 1. By default it has the highest prediction.
        exposure : array-like of shape (n_rows,), optional
        """
        from nsdt.explain.page.from_table import write_report

        write_report(self, X, y, path, row, exposure)

    @property
    def digest(self) -> str:
        """A SHA-256 of all that bears on a score. Every export and report carries it."""
        return digest(self)

    def crisp(self) -> Self:
        """Return these rules read as true/false: a condition holds if its truth is above 0.5."""
        return replace(self, rules=tuple(rule.crisp() for rule in self.rules))

    def agreement(self, X: Any) -> float:
        """Return the share of rows where the rules, read as true/false, predict as the model."""
        self._require_classes("agreement")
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

        outcome = "positive_rate" if len(self.labels) == 2 else "mean_target"
        rows = [
            {
                "rule": number,
                "weight": rule.weight,
                "importance": rule.importance,
                "support": rule.support,
                outcome: getattr(rule, outcome),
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
        return printing.describe(self, max_rules)

    def to_text(self) -> str:
        """Return ramp rules as text to edit, which `refit` reads back."""
        return writing.to_text(self)

    def refit(
        self,
        X: Any,
        y: Any,
        *,
        drop: Collection[int] = (),
        rules: str | None = None,
        keep_weights: bool = False,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Return these rules with their weights fitted again. No threshold is moved.

        The class weights and monotonic constraints of the first fit still hold. The new weights
        fit `y`, even if the old ones followed a teacher. They are rounded as they print, and a rule
        whose weight becomes 0 is dropped.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
            It must have all the labels, if the model has any.
        drop : collection of int
            Rules to leave out, by their printed numbers, which start at 1.
        rules : str, optional
            Text from `to_text`, edited or not, whose rules take the place of these.
        keep_weights : bool
            Keep the weights as they are, and only measure coverage and rates again.
        sample_weight : array-like of shape (n_rows,), optional
            If the first fit had weights, leaving these out gives a warning.
        exposure : array-like of shape (n_rows,), optional
            Needed if the first fit had it.

        Returns
        -------
        RuleSet
        """
        return updates.refitted(
            self,
            X,
            y,
            drop=drop,
            text=rules,
            keep_weights=keep_weights,
            sample_weight=sample_weight,
            exposure=exposure,
        )

    def simplify(
        self,
        X: Any,
        y: Any,
        max_total_conditions: int,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
    ) -> Self:
        """Return a model with fewer conditions, selected and weighted on these training rows.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,)
            It must have all the labels, if the model has any.
        max_total_conditions : int
            The most conditions in all the rules together.
        sample_weight : array-like of shape (n_rows,), optional
            If the first fit had weights, leaving these out gives a warning.
        exposure : array-like of shape (n_rows,), optional
            Needed if the first fit had it.

        Returns
        -------
        RuleSet
        """
        return updates.simplified(self, X, y, max_total_conditions, sample_weight, exposure)

    def to_sql(self, table: str, *, keep: Sequence[str] = (), dialect: str | None = None) -> str:
        """Return one SELECT that scores a table.

        Parameters
        ----------
        table : str
            The table or view, or ``schema.table``.
        keep : sequence of str
            Columns to carry through, such as an id.
        dialect : {"sqlite", "duckdb", "postgres", "spark"}, optional
            Without it, the query runs in SQLite and DuckDB.

        Returns
        -------
        str
            Its result has the kept columns, ``prediction``, and ``p_<label>`` for each label.
        """
        from nsdt.export.sql.query import select

        return select(self, table, keep, dialect)

    def to_onnx(self, path: str | os.PathLike[str]) -> list[str]:
        """Write an ONNX graph with one input for each used column. It needs ``nsdt[onnx]``.

        Its last output is the probabilities, or the predicted amount.

        Returns
        -------
        list of str
            What each input must hold. The file's description says the same.
        """
        from nsdt.export.onnx.model import write

        return write(self, path)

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

    def _repr_html_(self) -> str:
        from nsdt.explain.page.notebook import table_html

        return table_html(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without caches

    @cached_property
    def _scorer(self) -> Scorer:
        has_many_outputs = isinstance(self.intercept, tuple)
        return Scorer.of_truths(self.rules) if has_many_outputs else Scorer(self.rules)

    @cached_property
    def _weights(self) -> Floats:
        return weight_matrix(self.intercept, self.rules)

    def _require_classes(self, method: str) -> None:
        if not self.labels:
            raise InputError(
                f"{method} needs classes, and {self.target!r} is an amount; use predict"
            )

    def _frame(self, X: Any) -> pd.DataFrame:
        names = [column.name for column in self.columns]
        return matching_frame(X, names, needed=self._scorer.columns)
