"""A fitted rule model as plain data, with its scoring."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from nsdt.errors import InputError
from nsdt.rules.conditions import BinTable, Condition, LevelTable
from nsdt.rules.rule import PerOutput, Rule, used_columns, weight_matrix
from nsdt.rules.scoring import Scorer, TNorm
from nsdt.table.cells import DecimalMark
from nsdt.table.columns import Column, Floats, Reading
from nsdt.table.frames import matching_frame
from nsdt.table.objectives import Logistic, Objective
from nsdt.table.rows import Rows
from nsdt.table.target import Label, Target

N_SCORE_BINS = 10
SHARE_DECIMALS = 6


@dataclass(frozen=True)
class ScoreBins:
    """The distribution of one output's training scores. A score on an edge is in the lower bin."""

    edges: tuple[float, ...]
    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.shares) != len(self.edges) + 1:
            raise ValueError("the scores need one more share than edges")

    @classmethod
    def of(cls, scores: Floats, weight: Floats | None = None) -> Self:
        """Cut the scores at their deciles. Equal scores stay in one bin."""
        levels = np.arange(1, N_SCORE_BINS) / N_SCORE_BINS
        deciles = np.unique(np.quantile(scores, levels, method="inverted_cdf", weights=weight))
        # The margin keeps a common score in its bin when the last digits of its sum change.
        edges = deciles + 1e-12 * np.abs(scores).max()
        return cls(
            tuple(edges.tolist()), shares(edges.searchsorted(scores), len(edges) + 1, weight)
        )


def shares(codes: NDArray[Any], n_codes: int, weight: Floats | None) -> tuple[float, ...]:
    """Return the weighted share of the rows that has each code."""
    totals = np.bincount(codes, weight, minlength=n_codes)
    return tuple((totals / totals.sum()).round(SHARE_DECIMALS).tolist())


@dataclass(frozen=True)
class RowStatistics:
    """The training rows in one row of the card, or under one joint rule."""

    share: float
    n_rows: float  # the sum of their sample weights
    exposure: float | None = None
    actual: tuple[float, ...] = ()  # one mean per output; empty if there are too few rows
    expected: tuple[float, ...] = ()  # the mean prediction, likewise
    lower: tuple[tuple[float, ...], ...] = ()  # the effect's interval: (2 ends, n_outputs) or empty
    upper: tuple[tuple[float, ...], ...] = ()

    def with_bounds(self, lower: Floats, upper: Floats) -> Self:
        low, high = (tuple(map(tuple, bound.tolist())) for bound in (lower, upper))
        return replace(self, lower=low, upper=high)


@dataclass(frozen=True)
class CardStatistics:
    """The statistics of `nsdt.rules.card.Card`, in the order of its rows. Empty if not known."""

    columns: dict[str, tuple[RowStatistics, ...]] = field(default_factory=dict)
    joint: tuple[RowStatistics, ...] = ()
    interval_level: float | None = None  # such as 0.9


