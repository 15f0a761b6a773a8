"""Why a row has its score: the part of each column and of each rule.

Of many classes, the score is that of the row's predicted class.
"""

import hashlib
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError, quote_all
from nsdt.explain.effects import mean_truths, truths_by_feature
from nsdt.rules.conditions import Condition
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import idle_text, part_conditions, used_columns, weight_matrix
from nsdt.rules.scoring import CHUNK_ROWS
from nsdt.rules.text import quoted
from nsdt.table.cells import cell_text, name_key
from nsdt.table.columns import Column, Floats
from nsdt.table.levels import level_key


def average_scores(rules: RuleModel) -> Floats:
    """Return each output's mean score on the training rows."""
    intercept = weight_matrix(rules.intercept, ())[0]
    return intercept + sum(rule.weights * rule.mean_output for rule in rules)


def explained_outputs(rules: RuleModel, frame: pd.DataFrame) -> NDArray[np.intp]:
    """Return the output that explains each row: the only one, or the predicted class."""
    if rules.objective.n_outputs == 1:
        return np.zeros(len(frame), dtype=np.intp)
    return rules.decision_function(frame).argmax(axis=1)


def feature_effects(rules: RuleModel, X: Any, direction: Floats | None = None) -> pd.DataFrame:
    """Return a rows × features frame. A row's sum plus its output's average is its score.

    Each rule's contribution goes to the rule's features by their Shapley values, as
    docs/own-table/review.md sets out. Features that no rule uses have no column. `direction`
    weights the outputs, to explain their sum in place of the predicted class's score.
    """
    frame = rules.frame(X)
    columns = _used_in_model_order(rules)
    indices = {column.name: index for index, column in enumerate(columns)}
    means = [np.array([*mean_truths(rule).values()]) for rule in rules]
    weights = weight_matrix(rules.intercept, rules)[1:]  # (n_rules, n_outputs)
    if direction is None:
        outputs = explained_outputs(rules, frame)
    else:
        weights, outputs = weights @ direction[:, None], np.zeros(len(frame), dtype=np.intp)
    effects = np.zeros((len(columns), len(frame)))
    for start in range(0, len(frame), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        values = {column.name: column.read(frame[column.name].iloc[rows]) for column in columns}
        for rule, weight, mean in zip(rules, weights, means, strict=True):
            truths = truths_by_feature(rule, values)
            parts = _shapley_values(np.array([*truths.values()]), mean[:, None])
            effects[[indices[name] for name in truths], rows] += weight[outputs[rows]] * parts
    # With correlated features, the mean of a product is not the product of the means.
    gaps = np.zeros(weights.shape[1])
    for rule, weight, mean in zip(rules, weights, means, strict=True):
        gaps += weight * (mean.prod() - rule.mean_output)
    sizes = np.abs(effects) + np.finfo(float).tiny
    effects += gaps[outputs] * (sizes / sizes.sum(axis=0))
    return pd.DataFrame(effects.T, index=frame.index, columns=list(indices))


def top_reasons(rules: RuleModel, X: Any, n_reasons: int) -> pd.DataFrame:
    """Return `reason_1`, `reason_1_effect`, ...: each row's features, largest effect first."""
    effects = feature_effects(rules, X)
    names, values = effects.columns.to_numpy(), effects.to_numpy()
    order = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :n_reasons]
    reasons: dict[str, Any] = {}
    for rank, indices in enumerate(order.T, start=1):
        reasons[f"reason_{rank}"] = pd.array(names[indices], dtype="str")
        reasons[f"reason_{rank}_effect"] = values[np.arange(len(values)), indices]
    return pd.DataFrame(reasons, index=effects.index)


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


def _used_in_model_order(rules: RuleModel) -> list[Column]:
    used = used_columns(rules)
    return [column for column in rules.columns if column.name in used]


MIN_PUSH = 1e-9  # of the row's largest effect; anything less is rounding error


def reasons(rules: RuleModel, X: Any, n_reasons: int, toward: Any) -> pd.DataFrame:
    """Return the reason columns of `nsdt predict`."""
    if not isinstance(n_reasons, int | np.integer) or n_reasons < 1:
        raise InputError(f"n must be a whole number of 1 or more, and is {n_reasons!r}")
    if toward is None:
        return top_reasons(rules, X, n_reasons)
    frame, direction = rules.frame(X), _direction(rules, toward)
    pushes = feature_effects(rules, frame, direction)
    names, sizes = pushes.columns.to_numpy(), pushes.to_numpy()
    codes = np.array([reason_code(name) for name in names])
    least = MIN_PUSH * np.abs(sizes).max(axis=1, initial=0)
    sign = direction[0] if len(direction) == 1 else 1  # one output keeps its own sign
    columns = used_columns(rules)
    listed: dict[str, Any] = {}
    for rank, indices in enumerate(np.argsort(-sizes, axis=1, kind="stable").T[:n_reasons], 1):
        size = sizes[np.arange(len(sizes)), indices]
        is_push = size > least
        values = np.full(len(frame), None, dtype=object)
        for index in np.unique(indices[is_push]):
            rows, name = is_push & (indices == index), names[index]
            values[rows] = value_texts(columns[name], frame[name][rows])
        listed[f"reason_{rank}"] = _texts(names[indices], is_push)
        listed[f"reason_{rank}_effect"] = np.where(is_push, sign * size, np.nan)
        listed[f"reason_{rank}_value"] = _texts(values, is_push)
        listed[f"reason_{rank}_code"] = _texts(codes[indices], is_push)
    return pd.DataFrame(listed, index=pushes.index)


def reason_code(name: str) -> str:
    """Return a code that depends on the column's name alone, so every model gives the same."""
    return "R" + hashlib.sha256(name_key(name).encode()).hexdigest()[:6].upper()


def value_texts(column: Column, cells: pd.Series) -> NDArray[Any]:
    """Return each cell as the model read it. A level that it does not know stays as written."""
    if column.type == "numeric":
        distinct, places = np.unique(column.read(cells), return_inverse=True)
        texts = ["missing" if np.isnan(value) else column.format(value) for value in distinct]
        return np.array(texts, dtype=object)[places]
    codes = column.read(cells)
    values = np.array([*column.levels, None, "missing"], dtype=object)[codes]
    is_other = codes == len(column.levels)
    values[is_other] = [cell_text(cell) for cell in cells[is_other]]
    return values


def _direction(rules: RuleModel, toward: Any) -> Floats:
    """Return the weights of the outputs whose sum rises toward this outcome."""
    choices = rules.labels or ("lower", "higher")
    same = [place for place, choice in enumerate(choices) if choice == toward]
    key = level_key(cell_text(toward))
    alike = [place for place, choice in enumerate(choices) if level_key(cell_text(choice)) == key]
    if len(places := same or alike) != 1:
        raise InputError(
            f"there are no reasons toward {toward!r}; for {rules.target!r}, choose one of "
            f"{quote_all(list(map(str, choices)))}"
        )
    if rules.objective.n_outputs == 1:
        return np.array([1.0 if places[0] else -1.0])
    # Adding the same to every class changes nothing, so a push is measured against the others.
    return np.where(np.arange(len(choices)) == places[0], 1, -1 / (len(choices) - 1))


def _texts(values: NDArray[Any], is_shown: NDArray[np.bool_]) -> Any:
    return pd.array(np.where(is_shown, values.astype(object), np.array(None)), dtype="str")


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
