"""Moving a ramp's ends to round numbers in the feature's own units."""

import math
from dataclasses import replace

import numpy as np

from nsdt.models.ramp.sample import Conditions, Sample
from nsdt.rules.conditions import Ramp
from nsdt.table.schema import rows_to_learn_from

_DATE_STEPS = (86_400, 3600, 60)  # a day, an hour and a minute, in seconds
_LAST_SECOND = 253_402_300_799.0  # of the year 9999, which tables use for "no end"


def round_rules(rules: list[Conditions], sample: Sample) -> list[Conditions]:
    """Round every ramp. Where `sample` has few missing cells, those count as the median."""
    values = sample.with_columns_of(rules).values
    is_whole = {name: np.array_equal(x, x.round(), equal_nan=True) for name, x in values.items()}
    n_missing = {name: np.isnan(x).sum() for name, x in values.items()}

    def round_ramp(ramp: Ramp) -> Ramp:
        ramp = rounded(ramp, whole_numbers=is_whole[ramp.column.name])
        if n_missing[ramp.column.name] < rows_to_learn_from(len(sample)):
            return ramp.with_usual_for_missing()
        return ramp

    return [tuple(round_ramp(c) if c.kind == "ramp" else c for c in rule) for rule in rules]


def rounded(ramp: Ramp, *, whole_numbers: bool) -> Ramp:
    """Round each end to a step of 1 or 5 times a power of ten, at most a quarter of the width."""
    max_step = (ramp.high - ramp.low) / 4
    if max_step == 0:
        return ramp
    if ramp.column.is_date:
        step = max((step for step in _DATE_STEPS if step <= max_step), default=1)
        low, high = _ends_in_whole_steps(ramp, step)
        return replace(ramp, low=low, high=min(high, _LAST_SECOND))
    if whole_numbers and max_step < 1:
        low, high = _ends_in_whole_steps(ramp, 1)
        return replace(ramp, low=low, high=high)

    exponent = math.floor(math.log10(max_step))
    unit = 5 if max_step >= 5 * 10.0**exponent else 1
    # Parsing text gives the float nearest to the decimal number, which then prints as that number.
    low, high = (
        float(f"{round(end / 10.0**exponent / unit) * unit}e{exponent}")
        for end in (ramp.low, ramp.high)
    )
    return replace(ramp, low=low, high=high)


def _ends_in_whole_steps(ramp: Ramp, step: int) -> tuple[float, float]:
    low = float(round(ramp.low / step) * step)
    high = float(max(round(ramp.high / step) * step, low + step))
    return low, high
