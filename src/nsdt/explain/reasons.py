"""How far each feature pushes a row's score from the training average.

Of many classes, the score is that of the row's predicted class.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.rules.rule import Rule, used_columns, weight_matrix
from nsdt.rules.ruleset import RuleSet
from nsdt.rules.scoring import CHUNK_ROWS
from nsdt.tabular.columns import Column, Floats
from nsdt.tabular.frames import matching_frame


def average_scores(rules: RuleSet) -> Floats:
    """Return each output's mean score on the training rows."""
    intercept = weight_matrix(rules.intercept, ())[0]
    return intercept + sum(rule.weights * rule.mean_output for rule in rules)


def explained_outputs(rules: RuleSet, frame: pd.DataFrame) -> NDArray[np.intp]:
    """Return the output that explains each row: the only one, or the predicted class."""
    if rules.objective.n_outputs == 1:
        return np.zeros(len(frame), dtype=np.intp)
    return rules.decision_function(frame).argmax(axis=1)


def feature_effects(rules: RuleSet, X: Any) -> pd.DataFrame:
    """Return a rows × features frame. A row's sum plus its output's average is its score.

    Each rule's contribution goes to the rule's features by their Shapley values, as
    docs/own-table/review.md sets out. Features that no rule uses have no column.
    """
    frame = matching_frame(X, [column.name for column in rules.columns], needed=used_columns(rules))
    columns = _used_in_model_order(rules)
    indices = {column.name: index for index, column in enumerate(columns)}
    samples = {column.name: _one_value_per_code(column) for column in columns}
    shares = {column.name: _shares(column) for column in columns}
    means = [
        np.array([shares[name] @ truths for name, truths in _truths(rule, samples).items()])
        for rule in rules
    ]
    outputs = explained_outputs(rules, frame)
    effects = np.zeros((len(columns), len(frame)))
    for start in range(0, len(frame), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        values = {column.name: column.read(frame[column.name].iloc[rows]) for column in columns}
        for rule, mean in zip(rules, means, strict=True):
            truths = _truths(rule, values)
            parts = _shapley_values(np.array([*truths.values()]), mean[:, None])
            effects[[indices[name] for name in truths], rows] += rule.weights[outputs[rows]] * parts
    # With correlated features, the mean of a product is not the product of the means.
    gaps = np.zeros(rules.objective.n_outputs)
    for rule, mean in zip(rules, means, strict=True):
        gaps += rule.weights * (mean.prod() - rule.mean_output)
    sizes = np.abs(effects) + np.finfo(float).tiny
    effects += gaps[outputs] * (sizes / sizes.sum(axis=0))
    return pd.DataFrame(effects.T, index=frame.index, columns=list(indices))


def top_reasons(rules: RuleSet, X: Any, n_reasons: int) -> pd.DataFrame:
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


def _truths(rule: Rule, values: dict[str, NDArray[Any]]) -> dict[str, Floats]:
    """Return one truth per feature: two bounds on the same feature count as one."""
    truths: dict[str, Floats] = {}
    for condition in rule.conditions:
        name = condition.column.name
        truths[name] = truths.get(name, 1.0) * condition.truth(values[name])
    return truths


def _used_in_model_order(rules: RuleSet) -> list[Column]:
    used = used_columns(rules)
    return [column for column in rules.columns if column.name in used]


def _one_value_per_code(column: Column) -> NDArray[Any]:
    if column.type == "categorical":
        return np.arange(column.n_codes)
    bounds = np.array([column.low, *column.edges, column.high])
    return np.append(bounds[:-1] / 2 + bounds[1:] / 2, [*column.special, np.nan])


def _shares(column: Column) -> Floats:
    """Return each code's share of the training rows. If unknown, bins and levels count alike."""
    if column.shares:
        return np.array(column.shares)
    if column.type == "categorical":
        n_alike, rest = len(column.levels), [column.other_share, column.missing_share]
    else:
        n_alike, rest = column.n_bins, [*[0.0] * len(column.special), column.missing_share]
    return np.array([(1 - sum(rest)) / max(n_alike, 1)] * n_alike + rest)
