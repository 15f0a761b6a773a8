"""Warnings about a fit's rows and scores."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import count_of, quote_all
from nsdt.files.problem import RARE_CLASS_ROWS
from nsdt.rules.model import RuleModel
from nsdt.table.objectives import Objective
from nsdt.table.rows import Rows
from nsdt.table.schema import encode, learn_columns
from nsdt.table.scores import AnyScores

FEW_ROWS = 20
WIDE_GAP = 0.05  # in the main score

ALMOST_PERFECT_ACCURACY = 0.95
ALMOST_PERFECT_R2 = 0.98  # ordinary columns reach 0.95, as a diamond's weight does for its price
MIN_CLASS_ROWS = 10  # with fewer, some column of a wide table would pass by chance
MAX_ROWS = 10_000
_N_FOLDS = 5


def copy_notices(rows: Rows) -> list[str]:
    if rows.groups is not None or rows.time is not None:
        return []
    n_copies = int((rows.units != np.arange(len(rows))).sum())
    if n_copies == 0:
        return []
    return [
        f"the file has {count_of(n_copies, 'repeated row')}; copies of a row are kept on one side "
        "of the split, so that none is both trained on and scored"
    ]


def divided_mean_warnings(rows: Rows) -> list[str]:
    """Warn if the counted rows hold means, which a split puts on both of its sides."""
    if rows.target.labels or rows.groups is not None or rows.time is not None:
        return []
    if rows.frame.duplicated().any():
        return []
    return [
        f"each row's {rows.target.name!r} is both trained on and scored, as its count is divided; "
        "the scores show how well the model follows these rows, and --test how it does on new ones"
    ]


def rare_class_warnings(rows: Rows) -> list[str]:
    labels = rows.target.labels
    if len(labels) <= 2:
        return []
    rare = [labels[k] for k in np.flatnonzero(np.bincount(rows.y) < RARE_CLASS_ROWS)]
    if not rare:
        return []
    return [
        f"{rows.target.name!r} has fewer than {RARE_CLASS_ROWS} rows of {quote_all(rare, 4)}, too "
        "few to learn a class from; correct such rows, or leave them out with --missing "
        "COLUMN=VALUES"
    ]


def class_weight_warnings(rules: RuleModel) -> list[str]:
    if len(set(rules.refitting.class_weights)) <= 1:
        return []
    return ["the model was fitted with --class-weight, so its probabilities overstate rare classes"]


def rough_score_warnings(scored: Rows) -> list[str]:
    n_classes = len(scored.target.labels)
    n_rows = np.bincount(scored.y, minlength=n_classes).min() if n_classes else len(scored)
    if n_rows >= FEW_ROWS:
        return []
    rarest = f"the {'rarer' if n_classes == 2 else 'rarest'} class has {n_rows} of the"
    return [
        f"{rarest if n_classes else f'there are {n_rows}'} scored rows, so the scores are rough"
    ]


def better_tree_warnings(objective: Objective, ramp: AnyScores, tree: AnyScores) -> list[str]:
    own, plain = (getattr(scores, objective.main_metric) for scores in (ramp, tree))
    if None in (own, plain) or own >= plain - WIDE_GAP:
        return []
    return ["the plain tree scores far better; try --model gnsdt, which starts from a tree"]


def leak_warnings(X: pd.DataFrame, y: NDArray[Any], objective: Objective) -> dict[str, str]:
    """Return a warning for each column that alone predicts the target, by the column's name."""
    if objective.task == "regression":
        title, limit, scores = "R² of ranks", ALMOST_PERFECT_R2, _rank_r2s(X, y)
    else:
        title, limit, scores = "balanced accuracy", ALMOST_PERFECT_ACCURACY, _accuracies(X, y)
    return {
        name: f"{name!r} alone predicts the target almost perfectly ({title} {score:.2f}). "
        "If it is only known after the outcome, leave it out with --drop"
        for name, score in scores
        if score >= limit
    }


def _accuracies(X: pd.DataFrame, y: NDArray[Any]) -> Iterator[tuple[str, float]]:
    """Cross-validate the balanced accuracy of predicting each bin's or level's likeliest class."""
    rng, common = np.random.default_rng(0), np.flatnonzero(np.bincount(y) >= MIN_CLASS_ROWS)
    if len(common) < 2:
        return
    classes = [rng.permutation(np.flatnonzero(y == k))[: MAX_ROWS // len(common)] for k in common]
    sizes = np.array([len(rows) for rows in classes])
    labels = np.repeat(np.arange(len(sizes)), sizes)
    folds = np.arange(len(labels)) % _N_FOLDS
    for name, codes, n_codes in _binned(X.iloc[np.concatenate(classes)]):
        shares = np.zeros((_N_FOLDS, n_codes, len(sizes)))  # of each class's rows
        np.add.at(shares, (folds, codes, labels), 1 / sizes[labels])
        guess = (shares.sum(axis=0) - shares).argmax(axis=2, keepdims=True)
        yield name, float(np.take_along_axis(shares, guess, axis=2).sum() / len(sizes))


def _rank_r2s(X: pd.DataFrame, y: NDArray[Any]) -> Iterator[tuple[str, float]]:
    """Predict each row's rank by the mean of the other rows in its bin or level."""
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_ROWS]
    ranks = pd.Series(y[rows]).rank().to_numpy() - (len(rows) + 1) / 2
    if np.count_nonzero(ranks != np.median(ranks)) < MIN_CLASS_ROWS:
        return
    for name, codes, _ in _binned(X.iloc[rows]):
        n_others = np.bincount(codes)[codes] - 1
        guess = (np.bincount(codes, ranks)[codes] - ranks) / n_others.clip(1)
        yield name, float(1 - np.sum((ranks - guess) ** 2) / np.sum(ranks**2))


def _binned(sample: pd.DataFrame) -> Iterator[tuple[str, NDArray[Any], int]]:
    columns = learn_columns(sample, n_bins=min(32, int(np.sqrt(len(sample)))))
    for column, codes in zip(columns, encode(sample, columns).T, strict=True):
        yield column.name, codes, column.n_codes
