"""The public `RuleSet`: a `RuleModel` with methods to explain, edit and export it."""

import os
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from nsdt.errors import count_of
from nsdt.explain.drift import drift_table
from nsdt.explain.html.page import table_html, write_report
from nsdt.explain.plot import plot
from nsdt.explain.reasons import reasons
from nsdt.explain.review import review
from nsdt.explain.scores import evaluate, gains
from nsdt.export import onnx, sql
from nsdt.export.workbook import write_card
from nsdt.fitting.refit import refitted
from nsdt.fitting.simplify import simplified
from nsdt.rules import model_file, printing
from nsdt.rules.editing import to_text
from nsdt.rules.model import RuleModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RuleSet(RuleModel):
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
    sample_weight : str or None
        If the model was fitted with row weights, their name. Methods that take labelled rows look
        for this column, and for `exposure`, in `X`.
    tnorm : {"product", "minimum", "lukasiewicz"}
        How a rule's truth follows from those of its conditions. Reasons, plots, the review, the
        report, exports and `simplify` need the product.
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
            By default the columns of `X` that the fit had. Give 1 for equal weights.
        """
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
            By default the columns of `X` that the fit had. Give 1 for equal weights.
        """
        return gains(self, X, y, sample_weight, exposure)

    def drift(self, X: Any, *, sample_weight: Any = None) -> pd.DataFrame:
        """Return the population stability index of the score and each column, against training.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        sample_weight : array-like of shape (n_rows,), optional
            By default the column of `X` that weighted the fit. Give 1 for equal weights.
        """
        return drift_table(self, [X], sample_weight)

    def review(self, X: Any = None, *, sample_weight: Any = None) -> list[str]:
        """Return warnings of effects that reverse, rules that cancel and thresholds on few rows.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns), optional
            The training rows. Without them, only reversals can be found.
        sample_weight : array-like of shape (n_rows,), optional
            By default the column of `X` that weighted the fit. Give 1 for equal weights.
        """
        return review(self, X, sample_weight)

    def plot(
        self, column: str, X: Any = None, *, ax: "Axes | None" = None, sample_weight: Any = None
    ) -> "Axes":
        """Draw a column's effect on the score over its distribution, and return the axes.

        Parameters
        ----------
        column : str
        X : table of shape (n_rows, n_columns), optional
            The rows to average over. Without them, the stored training distribution is used, and
            the effect of a column that shares a rule with others is an estimate.
        ax : matplotlib.axes.Axes, optional
        sample_weight : array-like of shape (n_rows,), optional
            By default the column of `X` that weighted the fit. Give 1 for equal weights.
        """
        return plot(self, column, X, ax, sample_weight)

    def report(
        self,
        X: Any,
        y: Any = None,
        path: str | os.PathLike[str] = "report.html",
        *,
        row: int | None = None,
        sample_weight: Any = None,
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
        sample_weight, exposure : array-like of shape (n_rows,), optional
            By default the columns of `X` that the fit had. Give 1 for equal weights.
        """
        write_report(self, X, y, path, row=row, sample_weight=sample_weight, exposure=exposure)

    def describe(
        self, max_rules: int | None = None, *, points: Sequence[float] | None = None
    ) -> str:
        """Return the model as text: ramp rules as a card with a table for each column.

        Parameters
        ----------
        max_rules : int, optional
            Show only the most important rules, with the whole tables that they are in.
        points : (score, odds, doubling), optional
            Scale a card of two classes to whole points. ``(600, 50, 20)`` gives 600 points at odds
            of 50 to 1 against the positive class, and 20 more to double those odds.
        """
        return printing.describe(self, max_rules, points)

    def to_excel(
        self, path: str | os.PathLike[str], *, points: Sequence[float] | None = None
    ) -> None:
        """Write the card of ramp rules as a workbook.

        Parameters
        ----------
        path : path that ends in .xlsx
        points : (score, odds, doubling), optional
            As in `describe`.
        """
        write_card(self, path, points)

    def to_text(self) -> str:
        """Return ramp rules as text to edit, which `refit` reads back."""
        return to_text(self)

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
            By default the column of `X` that weighted the fit. Give 1 for equal weights.
        exposure : array-like of shape (n_rows,), optional
            By default the column of `X` that the fit had as its exposure.

        Returns
        -------
        RuleSet
        """
        return refitted(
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
            By default the column of `X` that weighted the fit. Give 1 for equal weights.
        exposure : array-like of shape (n_rows,), optional
            By default the column of `X` that the fit had as its exposure.

        Returns
        -------
        RuleSet
        """
        return simplified(self, X, y, max_total_conditions, sample_weight, exposure)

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
            Its result has the kept columns, ``prediction``, ``p_<label>`` for each label, and
            ``unseen``, which is what `unseen` gives.
        """
        return sql.select(self, table, keep, dialect)

    def to_onnx(self, path: str | os.PathLike[str]) -> list[str]:
        """Write an ONNX graph with one input for each used column. It needs ``nsdt[onnx]``.

        Its last output is the probabilities, or the predicted amount.

        Returns
        -------
        list of str
            What each input must hold. The file's description says the same.
        """
        return onnx.write(self, path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a JSON file, which appears whole or not at all."""
        model_file.write(path, self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file of this or an earlier release. Reading one runs no code."""
        return cls(**model_file.read(path))

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        return f"<RuleSet of {count_of(len(self), 'rule')} for {self.target!r}>"

    def _repr_html_(self) -> str:
        return table_html(self)
