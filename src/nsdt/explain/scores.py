"""A model's scores on labelled rows: overall, by group and by band."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.rules.model import RuleModel
from nsdt.rules.printing import amount_text
from nsdt.table.cells import cell_text, distinct_values, find_name, from_arrow
from nsdt.table.columns import Floats
from nsdt.table.objectives import Objective
from nsdt.table.rows import Rows
from nsdt.table.schema import learn_columns
from nsdt.table.scores import TITLES, AmountScores, AnyScores, ClassScores, Scores, roc_curve

SCORES_OF_TASK: dict[str, Any] = {
    "binary": Scores,
    "multiclass": ClassScores,
    "regression": AmountScores,
}
MAX_MATRIX_CLASSES = 10  # a confusion matrix of more is too wide to read
N_BANDS = 10  # of the gains table
MAX_VALUES, N_RANGES = 12, 5  # a grouping column with more numbers or dates is cut into ranges
MAX_LEVELS = 50  # of a grouping column; the others are pooled

RANKING_TITLES = {"ks": "KS", "gini": "Gini"}
_MEANS = {
    "mean_probability": "mean probability",
    "mean_target": "actual mean",
    "mean_prediction": "predicted mean",
}
_IN_TARGET_UNITS = ("rmse", "mae", "mean_target", "mean_prediction")

Group = tuple[str, NDArray[np.bool_]]


def evaluate(
    model: RuleModel, X: Any, y: Any, by: Any, threshold: float, sample_weight: Any, exposure: Any
) -> pd.DataFrame:
    frame = model.frame(X)
    actual, is_known = labelled_rows(model, frame, y, sample_weight, exposure)
    if isinstance(by, str):
        by = frame[find_name(by, list(frame.columns), "given as `by`")]
    if by is not None and np.shape(by) != (len(frame),):
        raise InputError(f"by must name a column of X, or have one value per row, ({len(frame)},)")
    cells = None if by is None else pd.Series(by)[is_known]
    predictions = model.predictions(frame)[is_known]
    return score_table(model.objective, actual, predictions, cells, threshold)


def gains(model: RuleModel, X: Any, y: Any, sample_weight: Any, exposure: Any) -> pd.DataFrame:
    frame = model.frame(X)
    actual, is_known = labelled_rows(model, frame, y, sample_weight, exposure)
    return gains_table(model, actual, model.predictions(frame)[is_known])


def labelled_rows(
    model: RuleModel, frame: pd.DataFrame, y: Any, sample_weight: Any, exposure: Any
) -> tuple[Rows, NDArray[np.bool_]]:
    """Return the rows that have a `y`, and which rows those are."""
    if np.shape(y) != (len(frame),):
        raise InputError(f"y has shape {np.shape(y)}; give one per row, ({len(frame)},)")
    given = np.asarray(y)
    if not (is_known := pd.notna(given)).any():
        raise InputError("y is missing in every row; give labelled rows")
    per_row = {"sample_weight": sample_weight, "exposure": exposure}
    for name, values in per_row.items():
        if np.shape(values) == given.shape:
            per_row[name] = np.asarray(values)[is_known]
        elif np.ndim(values):
            raise InputError(
                f"{name} has shape {np.shape(values)}; give one per row, {given.shape}"
            )
    return model.rows(frame[is_known], given[is_known], **per_row), is_known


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
        if not part.score_weight.any():
            continue
        scores = asdict(part.score(predicted, threshold))
        if objective.task == "binary":
            is_positive = predicted[:, 1] > threshold
            scores["predicted_positive"] = np.average(is_positive, weights=part.score_weight)
        rows.append({"group": name, **scores, **_ranking_scores(objective, part, predicted)})
    table = pd.DataFrame(rows).set_index("group").astype(float)
    return table.astype({"n_rows": int})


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


def gains_table(model: RuleModel, actual: Rows, predictions: Floats) -> pd.DataFrame:
    """Cut the rows into tenths of their weight, highest prediction first. Ties stay together."""
    if model.objective.n_outputs > 1:
        raise InputError(
            f"gains rank the rows by one score, and {model.target!r} has {len(model.labels)} "
            "classes with a score each; see the table of classes instead"
        )
    predicted = model.objective.targets_from(predictions)[0]
    weight = actual.score_weight
    predicted, rates, weight = (part[weight > 0] for part in (predicted, actual.y, weight))
    _, rank = np.unique(-predicted, return_inverse=True)
    sizes = np.bincount(rank, weight)
    tenth = (N_BANDS * (sizes.cumsum() - sizes / 2) / sizes.sum()).astype(int).clip(max=N_BANDS - 1)
    band = np.unique(tenth, return_inverse=True)[1][rank]
    size, total = np.bincount(band, weight), np.bincount(band, weight * rates)
    whole = total.sum() if has_shares(rates) else np.nan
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


def has_shares(rates: NDArray[Any]) -> bool:
    """Whether a share of the total means something, as it does not for amounts of both signs."""
    return bool(rates.min() >= 0 and rates.any())


def groups_of(cells: pd.Series) -> Iterator[Group]:
    """Yield each group's name and rows, and last the rows without a value.

    >>> [(name, int(rows.sum())) for name, rows in groups_of(pd.Series(["b", "a", "b", None]))]
    [('a', 1), ('b', 2), ('(missing)', 1)]
    """
    cells = from_arrow(cells.rename("by"))
    is_ordered = cells.dtype.kind in "iufmM" and cells.notna().any()
    for name, rows in [
        *(_bands if is_ordered else _levels)(cells),
        ("(missing)", cells.isna().to_numpy()),
    ]:
        if rows.any():
            yield name, rows


def _bands(cells: pd.Series) -> Iterator[Group]:
    (column,) = learn_columns(cells.to_frame(), n_bins=N_RANGES)
    assert column.type == "numeric"
    values = column.read(cells)
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= MAX_VALUES:
        yield from ((column.format(value), values == value) for value in distinct)
        return
    edges, codes = list(map(column.format, column.edges)), column.encode(values)
    inner = (f"above {low}, up to {high}" for low, high in pairwise(edges))
    for code, name in enumerate([f"up to {edges[0]}", *inner, f"above {edges[-1]}"]):
        yield name, codes == code


def _levels(cells: pd.Series) -> Iterator[Group]:
    indices, values = distinct_values(cells)
    counts = np.bincount(indices[indices >= 0], minlength=len(values))
    commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    for name, index in sorted((cell_text(values[index]), index) for index in commonest):
        yield name, indices == index
    yield "(other)", (indices >= 0) & ~np.isin(indices, commonest)


def predicted_classes(probabilities: Floats, threshold: float = 0.5) -> NDArray[np.intp]:
    """Return the index of each row's likeliest class; of two, the second above `threshold`."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > threshold).astype(np.intp)
    return probabilities.argmax(axis=1)


