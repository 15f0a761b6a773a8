"""Why a row has its score: the part of each column and of each rule.

Of many classes, the score is that of the row's predicted class.
"""

import hashlib
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError, quote_all
from nsdt.explain.effects import mean_truths, outcome, truths_by_column
from nsdt.rules.conditions import Condition
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import idle_text, part_conditions, used_columns, weight_matrix
from nsdt.rules.scoring import CHUNK_ROWS
from nsdt.rules.text import quoted
from nsdt.table.cells import cell_text, name_key
from nsdt.table.columns import Column, Floats, Reading
from nsdt.table.levels import level_key

MIN_PUSH = 1e-9  # of the row's largest effect; anything less is rounding error
VALUE_DIGITS = 6  # significant ones, of a fraction in the explanation of one row


def reasons(
    model: RuleModel, X: Any, n_reasons: int, toward: Any, cells: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return `reason_1`, `reason_1_effect`, ...: each row's columns, the largest effect first.

    If X is a `Reading`, `cells` is its table, from which an unknown level is quoted.
    """
    if not isinstance(n_reasons, int | np.integer) or n_reasons < 1:
        raise InputError(f"n must be a whole number of 1 or more, and is {n_reasons!r}")
    if not isinstance(X, Reading):
        X = cells = model.frame(X)
    reading, direction = model.read(X), None if toward is None else _direction(model, toward)
    effects = feature_effects(model, reading, direction)
    names, pushes = effects.columns.to_numpy(), effects.to_numpy()
    order = np.argsort(-np.abs(pushes) if direction is None else -pushes, axis=1, kind="stable")
    columns, listed = used_columns(model), dict[str, Any]()
    for rank, indices in enumerate(order.T[:n_reasons], start=1):
        push = pushes[np.arange(len(pushes)), indices]
        reason: dict[str, Any] = {"": pd.array(names[indices], dtype="str"), "_effect": push}
        if direction is not None:
            is_push = push > MIN_PUSH * np.abs(pushes).max(axis=1)
            values, codes = np.full((2, len(reading)), None, dtype=object)
            for index in np.unique(indices[is_push]):
                rows, name = is_push & (indices == index), names[index]
                written = None if cells is None else cells[name][rows]
                values[rows] = _value_texts(columns[name], reading.values[name][rows], written)
                codes[rows] = reason_code(name)
            reason[""][~is_push] = None
            sign = direction[0] if len(direction) == 1 else 1  # one output keeps its own sign
            reason["_effect"] = np.where(is_push, sign * push, np.nan)
            reason |= {"_value": pd.array(values, "str"), "_code": pd.array(codes, "str")}
        listed |= {f"reason_{rank}{suffix}": part for suffix, part in reason.items()}
    return pd.DataFrame(listed, index=effects.index)


def reason_code(name: str) -> str:
    """Return a code that depends on the column's name alone, so every model gives the same."""
    return "R" + hashlib.sha256(name_key(name).encode()).hexdigest()[:6].upper()


def average_scores(model: RuleModel) -> Floats:
    """Return each output's mean score on the training rows."""
    intercept = weight_matrix(model.intercept, ())[0]
    return intercept + sum(rule.weights * rule.mean_output for rule in model)


def feature_effects(model: RuleModel, X: Any, direction: Floats | None = None) -> pd.DataFrame:
    """Return a frame of rows by used columns. A row's sum plus its output's average is its score.

    Each rule's contribution is divided among its columns by their Shapley values, as
    docs/own-table/review.md sets out. `direction` weights the outputs, to explain their sum in
    place of the predicted class's score.
    """
    model.require_product("reasons")
    reading, used = model.read(X), used_columns(model)
    indices = {name: i for i, name in enumerate(c.name for c in model.columns if c.name in used)}
    means = [np.array([*mean_truths(rule).values()]) for rule in model]
    weights = weight_matrix(model.intercept, model)[1:]  # (n_rules, n_outputs)
    outputs = np.zeros(len(reading), dtype=np.intp)
    if direction is not None:
        weights = weights @ direction[:, None]
    elif model.objective.n_outputs > 1:
        outputs = model.decision_function(reading).argmax(axis=1)
    effects = np.zeros((len(indices), len(reading)))
    for start in range(0, len(reading), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        values = reading.take(rows).values
        for rule, weight, mean in zip(model, weights, means, strict=True):
            truths = truths_by_column(rule, values)
            parts = _shapley_values(np.array([*truths.values()]), mean[:, None])
            effects[[indices[name] for name in truths], rows] += weight[outputs[rows]] * parts
    # With correlated columns, the mean of a product is not the product of the means.
    gaps = np.array([m.prod() - r.mean_output for r, m in zip(model, means, strict=True)]) @ weights
    sizes = np.abs(effects) + np.finfo(float).tiny
    effects += gaps[outputs] * (sizes / sizes.sum(axis=0))
    return pd.DataFrame(effects.T, index=reading.index, columns=list(indices))


def _shapley_values(truths: Floats, means: Floats) -> Floats:
    """Split Π truths − Π means among the factors, as (features, rows).

    Factor j gets (t_j − m_j) ∫ Π_{i≠j} (m_i + s (t_i − m_i)) ds over s from 0 to 1. The integrand
    is a polynomial, so Gauss–Legendre quadrature is exact and no subset is enumerated.
    """
    n_features, change = len(truths), truths - means
    integral = np.zeros_like(truths)
    for node, weight in zip(*np.polynomial.legendre.leggauss((n_features + 1) // 2), strict=True):
        factors = means + (node + 1) / 2 * change
        before, after = np.ones_like(factors), np.ones_like(factors)
        for j in range(1, n_features):
            before[j], after[-j - 1] = before[j - 1] * factors[j - 1], after[-j] * factors[-j]
        integral += weight / 2 * before * after
    return change * integral


def _direction(model: RuleModel, toward: Any) -> Floats:
    """Return the weights of the outputs whose sum rises toward this outcome."""
    choices = model.labels or ("lower", "higher")
    same = [place for place, choice in enumerate(choices) if choice == toward]
    key = level_key(cell_text(toward))
    alike = [place for place, choice in enumerate(choices) if level_key(cell_text(choice)) == key]
    if len(places := same or alike) != 1:
        raise InputError(
            f"there are no reasons toward {toward!r}; for {model.target!r}, choose one of "
            f"{quote_all(list(map(str, choices)))}"
        )
    if model.objective.n_outputs == 1:
        return np.array([1.0 if places[0] else -1.0])
    # Adding the same to every class changes nothing, so a push is measured against the others.
    return np.where(np.arange(len(choices)) == places[0], 1, -1 / (len(choices) - 1))


def _value_texts(column: Column, values: NDArray[Any], cells: pd.Series | None) -> NDArray[Any]:
    """Return each value as the model read it. A level that it does not know stays as written."""
    if column.type == "numeric":
        distinct, places = np.unique(values, return_inverse=True)
        numbers = ["missing" if np.isnan(value) else column.format(value) for value in distinct]
        return np.array(numbers, dtype=object)[places]
    texts = np.array([*column.levels, "(other)", "missing"], dtype=object)[values]
    if cells is not None:
        is_other = values == len(column.levels)
        texts[is_other] = [cell_text(cell) for cell in cells[is_other]]
    return texts


class Check(NamedTuple):
    """One condition of a rule, on one row."""

    reading: str
    value: str
    truth: float


@dataclass(frozen=True)
class Step:
    """One rule, on one row."""

    number: int  # the rule's position in the model, from 1
    weight: float  # for the explained output
    checks: tuple[Check, ...]

    @property
    def truth(self) -> float:
        return prod(check.truth for check in self.checks)

    @property
    def contribution(self) -> float:
        return self.weight * self.truth


@dataclass(frozen=True)
class Explanation:
    """One row's score in two ways: `average` plus the reasons, and `intercept` plus the steps."""

    output: int  # the only one, or the predicted class
    outcome: str
    prediction: float  # a probability or an amount
    classes: list[tuple[str, float, float]]  # of many: label, score, probability; likeliest first
    average: float
    reasons: list[tuple[str, str, float]]  # column, value, effect; the largest first
    intercept: float
    steps: list[Step]  # the largest contribution first


def explain_row(model: RuleModel, row: pd.DataFrame) -> Explanation:
    """Explain a frame of one row."""
    reading = model.read(row)
    effects = feature_effects(model, reading).iloc[0].sort_values(key=abs, ascending=False)
    scores = model.decision_function(reading).ravel()
    means = model.objective.targets_from(model.predictions(reading))[:, 0]
    order = np.argsort(-scores, kind="stable").tolist()
    output, ranked = order[0], order if len(order) > 1 else []
    texts = {
        name: _short_text(column, reading.values[name][0], row[name].iloc[0])
        for name, column in used_columns(model).items()
    }

    def check(condition: Condition) -> Check:
        name = condition.column.name
        return Check(condition.reading, texts[name], condition.truth(reading.values[name]).item())

    steps = []
    for number, rule in enumerate(model, start=1):
        active, idle = part_conditions(rule)
        folded = [Check(idle_text(idle), "", prod(check(c).truth for c in idle))] if idle else []
        steps.append(Step(number, float(rule.weights[output]), (*map(check, active), *folded)))
    return Explanation(
        output=output,
        outcome=outcome(model, output),
        prediction=float(means[output]),
        classes=[(quoted(str(model.labels[k])), scores[k], means[k]) for k in ranked],
        average=float(average_scores(model)[output]),
        reasons=[(str(name), texts[str(name)], effect) for name, effect in effects.items()],
        intercept=float(weight_matrix(model.intercept, ())[0, output]),
        steps=sorted(steps, key=lambda step: -abs(step.contribution)),
    )


def _short_text(column: Column, value: Any, cell: Any) -> str:
    if column.type == "categorical":
        if value == len(column.levels):
            return f"{quoted(cell_text(cell))} (other)"
        return quoted(column.levels[value]) if value < len(column.levels) else "missing"
    if np.isnan(value):
        return "missing"
    # Values that are close together, such as latitudes, keep the digits that tell them apart.
    shared = abs(column.usual) / ((column.high - column.low) or np.inf)
    digits = max(VALUE_DIGITS + int(np.log10(max(shared, 1))), len(f"{abs(value):.0f}") + 2)
    return column.format(value if column.is_date else float(f"{value:.{digits}g}"))
