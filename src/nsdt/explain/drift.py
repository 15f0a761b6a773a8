"""Noticing columns with far more missing, unreadable or unseen values than in training."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from nsdt.rules.rule import used_columns
from nsdt.rules.ruleset import RuleSet

TIMES_TRAINING = 2
MARGIN = 0.05
MIN_ROWS = 5  # fewer such cells than this are chance, unless they could not be read at all


class Drift:
    """Counts the missing, unreadable and unseen cells of the columns that the rules use."""

    def __init__(self, rules: RuleSet) -> None:
        self._columns = used_columns(rules)
        self._counts: Counter[tuple[str, str]] = Counter()
        self._n_rows = 0

    def add(self, X: pd.DataFrame, unreadable: Mapping[str, int]) -> None:
        """Count a chunk, whose unreadable cells have become missing ones."""
        self._n_rows += len(X)
        for name, column in self._columns.items():
            self._counts[name, "unreadable"] += unreadable.get(name, 0)
            self._counts[name, "missing"] += int(X[name].isna().sum()) - unreadable.get(name, 0)
            if column.type == "categorical":
                is_other = column.read(X[name]) == len(column.levels)
                self._counts[name, "unseen or rare"] += int(np.sum(is_other))

    def warnings(self) -> list[str]:
        found = []
        for (name, kind), count in self._counts.items():
            column = self._columns[name]
            seen = f"{name!r} is {kind} in {count:,} of {self._n_rows:,} rows"
            if kind == "unreadable" and count:
                wanted = "dates" if column.type == "numeric" and column.is_date else "numbers"
                found.append(f"{seen}; it must hold {wanted}, so these count as missing")
            elif count >= min(MIN_ROWS, max(self._n_rows, 1)):
                is_level = kind != "missing" and column.type == "categorical"
                usual = getattr(column, "other_share" if is_level else "missing_share")
                share = count / self._n_rows
                if share > min(TIMES_TRAINING * usual + MARGIN, (1 + usual) / 2):
                    found.append(f"{seen} ({share:.0%}), against {usual:.0%} in training")
        return found
