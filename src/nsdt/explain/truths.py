"""A rule's truth feature by feature, on rows or on the training distribution that a model keeps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.rules.rule import Rule
from nsdt.table.columns import Column, Floats


def truths_by_feature(rule: Rule, values: dict[str, NDArray[Any]]) -> dict[str, Floats]:
    """Return one truth per feature: two bounds on the same feature count as one."""
    truths: dict[str, Floats] = {}
    for condition in rule.conditions:
        name = condition.column.name
        truths[name] = truths.get(name, 1.0) * condition.truth(values[name])
    return truths


def mean_truths(rule: Rule) -> dict[str, float]:
    """Return each feature's mean truth in training, as its shares of bins or levels give it."""
    columns = {condition.column.name: condition.column for condition in rule.conditions}
    truths = truths_by_feature(rule, {n: one_value_per_code(c) for n, c in columns.items()})
    return {name: float(shares_of(columns[name]) @ truth) for name, truth in truths.items()}


def one_value_per_code(column: Column) -> NDArray[Any]:
    if column.type == "categorical":
        return np.arange(column.n_codes)
    bounds = np.array([column.low, *column.edges, column.high])
    return np.append(bounds[:-1] / 2 + bounds[1:] / 2, [*column.special, np.nan])


def shares_of(column: Column) -> Floats:
    """Return each code's share of the training rows. If unknown, bins and levels count alike."""
    if column.shares:
        return np.array(column.shares)
    if column.type == "categorical":
        n_alike, rest = len(column.levels), [column.other_share, column.missing_share]
    else:
        n_alike, rest = column.n_bins, [*[0.0] * len(column.special), column.missing_share]
    return np.array([(1 - sum(rest)) / max(n_alike, 1)] * n_alike + rest)
