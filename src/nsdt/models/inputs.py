"""Checking what `fit` was given, and turning it into training and validation rows."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from nsdt.errors import InputError, quote_all
from nsdt.limits import MAX_CLASSES, check_limit
from nsdt.table.cells import from_arrow
from nsdt.table.column_types import training_frame
from nsdt.table.columns import Floats
from nsdt.table.frames import as_frame, matching_frame, named_frame
from nsdt.table.objectives import LOSSES, Objective, Scale
from nsdt.table.rows import Rows, check_sample_weight, column_name
from nsdt.table.target import Target

VALIDATION_SHARE = 0.15


@dataclass(frozen=True)
class Inputs:
    rows: Rows  # all rows of X whose weight is not 0
    given_val: Rows | None
    classes: NDArray[Any]  # the target's labels with the dtype of y
    seed: int
    has_text_names: bool = False  # X named its columns, and with text
    given_X: Any = None  # as it was passed, for a teacher that does its own preprocessing
    is_kept: NDArray[np.bool_] | None = None  # its rows that are in `rows`, unless all are

    @property
    def objective(self) -> Objective:
        return self.rows.objective

    def split(self) -> tuple[Rows, Rows]:
        """Return training and validation rows. Without X_val, a share is held out."""
        rows = self.rows.ungrouped()
        if self.given_val is not None:
            return rows, self.given_val
        held_out = rows.hold_out(VALIDATION_SHARE, self.seed, whole=int)
        lacks_class = len(np.unique(rows.y[~held_out])) < len(self.classes)
        if lacks_class or len(np.unique(rows.y[held_out])) < 2:  # too few rows for a split
            return rows, rows
        return rows.take(~held_out), rows.take(held_out)

    def standardized_split(self) -> tuple[Rows, Rows, Scale]:
        """Return `split` with amounts of about unit size, and the scale that undoes that."""
        rows, val = self.split()
        y, scale = self.objective.standardize(rows.y, rows.weight)
        scaled = replace(rows, y=y)
        if val is rows:
            return scaled, scaled, scale
        return scaled, replace(val, y=self.objective.on_scale(val.y, scale)), scale


def check_inputs(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    seed: int,
    loss: str | None = None,
    class_weight: Any = None,
    exposure: Any = None,
    groups: Any = None,
    time: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    exposure_val: Any = None,
) -> Inputs:
    """Check the arguments of `fit`. With a `loss`, y has amounts, and otherwise classes.

    `sample_weight`, `exposure`, `groups` and `time` may each name a column of X, which is then
    not a feature.
    """
    named = named_frame(X)
    roles = (sample_weight, exposure, groups, time)
    if named is not None and (role_names := [role for role in roles if isinstance(role, str)]):
        sample_weight, exposure, groups, time = (_column(named, role) for role in roles)
        if isinstance(roles[1], str) and X_val is not None and exposure_val is None:
            exposure_val = _column(as_frame(X_val), roles[1])
        if isinstance(roles[0], str) and X_val is not None and sample_weight_val is None:
            sample_weight_val = as_frame(X_val).get(roles[0])
        X = named = named.drop(columns=role_names)
    frame = training_frame(X if named is None else named)
    given = _labels(y, len(frame), "y")
    weight = check_sample_weight(1 if sample_weight is None else sample_weight, len(frame))
    is_kept, name = weight > 0, column_name(y, pd.DataFrame(), "target")

    classes = np.array([]) if loss else _classes(given[is_kept])
    target = Target(name, LOSSES[loss]) if loss else Target.of_classes(name, classes.tolist())
    if exposure is not None:
        target = replace(target, exposure=column_name(exposure, frame, "exposure"))
    if (weight[is_kept] != 1).any():
        target = replace(target, sample_weight=column_name(sample_weight, frame, "sample_weight"))
    # A row of weight 0 may have a label that no other row has.
    given = np.where(is_kept, given, given[is_kept.argmax()])
    rows = Rows.check(frame, target, given, weight, exposure, groups, time).without_zero_weights()
    if rows.objective.link_name == "log" and not rows.y.any():
        raise InputError("y is 0 in every row, so there is no rate to fit; add rows above 0")
    if class_weight is not None:
        per_class = _class_weights(class_weight, classes, np.bincount(rows.y, rows.weight))
        rows = replace(rows, target=replace(target, class_weights=tuple(per_class.tolist())))

    if (X_val is not None and exposure is not None) != (exposure_val is not None):
        raise InputError("give exposure_val if, and only if, you give both exposure and X_val")
    has_text_names = named is not None and named.columns.tolist() == frame.columns.tolist()
    val = _given_val(X_val, y_val, sample_weight_val, exposure_val, rows)
    return Inputs(rows, val, classes, seed, has_text_names, X, None if is_kept.all() else is_kept)


def _column(frame: pd.DataFrame, role: Any) -> Any:
    if not isinstance(role, str):
        return role
    if role not in frame.columns:
        raise InputError(f"X has no column {role!r}; name one of its columns, or pass the values")
    return from_arrow(frame[role])


def _given_val(X_val: Any, y_val: Any, weight: Any, exposure: Any, rows: Rows) -> Rows | None:
    if (X_val is None) != (y_val is None):
        raise InputError("X_val and y_val go together; pass both or neither")
    if X_val is None:
        return None
    frame = matching_frame(X_val, rows.frame.columns.tolist())
    labels = _labels(y_val, len(frame), "y_val")
    return Rows.check(frame, rows.target, labels, weight, exposure, name="y_val")


def _labels(y: Any, n_rows: int, name: str) -> NDArray[Any]:
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None")
    labels = y.to_numpy() if isinstance(y, pd.Series) else column_or_1d(y, warn=True)
    if len(labels) != n_rows or n_rows == 0:
        raise InputError(f"{name} has {len(labels)} labels for {n_rows} rows; give one per row")
    if n_missing := int(pd.isna(labels).sum()):
        raise InputError(f"{name} is missing (NaN) in {n_missing} rows; leave those rows out")
    if labels.dtype != object:
        return labels
    if any(isinstance(label, Decimal) for label in pd.unique(labels)):  # as from a database
        labels = np.array([_from_decimal(label) for label in labels], dtype=object)
    return pd.Series(labels).infer_objects().to_numpy()


def _from_decimal(label: Any) -> Any:
    if not isinstance(label, Decimal):
        return label
    return int(label) if float(label).is_integer() else float(label)


def _classes(labels: NDArray[Any]) -> NDArray[Any]:
    classes = pd.unique(labels)
    values = classes.tolist()
    if len(values) == 1:
        raise InputError(f"the target has only one class, {values[0]!r}; two are needed")
    if classes.dtype.kind == "f" and not all(value.is_integer() for value in values):
        raise InputError(
            f"Unknown label type: the target is continuous ({quote_all(values, most=3)}); "
            "use a regressor, or cut it into classes first"
        )
    check_limit(len(values), MAX_CLASSES, "classes", "merge the rare ones, or use a regressor")
    if classes.dtype.kind not in "biuf" and not all(isinstance(value, str) for value in values):
        raise InputError(
            f"Unknown label type: {quote_all(values)}; use text, numbers or booleans, not a mix"
        )
    return np.sort(classes)


def _class_weights(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    if class_weight == "balanced":
        return np.asarray(totals.sum() / (len(totals) * totals))
    given, labels = class_weight or {}, classes.tolist()
    if not set(given).issubset(labels) or not all(0 < w < np.inf for w in given.values()):
        raise InputError(f"class_weight is {given!r}; it must map {labels} to positive numbers")
    return np.array([given.get(label, 1.0) for label in labels], dtype=np.float64)
