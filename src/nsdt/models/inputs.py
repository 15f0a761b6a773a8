"""Checking what `fit` was given, and turning it into training and validation rows."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from nsdt.errors import InputError
from nsdt.limits import MAX_CLASSES, check_limit
from nsdt.objectives import Objective, Scale, for_classes
from nsdt.rules.targets import check_amounts, check_exposure, class_indices
from nsdt.tabular.column_types import training_frame
from nsdt.tabular.columns import Floats
from nsdt.tabular.copies import draw_rows, find_originals
from nsdt.tabular.frames import check_sample_weight, matching_frame, named_frame, quote_all

VALIDATION_SHARE = 0.15
MAX_HELD_OUT = 50_000  # more validation rows than this add time and no precision


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame
    y: NDArray[Any]  # the index of a class, or an amount per unit of exposure
    weight: Floats  # the sample weight times the class weight or the exposure

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.frame.iloc[rows], self.y[rows], self.weight[rows])

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True)
class Inputs:
    rows: Rows  # all rows of X whose weight is not 0
    given_val: Rows | None
    objective: Objective
    classes: NDArray[Any]  # empty for an amount
    class_weights: Floats
    target: str
    seed: int
    has_sample_weight: bool = False  # that differs between rows
    has_text_names: bool = False  # X named its columns, and with text
    exposure: Floats | None = None  # of `rows`
    exposure_name: str | None = None
    given_X: Any = None  # as it was passed, for a teacher that does its own preprocessing
    is_kept: NDArray[np.bool_] | None = None  # its rows that are in `rows`, unless all are

    def split(self) -> tuple[Rows, Rows]:
        """Return training and validation rows. Without X_val, a stratified share is held out."""
        if self.given_val is not None:
            return self.rows, self.given_val
        share = min(VALIDATION_SHARE, MAX_HELD_OUT / len(self.rows))
        originals = find_originals(self.rows.frame, self.rows.y)
        strata = self.objective.strata(self.rows.y)
        held_out = draw_rows(strata, originals, lambda n: int(share * n), self.seed)
        if len(np.unique(self.rows.y[held_out])) < 2:  # there are too few rows to spare any
            return self.rows, self.rows
        return self.rows.take(~held_out), self.rows.take(held_out)

    def standardized_split(self) -> tuple[Rows, Rows, Scale]:
        """Return `split` with amounts of about unit size, and the scale that undoes that."""
        rows, val = self.split()
        y, scale = self.objective.standardize(rows.y, rows.weight)
        scaled = replace(rows, y=y)
        if val is rows:
            return scaled, scaled, scale
        return scaled, replace(val, y=self.objective.on_scale(val.y, scale)), scale


def check_inputs(
    X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, class_weight: Any, seed: int
) -> Inputs:
    """Check the arguments of a classifier's `fit`."""
    given, _, facts = _given_rows(X, y, sample_weight)
    classes = _classes(given.y)
    indices = class_indices(given.y, classes)
    per_class = _class_weights(class_weight, classes, np.bincount(indices, given.weight))
    rows = Rows(given.frame, indices, given.weight * per_class[indices])
    if (val := _given_val(X_val, y_val, rows)) is not None:
        if unknown := [v for v in pd.unique(val.y).tolist() if v not in classes.tolist()]:
            raise InputError(f"y_val has {quote_all(unknown)}, and y has only {classes.tolist()}")
        indices = class_indices(val.y, classes)
        val = Rows(val.frame, indices, per_class[indices])
    return Inputs(rows, val, for_classes(len(classes)), classes, per_class, seed=seed, **facts)


def check_regression_inputs(
    X: Any,
    y: Any,
    sample_weight: Any,
    X_val: Any,
    y_val: Any,
    objective: Objective,
    seed: int,
    exposure: Any = None,
    exposure_val: Any = None,
) -> Inputs:
    """Check the arguments of a regressor's `fit`, and turn amounts into rates."""
    given, is_kept, facts = _given_rows(X, y, sample_weight)
    sizes = check_exposure(exposure, len(is_kept), objective)[is_kept]
    amounts = check_amounts(given.y, objective, "y")
    if objective.link_name == "log" and not amounts.any():
        raise InputError("y is 0 in every row, so there is no rate to fit; add rows above 0")
    rows = Rows(given.frame, amounts / sizes, given.weight * sizes)
    if (X_val is not None and exposure is not None) != (exposure_val is not None):
        raise InputError("give exposure_val if, and only if, you give both exposure and X_val")
    if (val := _given_val(X_val, y_val, rows)) is not None:
        val_sizes = check_exposure(exposure_val, len(val), objective)
        val = Rows(val.frame, check_amounts(val.y, objective, "y_val") / val_sizes, val_sizes)
    if exposure is not None:
        facts |= {"exposure": sizes, "exposure_name": _name(exposure, "exposure")}
    return Inputs(rows, val, objective, np.array([]), np.array([]), seed=seed, **facts)


def _given_rows(
    X: Any, y: Any, sample_weight: Any
) -> tuple[Rows, NDArray[np.bool_], dict[str, Any]]:
    """Return the rows whose weight is not 0, which rows those are, and fields of `Inputs`."""
    named = named_frame(X)
    frame = training_frame(X if named is None else named)
    rows = Rows(frame, _labels(y, len(frame), "y"), check_sample_weight(sample_weight, len(frame)))
    is_kept = rows.weight > 0
    rows = rows if is_kept.all() else rows.take(is_kept)
    facts = {
        "target": _name(y, "target"),
        "has_sample_weight": bool(rows.weight.min() < rows.weight.max()),
        "has_text_names": named is not None and named.columns.tolist() == frame.columns.tolist(),
        "given_X": X,
        "is_kept": None if is_kept.all() else is_kept,
    }
    return rows, is_kept, facts


def _given_val(X_val: Any, y_val: Any, rows: Rows) -> Rows | None:
    if (X_val is None) != (y_val is None):
        raise InputError("X_val and y_val go together; pass both or neither")
    if X_val is None:
        return None
    frame = matching_frame(X_val, rows.frame.columns.tolist())
    return Rows(frame, _labels(y_val, len(frame), "y_val"), np.ones(len(frame)))


def _name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return default if name is None or name == "" else str(name)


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
