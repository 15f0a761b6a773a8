"""What a user allows a model of ramp rules to be, checked against the table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from nsdt.errors import InputError, quote_all
from nsdt.limits import check_limit
from nsdt.models.ramp.sample import Conditions
from nsdt.rules.conditions import required_sign
from nsdt.table.columns import Column
from nsdt.table.objectives import Objective

MAX_SPECIAL_VALUES = 20  # of one column


@dataclass(frozen=True)
class Constraints:
    max_rules: int
    max_conditions: int
    monotonic: Mapping[str, int] = field(default_factory=dict)
    no_interaction: frozenset[str] = frozenset()
    n_special: int = 0  # the first rules of a model test one special value each, and always stay

    def signs(self, rules: Sequence[Conditions]) -> list[int | None]:
        return [required_sign(rule, self.monotonic) for rule in rules]


def check_monotonic(given: Any, columns: Sequence[Column], objective: Objective) -> dict[str, int]:
    """Check `monotonic_cst`, and return 1 or -1 for each constrained column."""
    names = [column.name for column in columns]
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(names),):
            raise InputError(
                f"monotonic_cst must map names to -1, 0 or 1, or list one for each of the "
                f"{len(names)} columns, not {given!r}"
            )
        given = dict(zip(names, given, strict=True))
    check_names("monotonic_cst", given, names)
    for name, direction in given.items():
        if direction not in (-1, 0, 1):
            raise InputError(f"monotonic_cst must be -1, 0 or 1 for {name!r}, not {direction!r}")
        if direction and columns[names.index(str(name))].type != "numeric":
            raise InputError(
                f"{name!r} is categorical and has no order; give it as numbers, or drop it from "
                "monotonic_cst"
            )
    if objective.n_outputs > 1 and any(given.values()):
        raise InputError(
            "monotonic constraints need two classes or an amount: more classes have no one score "
            "that could rise or fall; drop monotonic_cst, or fit one class against the rest"
        )
    return {str(name): int(direction) for name, direction in given.items() if direction}


def check_special(given: Any, frame: pd.DataFrame, max_rules: int) -> dict[str, list[float]]:
    """Check `special`, and return the distinct values of each column."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(
            f"special must map names to values, as {{'late': [96, 98]}}, not {given!r}"
        )
    check_names("special", given, frame.columns.tolist())
    special = {}
    for name, values in given.items():
        listed = np.ravel(np.array(values, dtype=object)).tolist()
        if not all(isinstance(value, Real) and math.isfinite(value) for value in listed):
            raise InputError(f"special must list finite numbers for {name!r}, not {values!r}")
        if frame[str(name)].dtype.kind not in "iuf":
            raise InputError(f"{name!r} does not hold numbers, so it needs no special values")
        special[str(name)] = sorted(set(map(float, listed)))
        check_limit(len(listed), MAX_SPECIAL_VALUES, "special values", f"make {name!r} categorical")
    if (n_values := sum(map(len, special.values()))) > max_rules:
        raise InputError(
            f"each of the {n_values} special values takes a rule; raise max_rules from {max_rules}"
        )
    return special


def check_names(argument: str, given: Any, names: Sequence[str]) -> frozenset[str]:
    listed = [] if given is None else [given] if isinstance(given, str) else list(given)
    if unknown := [name for name in listed if str(name) not in names]:
        raise InputError(f"{argument} names {quote_all(unknown)}, which X does not have")
    return frozenset(map(str, listed))
