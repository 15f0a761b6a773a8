"""A model whose smooth predictions the rules are fitted to, in place of the noisy labels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from nsdt.models.ramp.constraints import Constraints
from nsdt.models.ramp.sample import Array, Sample
from nsdt.tabular.columns import Column

N_FOLDS = 5
MIN_ROWS = 50
N_BINS = 128
MAX_LEAVES = 31
LEARNING_RATE = 0.15
MAX_TREES = 300
PATIENCE = 8
ROWS_FOR_ONE_MODEL = 100_000  # a smaller table gets more models, so that together they see as many
MAX_STOPPING_ROWS = 10_000


class TeacherFit(NamedTuple):
    targets: Array  # (n_outputs, n_rows): the predictions for every row
    held_out: Array  # the rows that a model did not train on
    held_out_scores: Array  # (n_outputs, len(held_out)), each from that model


def n_boosted_models(n_rows: int) -> int:
    return int(np.clip(round(ROWS_FOR_ONE_MODEL / n_rows), 1, N_FOLDS))


def fit_boosted(
    sample: Sample,
    columns: Sequence[Column],
    positions: Array,  # in [0, 1], from `fold_positions`
    constraints: Constraints,
    seed: int,
    on_model: Callable[[], Any],
) -> TeacherFit | None:
    """Average the scores of boosted models that each stop early on another part of the rows.

    Return None if the rows are too few for that.
    """
    if len(sample) < MIN_ROWS:
        return None
    objective, share = sample.objective, min(1 / N_FOLDS, MAX_STOPPING_ROWS / len(sample))
    X, settings = _features(sample, columns, constraints)
    y = sample.y
    weight = sample.weight / sample.weight.mean() if np.ptp(sample.weight) else None
    settings |= {
        "learning_rate": LEARNING_RATE,
        "max_iter": MAX_TREES,
        "max_leaf_nodes": MAX_LEAVES,
        "min_samples_leaf": int(np.clip(len(sample) // 60, 2, 20)),
        "l2_regularization": 1.0,
        "max_features": 0.5 if X.shape[1] > 4 else 1.0,
        "early_stopping": True,
        "n_iter_no_change": PATIENCE,
        "tol": 1e-4,
    }
    make_model = HistGradientBoostingClassifier
    if objective.task == "regression":
        make_model = partial(HistGradientBoostingRegressor, objective.name)
    all_scores, held_out, strata = [], [], objective.strata(sample.y)
    for fold in range(n_boosted_models(len(sample))):
        stops = (fold * share <= positions) & (positions < (fold + 1) * share)
        if (
            not stops.any()
            or np.ptp(y[~stops]) == 0
            or np.setdiff1d(strata[stops], strata[~stops]).size
            or (objective.link_name == "log" and not y[stops].any())  # too few counts above 0
        ):
            return None
        weights = (
            {}
            if weight is None
            else {"sample_weight": weight[~stops], "sample_weight_val": weight[stops]}
        )
        model = make_model(random_state=seed + fold, **settings)
        model.fit(_filled(X[~stops]), y[~stops], X_val=X[stops], y_val=y[stops], **weights)
        if objective.task == "regression":
            predictions = model.predict(X)
        else:
            predictions = np.zeros((len(X), max(objective.n_outputs, 2)))
            predictions[:, model.classes_] = model.predict_proba(X)
        all_scores.append(objective.link(objective.targets_from(predictions)))
        held_out.append(np.flatnonzero(stops))
        on_model()
    held_out_scores = np.hstack([s[:, rows] for s, rows in zip(all_scores, held_out, strict=True)])
    targets = objective.inverse_link(np.mean(all_scores, axis=0)).astype(np.float32)
    return TeacherFit(targets, np.concatenate(held_out), held_out_scores)


def _features(
    sample: Sample, columns: Sequence[Column], constraints: Constraints
) -> tuple[Array, dict[str, Any]]:
    """Return the boosted models' matrix, and their settings that refer to its columns.

    Numbers are given as bins, which each model would otherwise find again, and slowly with weights.
    """
    features: list[Array] = []
    sources: list[Column | None] = []
    for column in columns:
        values = sample.values[column.name]
        if column.type == "categorical":
            features.append(values)
            sources.append(column)
            continue
        is_amount = ~np.isnan(values) & ~np.isin(values, column.special)
        features += [np.where(is_amount, _bins(values, values[is_amount]), np.nan)]
        features += [values == code for code in column.special]
        sources += [column, *[None] * len(column.special)]
    names = [column and column.name for column in sources]
    settings: dict[str, Any] = {
        # A split of two levels is the same as a number, and quicker to find.
        "categorical_features": [
            bool(c and c.type == "categorical" and c.n_codes > 4) for c in sources
        ]
    }
    if constraints.monotonic:
        settings["monotonic_cst"] = [constraints.monotonic.get(name or "", 0) for name in names]
    if constraints.no_interaction:  # the features that no group lists form one more group
        settings["interaction_cst"] = [
            [i] for i, n in enumerate(names) if n in constraints.no_interaction
        ]
    return np.array(features, dtype=np.float64).T, settings


def _filled(X: Array) -> Array:
    """Set the columns that have no known value to 0, in place. scikit-learn cannot bin them."""
    X[:, np.isnan(X).all(axis=0)] = 0
    return X


def _bins(values: Array, known: Array) -> Array:
    ordered = np.sort(known)
    edges = np.unique(ordered)
    if len(edges) > N_BINS:
        edges = np.unique(ordered[np.arange(1, N_BINS) * len(ordered) // N_BINS])
    return edges.searchsorted(values)
