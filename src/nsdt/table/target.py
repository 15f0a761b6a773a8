"""What a model predicts: its name, labels and objective, and the names of its row weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError, quote_all
from nsdt.table.cells import cell_text, distinct_values
from nsdt.table.columns import Floats
from nsdt.table.levels import LevelMatcher
from nsdt.table.objectives import Objective, for_classes

Label = bool | int | float | str


@dataclass(frozen=True)
class Target:
    """Encodes labels and decodes predictions. `objective` has the link, loss and scores."""

    name: str
    objective: Objective
    labels: tuple[Label, ...] = ()  # empty for an amount; of two, the positive one is second
    class_weights: tuple[float, ...] = ()  # one per label; empty if they are equal
    exposure: str | None = None  # the column's name, if the fit had one
    sample_weight: str | None = None  # likewise

    @classmethod
    def of_classes(cls, name: str, labels: Sequence[Label]) -> "Target":
        return cls(name, for_classes(len(labels)), tuple(labels))

    def encode(self, y: Any, name: str = "y") -> NDArray[Any]:
        """Return each label's index in `labels`, or the amounts as floats.

        Labels are matched as levels are, so `"YES"` is `"yes"` and `1.0` is `1`.

        >>> Target.of_classes("churn", ["no", "yes"]).encode(["YES", "no"]).tolist()
        [1, 0]
        """
        given = np.asarray(y)
        if n_missing := int(pd.isna(given).sum()):
            raise InputError(f"{name} is missing (NaN) in {n_missing} rows; leave those rows out")
        if not self.labels:
            amounts = as_numbers(given, name)
            self.objective.check_amounts(amounts, name)
            return amounts
        known = [cell_text(label) for label in self.labels]
        indices, values = distinct_values(pd.Series(given, name=name))
        matcher = LevelMatcher(known)
        meant = [matcher.match(text) or text for text in map(cell_text, values)]
        if unknown := [label for label in meant if label not in known]:
            listed = f"{known[0]!r} and {known[1]!r}" if len(known) == 2 else quote_all(known)
            raise InputError(
                f"{name} has {quote_all(unknown, most=4)}, and the model knows only {listed}; "
                "spell the labels as in training, or leave such rows out (--missing in a command)"
            )
        return np.array([known.index(label) for label in meant], dtype=np.uint8)[indices]

    def decode(self, predictions: Floats) -> NDArray[Any]:
        """Return each row's likeliest label, or its amount."""
        return np.array(self.labels)[predictions.argmax(axis=1)] if self.labels else predictions


def as_numbers(values: NDArray[Any], name: str) -> Floats:
    if values.dtype.kind in "cmM":
        raise InputError(f"{name} must hold real numbers, not {values.dtype}; convert it first")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers; convert it first ({error})") from None
