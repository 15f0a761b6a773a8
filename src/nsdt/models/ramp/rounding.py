"""Moving a ramp's ends to round numbers in the feature's own units."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from nsdt.models.ramp.sample import Conditions, read_columns
from nsdt.rules.ramps import Ramp
from nsdt.tabular.schema import rows_to_learn_from

_DATE_STEPS = (86_400, 3600, 60, 1)
_LAST_SECOND = 253_402_300_799.0  # of the year 9999, which tables use for "no end"


def round_rules(rules: list[Conditions], frame: pd.DataFrame) -> list[Conditions]:
    values = read_columns((c for rule in rules for c in rule if c.kind == "ramp"), frame)
    is_whole = {name: np.array_equal(x, x.round(), equal_nan=True) for name, x in values.items()}
    n_missing = {name: np.isnan(x).sum() for name, x in values.items()}

    def finish(ramp: Ramp) -> Ramp:
        ramp = rounded(ramp, whole_numbers=is_whole[ramp.column.name])
        learned = n_missing[ramp.column.name] >= rows_to_learn_from(len(frame))
        return ramp if learned else ramp.with_usual_for_missing()

    return [tuple(finish(c) if c.kind == "ramp" else c for c in rule) for rule in rules]


def rounded(ramp: Ramp, *, whole_numbers: bool) -> Ramp:
    """Round each end to a power of ten, or half of one, of at most a quarter of the width."""
    quarter = (ramp.high - ramp.low) / 4
    if quarter == 0:
        return ramp
    if ramp.column.is_date or (whole_numbers and quarter < 1):
        step = next((s for s in _DATE_STEPS if ramp.column.is_date and s <= quarter), 1)
        low = float(round(ramp.low / step) * step)
        high = float(max(round(ramp.high / step) * step, low + step))
        return replace(ramp, low=low, high=min(high, _LAST_SECOND) if ramp.column.is_date else high)
    exponent = math.floor(math.log10(quarter))
    unit = 5 if quarter >= 5 * 10.0**exponent else 1
    # Going through text gives the float nearest to the decimal, which then prints as it.
    low, high = (
        float(f"{round(end / 10.0**exponent / unit) * unit}e{exponent}")
        for end in (ramp.low, ramp.high)
    )
    return replace(ramp, low=low, high=high)
