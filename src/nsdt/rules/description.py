"""Bringing what a model keeps of its training rows up to date."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from numpy.typing import NDArray

from nsdt.rules.reference import ScoreBins, code_shares
from nsdt.rules.rule import Rule
from nsdt.rules.statistics import with_statistics
from nsdt.tabular.columns import Column, Floats

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd

    from nsdt.rules.ruleset import RuleSet

Model = TypeVar("Model", bound="RuleSet")


def with_columns(model: Model, columns: Iterable[Column]) -> Model:
    """Return the model with these columns in place of those of the same names."""
    by_name = {column.name: column for column in (*model.columns, *columns)}

    def linked(rule: Rule) -> Rule:
        conditions: Sequence[Any] = rule.conditions
        relinked = (replace(c, column=by_name[c.column.name]) for c in conditions)
        return replace(rule, conditions=tuple(relinked))

    return replace(model, columns=tuple(by_name.values()), rules=tuple(map(linked, model.rules)))


def described(
    model: Model, frame: pd.DataFrame, y: NDArray[Any], exposure: Floats | None = None
) -> Model:
    """Return the model with all that it keeps of its training rows measured on these."""
    columns = [replace(column, shares=code_shares(column, frame)) for column in model.columns]
    scores = model.decision_function(frame).reshape(len(frame), -1)
    measured = replace(
        model,
        rules=with_statistics(model.rules, frame, y, model.objective, exposure),
        score_bins=tuple(map(ScoreBins.of, scores.T)),
        n_reference_rows=len(frame),
    )
    return with_columns(measured, columns)
