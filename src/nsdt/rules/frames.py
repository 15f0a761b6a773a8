"""A caller's table as the frame that a model reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from nsdt.rules.rule import used_columns
from nsdt.tabular.frames import matching_frame

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd

    from nsdt.rules.ruleset import RuleSet


def frame_for(model: RuleSet, X: Any) -> pd.DataFrame:
    """Return X under the model's names. It must have the columns that the rules use."""
    return matching_frame(X, [column.name for column in model.columns], needed=used_columns(model))
