"""Reasons that can go in a letter: only what pushed a row toward one outcome."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError, quote_all
from nsdt.explain.reasons import feature_effects, top_reasons
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import used_columns
from nsdt.table.cells import cell_text, name_key
from nsdt.table.columns import Column, Floats
from nsdt.table.levels import level_key

MIN_PUSH = 1e-9  # of the row's largest effect; anything less is rounding error


def reasons(rules: RuleModel, X: Any, n_reasons: int, toward: Any) -> pd.DataFrame:
    """Return the reason columns of `nsdt predict`."""
    if not isinstance(n_reasons, int | np.integer) or n_reasons < 1:
        raise InputError(f"n must be a whole number of 1 or more, and is {n_reasons!r}")
    if toward is None:
        return top_reasons(rules, X, n_reasons)
    frame, direction = rules.frame(X), _direction(rules, toward)
    pushes = feature_effects(rules, frame, direction)
    names, sizes = pushes.columns.to_numpy(), pushes.to_numpy()
    codes = np.array([reason_code(name) for name in names])
    least = MIN_PUSH * np.abs(sizes).max(axis=1, initial=0)
    sign = direction[0] if len(direction) == 1 else 1  # one output keeps its own sign
    columns = used_columns(rules)
    listed: dict[str, Any] = {}
    for rank, indices in enumerate(np.argsort(-sizes, axis=1, kind="stable").T[:n_reasons], 1):
        size = sizes[np.arange(len(sizes)), indices]
        is_push = size > least
        values = np.full(len(frame), None, dtype=object)
        for index in np.unique(indices[is_push]):
            rows, name = is_push & (indices == index), names[index]
            values[rows] = value_texts(columns[name], frame[name][rows])
        listed[f"reason_{rank}"] = _texts(names[indices], is_push)
        listed[f"reason_{rank}_effect"] = np.where(is_push, sign * size, np.nan)
        listed[f"reason_{rank}_value"] = _texts(values, is_push)
        listed[f"reason_{rank}_code"] = _texts(codes[indices], is_push)
    return pd.DataFrame(listed, index=pushes.index)


def reason_code(name: str) -> str:
    """Return a code that depends on the column's name alone, so every model gives the same."""
    return "R" + hashlib.sha256(name_key(name).encode()).hexdigest()[:6].upper()


def value_texts(column: Column, cells: pd.Series) -> NDArray[Any]:
    """Return each cell as the model read it. A level that it does not know stays as written."""
    if column.type == "numeric":
        distinct, places = np.unique(column.read(cells), return_inverse=True)
        texts = ["missing" if np.isnan(value) else column.format(value) for value in distinct]
        return np.array(texts, dtype=object)[places]
    codes = column.read(cells)
    values = np.array([*column.levels, None, "missing"], dtype=object)[codes]
    is_other = codes == len(column.levels)
    values[is_other] = [cell_text(cell) for cell in cells[is_other]]
    return values


def _direction(rules: RuleModel, toward: Any) -> Floats:
    """Return the weights of the outputs whose sum rises toward this outcome."""
    choices = rules.labels or ("lower", "higher")
    same = [place for place, choice in enumerate(choices) if choice == toward]
    key = level_key(cell_text(toward))
    alike = [place for place, choice in enumerate(choices) if level_key(cell_text(choice)) == key]
    if len(places := same or alike) != 1:
        raise InputError(
            f"there are no reasons toward {toward!r}; for {rules.target!r}, choose one of "
            f"{quote_all(list(map(str, choices)))}"
        )
    if rules.objective.n_outputs == 1:
        return np.array([1.0 if places[0] else -1.0])
    # Adding the same to every class changes nothing, so a push is measured against the others.
    return np.where(np.arange(len(choices)) == places[0], 1, -1 / (len(choices) - 1))


def _texts(values: NDArray[Any], is_shown: NDArray[np.bool_]) -> Any:
    return pd.array(np.where(is_shown, values.astype(object), np.array(None)), dtype="str")
