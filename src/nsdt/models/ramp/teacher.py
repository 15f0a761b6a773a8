"""The default teacher, whose smooth predictions the rules follow in place of the noisy labels."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nsdt.models.ramp.additive import AdditiveModel
from nsdt.models.ramp.boosted import BoostedModel
from nsdt.models.ramp.constraints import Constraints
from nsdt.models.ramp.sample import Array, Sample
from nsdt.table.columns import Column

N_FOLDS = 5
MIN_ROWS = 50
ROWS_FOR_ONE_FOLD = 100_000  # a smaller table gets more folds, so that together they see as many
MAX_HELD_OUT_ROWS = 10_000  # in a fold
ADDITIVE_SHARES = np.linspace(0, 1, 21).tolist()


class TeacherFit(NamedTuple):
    targets: Array  # (n_outputs, n_rows): the predictions for every row
    held_out: Array  # the rows that a fold's models did not train on
    held_out_scores: Array  # (n_outputs, len(held_out)), each from those models
    additive_share: float


def fit_teacher(
    sample: Sample,
    columns: Sequence[Column],
    positions: Array,  # in [0, 1], from `fold_positions`
    constraints: Constraints,
    seed: int,
    on_fold: Callable[[], Any],
) -> TeacherFit | None:
    """Blend boosted and additive models in the shares that predict held-out rows best.

    Each fold holds out another part of the rows. Return None if the rows are too few for that.
    """
    folds = _held_out_masks(len(sample), positions)
    if len(sample) < MIN_ROWS or not all(_can_hold_out(sample, mask) for mask in folds):
        return None
    boosted = BoostedModel(sample, columns, constraints)
    additive = AdditiveModel(sample, columns, constraints.monotonic)
    total, by_fold = np.zeros((2, *sample.targets.shape)), []  # the boosted, then the additive
    for fold, is_held_out in enumerate(folds):
        pair = np.array([boosted.scores(~is_held_out, seed + fold), additive.scores(~is_held_out)])
        total += pair
        by_fold.append(pair[..., is_held_out])
        on_fold()
    held_out = np.concatenate([np.flatnonzero(mask) for mask in folds])
    labels, held_out_pair = sample.take(held_out), np.concatenate(by_fold, axis=2)
    share = min(ADDITIVE_SHARES, key=lambda share: labels.loss(_blend(held_out_pair, share)))
    targets = sample.objective.inverse_link(_blend(total, share) / len(folds))
    return TeacherFit(targets.astype(np.float32), held_out, _blend(held_out_pair, share), share)


def _blend(pair: Array, additive_share: float) -> Array:
    return (1 - additive_share) * pair[0] + additive_share * pair[1]


def _held_out_masks(n_rows: int, positions: Array) -> list[Array]:
    n_folds = int(np.clip(round(ROWS_FOR_ONE_FOLD / n_rows), 1, N_FOLDS))
    share = min(1 / N_FOLDS, MAX_HELD_OUT_ROWS / n_rows)
    return [(k * share <= positions) & (positions < (k + 1) * share) for k in range(n_folds)]


def _can_hold_out(sample: Sample, is_held_out: Array) -> bool:
    """Say whether the other rows can train a model, and these rows can judge it."""
    y, strata = sample.y, sample.objective.strata(sample.y)
    return bool(
        is_held_out.any()
        and np.ptp(y[~is_held_out]) > 0
        and np.isin(strata[is_held_out], strata[~is_held_out]).all()
        and (sample.objective.link_name != "log" or y[is_held_out].any())  # a count above 0
    )
