"""How much evidence weighted rows hold."""

import numpy as np
import pandas as pd

from nsdt.models.inputs import Inputs, Rows
from nsdt.models.ramp.sample import Array

MIN_SHARED_ROWS = 0.25  # of a grouped table's rows, those whose features recur with another label
MAX_REPEATED_ROWS = 200_000


def ungrouped(inputs: Inputs) -> tuple[Array, Array]:
    """Return the rows to fit and their weights, with the rows of a grouped table repeated.

    Such a table has one row for each combination of features and label, with counts as weights.
    Its rows cannot be held out as they are: a row's other labels would stay in training.
    """
    rows, repeats = inputs.rows, np.ones(len(inputs.rows), dtype=np.intp)
    if inputs.has_sample_weight and len(inputs.classes):
        counts = rows.weight / inputs.class_weights[rows.y]
        if np.allclose(counts, counts.round(), rtol=1e-9, atol=0) and _is_grouped(rows):
            share = min(1, MAX_REPEATED_ROWS / counts.sum())
            repeats = np.ceil(counts.round() * share).astype(np.intp)
    return np.arange(len(rows)).repeat(repeats), (rows.weight / repeats).repeat(repeats)


def _is_grouped(rows: Rows) -> bool:
    hashes = pd.util.hash_pandas_object(rows.frame, index=False).to_numpy()
    keys = pd.DataFrame({"features": hashes, "label": rows.y})
    shared = keys.duplicated("features", keep=False).mean()
    return bool(shared >= MIN_SHARED_ROWS and not keys.duplicated().any())


def truncated(weight: Array, classes: Array) -> Array:
    """Cap each weight at √n times the mean in its class of n rows. Each class keeps its total.

    Otherwise one heavy row would stand for most of the table, and leave evidence for no rule.

    >>> truncated(np.array([97.0, 1, 1, 1]), np.zeros(4, int)).round(1).tolist()
    [94.3, 1.9, 1.9, 1.9]
    """
    counts, totals = np.bincount(classes), np.bincount(classes, weight)
    capped = np.minimum(weight, (totals / np.sqrt(counts.clip(1)))[classes])
    return capped * (totals[classes] / np.bincount(classes, capped)[classes])
