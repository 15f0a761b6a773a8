"""How far each feature pushes a row's score from the training average.

Of many classes, the score is that of the row's predicted class.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.explain.truths import mean_truths, truths_by_feature
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import used_columns, weight_matrix
from nsdt.rules.scoring import CHUNK_ROWS
from nsdt.table.columns import Column, Floats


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
