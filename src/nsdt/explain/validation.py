"""The tables that a validator asks for: scores by group, with KS and Gini, and gains by tenth."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.explain.groups import groups_of
from nsdt.explain.scores import labelled_rows
from nsdt.rules.model import RuleModel
from nsdt.table.cells import find_name
from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective
from nsdt.table.rows import Rows
from nsdt.table.scores import roc_curve

N_BANDS = 10
RANKING_TITLES = {"ks": "KS", "gini": "Gini"}


def evaluate(
    rules: RuleModel, X: Any, y: Any, by: Any, threshold: float, sample_weight: Any, exposure: Any
) -> pd.DataFrame:
    frame = rules.frame(X)
    actual, is_known = labelled_rows(rules, frame, y, sample_weight, exposure)
    if isinstance(by, str):
        by = frame[find_name(by, list(frame.columns), "given as `by`")]
    if by is not None and np.shape(by) != (len(frame),):
        raise InputError(f"by must name a column of X, or have one value per row, ({len(frame)},)")
    cells = None if by is None else pd.Series(by)[is_known]
    predictions = rules.predictions(frame)[is_known]
    return score_table(rules.objective, actual, predictions, cells, threshold)


def gains(rules: RuleModel, X: Any, y: Any, sample_weight: Any, exposure: Any) -> pd.DataFrame:
    frame = rules.frame(X)
    actual, is_known = labelled_rows(rules, frame, y, sample_weight, exposure)
    return gains_table(rules, actual, rules.predictions(frame)[is_known])


def score_table(
    objective: Objective,
    actual: Rows,
    predictions: Floats,
    by: pd.Series | None = None,
    threshold: float = 0.5,
) -> pd.DataFrame:
    """Return the scores of all rows, and then of each group. An undefined score is NaN."""
    groups = [
        ("(all)", np.ones(len(predictions), dtype=bool)),
        *(() if by is None else groups_of(by)),
    ]
    rows = []
    for name, is_in in groups:
        part, predicted = actual.take(is_in), predictions[is_in]
        if part.weight is not None and not part.weight.any():
            continue
        scores = asdict(part.score(predicted, threshold))
        if objective.task == "binary":
            is_positive = predicted[:, 1] > threshold
            scores["predicted_positive"] = np.average(is_positive, weights=part.weight)
        rows.append({"group": name, **scores, **_ranking_scores(objective, part, predicted)})
    table = pd.DataFrame(rows).set_index("group").astype(float)
    return table.astype({"n_rows": int})


def gains_table(rules: RuleModel, actual: Rows, predictions: Floats) -> pd.DataFrame:
    """Cut the rows into tenths of their weight, highest prediction first. Ties stay together."""
    if rules.objective.n_outputs > 1:
        raise InputError(
            f"gains rank the rows by one score, and {rules.target!r} has {len(rules.labels)} "
            "classes with a score each; see the table of classes instead"
        )
    predicted = rules.objective.targets_from(predictions)[0]
    weight = actual.score_weight
    predicted, rates, weight = (part[weight > 0] for part in (predicted, actual.y, weight))
    _, rank = np.unique(-predicted, return_inverse=True)
    sizes = np.bincount(rank, weight)
    tenth = (N_BANDS * (sizes.cumsum() - sizes / 2) / sizes.sum()).astype(int).clip(max=N_BANDS - 1)
    band = np.unique(tenth, return_inverse=True)[1][rank]
    size, total = np.bincount(band, weight), np.bincount(band, weight * rates)
    whole = total.sum() if _has_shares(rates) else np.nan
    table = {
        "n_rows": np.bincount(band),
        "lowest_prediction": pd.Series(predicted).groupby(band).min().to_numpy(),
        "mean_prediction": np.bincount(band, weight * predicted) / size,
        "mean_actual": total / size,
        "lift": total / size / (whole / size.sum()),
        "cumulative_rows": size.cumsum() / size.sum(),
        "cumulative_actual": total.cumsum() / whole,
    }
    return pd.DataFrame(table, pd.RangeIndex(1, len(size) + 1, name="band"))


def _ranking_scores(objective: Objective, actual: Rows, predictions: Floats) -> dict[str, float]:
    if objective.n_outputs > 1:
        return {}
    predicted, rates = objective.targets_from(predictions)[0], actual.y
    weight = actual.score_weight
    varies = np.ptp(rates[weight > 0]) > 0
    # For two classes this is 2·AUC − 1.
    gini = (
        _concentration(rates, predicted, weight) / _concentration(rates, rates, weight)
        if varies
        else np.nan
    )
    if objective.task != "binary":
        return {"gini": gini}
    false_rate, true_rate = roc_curve(rates, predicted, weight)
    return {"ks": np.abs(true_rate - false_rate).max() if varies else np.nan, "gini": gini}


def _concentration(rates: NDArray[Any], order: NDArray[Any], weight: Floats) -> float:
    """Return the covariance of the rates with their weighted ranks in `order`, up to a factor."""
    _, rank = np.unique(order, return_inverse=True)
    sizes = np.bincount(rank, weight)
    middles = sizes.cumsum() - sizes / 2 - sizes.sum() / 2
    return float(np.sum(weight * (rates - np.average(rates, weights=weight)) * middles[rank]))


def _has_shares(rates: NDArray[Any]) -> bool:
    return bool(rates.min() >= 0 and rates.any())
