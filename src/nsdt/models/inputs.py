"""Checking what `fit` was given, and turning it into training and validation rows."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from nsdt.errors import InputError
from nsdt.tabular.column_types import training_frame
from nsdt.tabular.columns import Floats
from nsdt.tabular.copies import draw_rows, find_originals
from nsdt.tabular.frames import check_sample_weight, matching_frame, named_frame, quote_all

VALIDATION_SHARE = 0.15
MAX_HELD_OUT = 50_000  # more validation rows than this add time and no precision


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame
    y: NDArray[np.uint8]  # 1 for the second class
    weight: Floats  # the sample weight times the class weight

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.frame.iloc[rows], self.y[rows], self.weight[rows])

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True)
class Inputs:
    rows: Rows  # all rows of X whose weight is not 0
    given_val: Rows | None
    classes: NDArray[Any]
    class_weights: Floats
    target: str
    seed: int
    has_sample_weight: bool = False  # that differs between rows
    has_text_names: bool = False  # X named its columns, and with text

    def split(self) -> tuple[Rows, Rows]:
        """Return training and validation rows. Without X_val, a stratified share is held out."""
        if self.given_val is not None:
            return self.rows, self.given_val
        share = min(VALIDATION_SHARE, MAX_HELD_OUT / len(self.rows))
        originals = find_originals(self.rows.frame, self.rows.y)
        held_out = draw_rows(self.rows.y, originals, lambda n: int(share * n), self.seed)
        if len(np.unique(self.rows.y[held_out])) < 2:  # a class has too few rows to spare any
            return self.rows, self.rows
        return self.rows.take(~held_out), self.rows.take(held_out)


def check_inputs(
    X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, class_weight: Any, seed: int
) -> Inputs:
    named = named_frame(X)
    frame = training_frame(X if named is None else named)
    labels = _labels(y, len(frame), "y")
    weight = check_sample_weight(sample_weight, len(frame))
    if not weight.all():
        frame, labels, weight = frame[weight > 0], labels[weight > 0], weight[weight > 0]
    classes = _two_classes(labels)
    is_second = (labels == classes[1]).astype(np.uint8)
    per_class = _class_weights(class_weight, classes, np.bincount(is_second, weight))
    rows = Rows(frame, is_second, weight * per_class[is_second])

    if (X_val is None) != (y_val is None):
        raise InputError("X_val and y_val go together; pass both or neither")
    given_val = None
    if X_val is not None:
        val_frame = matching_frame(X_val, frame.columns.tolist())
        val_labels = _labels(y_val, len(val_frame), "y_val")
        if unknown := [v for v in pd.unique(val_labels).tolist() if v not in classes.tolist()]:
            raise InputError(f"y_val has {quote_all(unknown)}, and y has only {classes.tolist()}")
        val_y = (val_labels == classes[1]).astype(np.uint8)
        given_val = Rows(val_frame, val_y, per_class[val_y])
    name = getattr(y, "name", None)
    return Inputs(
        rows,
        given_val,
        classes,
        per_class,
        target="target" if name is None or name == "" else str(name),
        seed=seed,
        has_sample_weight=bool(weight.min() < weight.max()),
        has_text_names=named is not None and named.columns.tolist() == frame.columns.tolist(),
    )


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


def _two_classes(labels: NDArray[Any]) -> NDArray[Any]:
    classes = pd.unique(labels)
    values = classes.tolist()
    if len(values) == 1:
        raise InputError(f"the target has only one class, {values[0]!r}; two are needed")
    if classes.dtype.kind == "f" and not all(value.is_integer() for value in values):
        raise InputError(
            f"Unknown label type: the target is continuous ({quote_all(values, most=3)}); "
            "cut it into two classes first"
        )
    if len(values) > 2:
        raise InputError(
            f"Only binary classification is supported. The target has {len(values)} classes "
            f"({quote_all(values, most=4)}); merge them into two, or wrap the model in "
            "scikit-learn's OneVsRestClassifier"
        )
    if classes.dtype.kind not in "biuf" and not all(isinstance(value, str) for value in values):
        raise InputError(f"Unknown label type: {values}; use text, numbers or booleans, not a mix")
    return np.sort(classes)


def _class_weights(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    if class_weight == "balanced":
        return np.asarray(totals.sum() / (2 * totals))
    given, labels = class_weight or {}, classes.tolist()
    if not set(given).issubset(labels) or not all(0 < w < np.inf for w in given.values()):
        raise InputError(f"class_weight is {given!r}; it must map {labels} to positive numbers")
    return np.array([given.get(label, 1.0) for label in labels], dtype=np.float64)