class Refitting(BaseModel):
    """What a model keeps of its fit, so that new weights are found the same way."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    l2: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    l2_per_row: float = Field(default=0.0, ge=0, allow_inf_nan=False)  # added to l2
    class_weights: tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...] = ()  # or equal
    monotonic: dict[str, Literal[-1, 1]] = {}
    no_interaction: tuple[str, ...] = ()  # columns that share no rule with another
    has_teacher: bool = False  # the fit followed a teacher's predictions; a refit follows y


@dataclass(frozen=True, repr=False)
class RuleModel:
    """The fields of a model file, and scoring. `nsdt.RuleSet` documents the fields.

    Methods that take `X` also take a `Reading` from `read`, so that a table is read only once.
    """

    columns: tuple[Column, ...]
    target: str
    labels: tuple[Label, ...]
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
    sample_weight: str | None = None
    tnorm: TNorm = "product"  # joins the truths of a rule's conditions
    card_statistics: CardStatistics = field(default_factory=CardStatistics)

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score: for two classes, the log-odds of the positive one.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_classes) for more than two classes
        """
        reading = self.read(X)
        if isinstance(self.intercept, tuple):
            return self._scorer.weighted_sums(reading, self._weights).T
        return self._scorer.logits(reading, self.intercept, out=np.empty(len(reading)))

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
        return self.predictions(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest label, or its amount per unit of exposure.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.response.decode(self.predictions(X))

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
        reading = self.read(X)
        values = np.empty((len(reading), len(self)), order="F")
        for rows, indices, block in self._scorer.contributions(reading):
            values[rows, indices] = block
        numbers = pd.RangeIndex(1, len(self) + 1, name="rule")
        terms = pd.DataFrame(values, index=reading.index, columns=numbers, copy=False)
        if not isinstance(self.intercept, tuple):
            return terms
        per_class = [terms * weights for weights in self._weights[1:].T]
        return pd.concat(per_class, axis=1, keys=self.labels, names=["label", "rule"])

    def unseen(self, X: Any) -> pd.Series:
        """Name, for each row, the columns that rules use and whose value the model never saw.

        Such a value is an unreadable cell, a new or very rare level, or a blank in a column that
        had none in training. It is the ``unseen`` column of ``nsdt predict`` and of the SQL.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)

        Returns
        -------
        Series of str
            The names in the order of `columns`, joined by "; ". It is missing if there are none.
        """
        reading = self.read(X)
        names = np.full(len(reading), "", dtype=object)
        for column in self.columns:
            if column.name in self._scorer.columns:
                is_unseen = column.is_unseen(reading.values[column.name])
                names[is_unseen | reading.unreadable.get(column.name, False)] += f"; {column.name}"
        return pd.Series(names, reading.index, "str", "unseen").str[2:].replace("", None)

    @property
    def digest(self) -> str:
        """A SHA-256 of all that decides a score or a reason. Every export and report carries it."""
        return _digest(self)

    def crisp(self) -> Self:
        """Return these rules read as true/false: a condition holds if its truth is above 0.5."""
        rules = tuple(rule.crisp() for rule in self.rules)
        return replace(self, rules=rules, card_statistics=CardStatistics())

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

    @cached_property
    def response(self) -> Target:
        """The target, with its labels and objective."""
        weights = self.refitting.class_weights
        return Target(
            self.target, self.objective, self.labels, weights, self.exposure, self.sample_weight
        )

    def frame(self, X: Any) -> pd.DataFrame:
        """Return X under the model's names. It must have the columns that the rules use."""
        names = [column.name for column in self.columns]
        return matching_frame(X, names, needed=self._scorer.columns)

    def read(self, X: Any) -> Reading:
        """Read the cells of the columns that the rules use."""
        return X if isinstance(X, Reading) else self._scorer.read(self.frame(X))

    def rows(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Rows:
        """Return labelled rows. Weights and exposure default to the columns that the fit had."""
        return Rows.like(self.frame(X), self.response, y, sample_weight, exposure)

    def predictions(self, X: Any) -> Floats:
        """Return (n_rows, n_classes) probabilities, or (n_rows,) amounts."""
        return self.objective.predictions(self.decision_function(X).T)

    def require_product(self, what: str) -> None:
        """Raise an error unless rules are products. `what` is such as "the report" or "SQL"."""
        if self.tnorm != "product":
            raise InputError(
                f"this model joins a rule's conditions by the {self.tnorm} t-norm, and {what} can "
                "be computed only for their product; fit it with tnorm='product'"
            )

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """Return the model with these columns in place of those of the same names."""
        by_name = {column.name: column for column in (*self.columns, *columns)}

        def linked(rule: Rule) -> Rule:
            conditions: Sequence[Any] = rule.conditions
            relinked = (replace(c, column=by_name[c.column.name]) for c in conditions)
            return replace(rule, conditions=tuple(relinked))

        return replace(self, columns=tuple(by_name.values()), rules=tuple(map(linked, self.rules)))

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without caches

    @cached_property
    def _scorer(self) -> Scorer:
        build = Scorer.of_truths if isinstance(self.intercept, tuple) else Scorer
        return build(self.rules, self.tnorm)

    @cached_property
    def _weights(self) -> Floats:
        return weight_matrix(self.intercept, self.rules)

    def _require_classes(self, method: str) -> None:
        if not self.labels:
            raise InputError(
                f"{method} needs classes, and {self.target!r} is an amount; use predict"
            )


Model = TypeVar("Model", bound=RuleModel)


def _digest(model: RuleModel) -> str:
    """Hash the rules and the training distribution that reasons compare with, in any order."""
    used = used_columns(model)
    columns = sorted(to_json(_column(column)) for column in model.columns if column.name in used)
    rules = sorted(
        to_json(
            [
                _numbers(rule.weight),
                _numbers(rule.mean_output),
                sorted(to_json(_condition(c)) for c in rule.conditions),
            ]
        )
        for rule in model
    )
    contents = [model.objective.name, model.labels, _numbers(model.intercept), columns, rules]
    contents += [] if model.tnorm == "product" else [model.tnorm]
    return hashlib.sha256(to_json(contents)).hexdigest()


def _column(column: Column) -> list[Any]:
    cells, shares = column.cell_format, _numbers(column.shares)
    reading = asdict(cells) | {"missing_codes": sorted(cells.missing_codes)}
    if column.type == "numeric":
        bounds = _numbers([column.low, *column.edges, column.high])
        return [column.name, reading, shares, bounds, column.is_date, _numbers(column.special)]
    return [column.name, reading, shares, column.levels, sorted(column.not_missing)]


def _condition(condition: Condition) -> list[Any]:
    parts: list[Any] = [condition.column.name]
    for part in fields(condition):
        value = getattr(condition, part.name)
        if part.name == "levels":
            parts.append(sorted(value))
        elif part.name not in ("column", "node"):
            parts.append(value if isinstance(value, str) else _numbers(value))
    return parts


def _numbers(values: Any) -> list[str]:
    """Write 1 and 1.0 alike, and 0.0 and -0.0, with every bit."""
    return [(float(value) + 0.0).hex() for value in np.atleast_1d(values)]
