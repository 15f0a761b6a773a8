"""How much evidence weighted rows hold."""

import numpy as np

from nsdt.models.ramp.sample import Array


def truncated(weight: Array, classes: Array) -> Array:
    """Cap each weight at √n times the mean in its class of n rows. Each class keeps its total.

    Otherwise one heavy row would stand for most of the table, and leave evidence for no rule.

    >>> truncated(np.array([97.0, 1, 1, 1]), np.zeros(4, int)).round(1).tolist()
    [94.3, 1.9, 1.9, 1.9]
    """
    counts, totals = np.bincount(classes), np.bincount(classes, weight)
    capped = np.minimum(weight, (totals / np.sqrt(counts.clip(1)))[classes])
    return capped * (totals[classes] / np.bincount(classes, capped)[classes])
