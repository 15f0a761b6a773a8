"""Checking the labels, amounts and exposure that a fit or a refit was given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.objectives import Objective
from nsdt.tabular.columns import Floats


def class_indices(labels: NDArray[Any], classes: Sequence[Any] | NDArray[Any]) -> NDArray[np.uint8]:
    """Return each label's position in `classes`, which must hold them all."""
    indices = np.zeros(len(labels), dtype=np.uint8)
    for index, label in enumerate(classes):
        indices[labels == label] = index
    return indices


def check_amounts(y: NDArray[Any], objective: Objective, name: str) -> Floats:
    """Return the target as floats, if the objective's loss is defined for all of them."""
    amounts = _numbers(y, name)
    if n_missing := int(np.isnan(amounts).sum()):
        raise InputError(f"{name} is missing (NaN) in {n_missing} rows; leave those rows out")
    objective.check_amounts(amounts, name)
    return amounts


def check_exposure(exposure: Any, n_rows: int, objective: Objective) -> Floats:
    """Return one exposure per row, which is 1 if none is given."""
    if exposure is None:
        return np.ones(n_rows)
    if objective.task != "regression":
        raise InputError("exposure needs a target of counts or amounts; leave it out for classes")
    sizes = _numbers(np.asarray(exposure), "exposure")
    if sizes.shape != (n_rows,):
        raise InputError(f"exposure has shape {sizes.shape}; give one per row, ({n_rows},)")
    if n_bad := int((~np.isfinite(sizes) | (sizes <= 0)).sum()):
        raise InputError(
            f"exposure is 0, negative, infinite or missing in {n_bad} of {n_rows} rows, and a rate "
            "needs an exposure above 0; leave those rows out"
        )
    return sizes


def _numbers(values: NDArray[Any], name: str) -> Floats:
    if values.dtype.kind in "cmM":
        raise InputError(f"{name} must hold real numbers, not {values.dtype}; convert it first")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers; convert it first ({error})") from None