def class_counts(actual: Rows, predictions: Floats, threshold: float = 0.5) -> Floats:
    """Return the weighted confusion matrix, as (actual label, predicted label).

    Whole weights are counts of rows. Others are scaled to add up to the number of rows.
    """
    counts, weight = np.zeros((predictions.shape[1],) * 2), actual.score_weight
    np.add.at(counts, (actual.y, predicted_classes(predictions, threshold)), weight)
    return counts / weight.mean() if (weight % 1).any() else counts


class ClassSummary(NamedTuple):
    label: str
    n_rows: int  # or their total weight, rounded
    recall: float | None
    precision: float | None
    mistaken_for: str | None  # the commonest wrong prediction


def class_summaries(labels: tuple[Any, ...], counts: NDArray[Any]) -> list[ClassSummary]:
    """Summarize a confusion matrix, class by class."""
    mistakes = counts - np.diag(counts.diagonal())
    return [
        ClassSummary(
            label=str(label),
            n_rows=round(counts[k].sum()),
            recall=counts[k, k] / counts[k].sum() if counts[k].any() else None,
            precision=counts[k, k] / counts[:, k].sum() if counts[:, k].any() else None,
            mistaken_for=str(labels[mistakes[k].argmax()]) if mistakes[k].any() else None,
        )
        for k, label in enumerate(labels)
    ]


def score_titles(objective: Objective, *, with_means: bool = False) -> dict[str, str]:
    """Return the title of each score that is shown, by its key."""
    keys = {field.name for field in fields(SCORES_OF_TASK[objective.task])}
    titles = TITLES | (_MEANS if with_means else {})
    if objective.link_name == "identity":
        keys.remove("deviance_explained")  # it equals R²
    return {key: titles[key] for key in (objective.main_metric, *titles) if key in keys}


def score_text(scores: AnyScores, key: str, undefined: str = "undefined") -> str:
    value = getattr(scores, key)
    return undefined if value is None else value_text(value, key)


def value_text(value: float, key: str) -> str:
    if np.isnan(value):
        return "undefined"
    return amount_text(value) if key in _IN_TARGET_UNITS else f"{value:z.3f}"


def fold_spreads(objective: Objective, folds: Sequence[AnyScores]) -> dict[str, list[str]]:
    """Return each score's mean, standard deviation, minimum and maximum as text, by its title.

    A score that is undefined in some fold has none.
    """
    spreads = {}
    for key, title in score_titles(objective).items():
        values = [getattr(scores, key) for scores in folds]
        if None not in values:
            summary = (np.mean(values), np.std(values, ddof=1), min(values), max(values))
            spreads[title] = [value_text(value, key) for value in summary]
    return spreads
