"""The mean target of each bin or level, by which trees and baselines order them."""

import numpy as np

from nsdt.table.columns import Codes, Floats

SMOOTHING_ROWS = 20  # pulls a rare level's mean toward the overall mean


def smoothed_means(codes: Codes, n_codes: int, targets: Floats, weight: Floats) -> Floats:
    """Return the (n_outputs, n_codes) means of (n_outputs, n_rows) targets."""
    indices = codes.astype(np.intp)
    total = np.bincount(indices, weight, minlength=n_codes)
    sums = np.array([np.bincount(indices, weight * row, minlength=n_codes) for row in targets])
    smoothing = SMOOTHING_ROWS * total.sum() / len(codes)
    return (sums + smoothing * sums.sum(axis=1, keepdims=True) / total.sum()) / (total + smoothing)


def along_one_axis(means: Floats, counts: Floats) -> Floats:
    """Reduce (n_outputs, n_codes) means to one number per code.

    Many classes are projected on their first principal component, as in Coppersmith, Hong and
    Hosking 1999 (https://doi.org/10.1023/A:1009869804967).

    >>> means = np.array([[0.8, 0.1, 0.5], [0.1, 0.8, 0.4], [0.1, 0.1, 0.1]])
    >>> int(along_one_axis(means, np.ones(3)).argsort()[1])  # the mixed level lies between
    2
    """
    if len(means) == 1:
        return means[0]
    axis = np.linalg.eigh(np.cov(means, aweights=counts, ddof=0)).eigenvectors[:, -1]
    return axis * np.sign(axis[np.abs(axis).argmax()]) @ means  # LAPACK leaves the sign open
