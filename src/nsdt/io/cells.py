"""A column's raw cells, and which of them are missing."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nsdt.errors import InputError
from nsdt.io.names import name_key

# Lower case. The first are missing in any column; the second can also be real levels.
NEVER_LEVELS = frozenset(
    ["", "?", "n/a", "nan", "nat", "null", "(null)", "<na>", "\\n", "#n/a", "#div/0!", "#value!",
     "#ref!", "#num!", "#name?", "#null!"]
)  # fmt: skip
MISSING = NEVER_LEVELS | {"na", "n.a.", "none", "nil", "missing", "-", "--", "–", "—", "."}

_PLAIN_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?", re.ASCII)


def prepare(raw: pd.Series, name: str) -> pd.Series:
    """Return the cells as trimmed text, unless Parquet has typed them as numbers or dates."""
    if isinstance(raw.dtype, pd.ArrowDtype):
        raw = _from_arrow(raw, name)
    return (raw.str.strip() if is_text(raw) else raw).rename(name)


def is_text(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype)


def is_nested(raw: pd.Series) -> bool:
    return isinstance(raw.dtype, pd.ArrowDtype) and pa.types.is_nested(raw.dtype.pyarrow_dtype)


def is_declared_categorical(raw: pd.Series) -> bool:
    return isinstance(raw.dtype, pd.ArrowDtype) and pa.types.is_dictionary(raw.dtype.pyarrow_dtype)


def _from_arrow(raw: pd.Series, name: str) -> pd.Series:
    values = pa.array(raw.array)
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    kind = values.type
    try:
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            cells = values.cast(pa.timestamp("us"), safe=False).to_pandas()  # in UTC
        elif pa.types.is_duration(kind):
            cells = values.to_pandas().dt.total_seconds()
        elif pa.types.is_floating(kind):
            cells = values.cast(pa.float64()).to_pandas()
        elif pa.types.is_decimal(kind):  # through text, which gives the nearest float
            cells = values.cast(pa.string()).cast(pa.float64()).to_pandas()
        else:  # integers too: as floats, long codes would lose their last digits
            cells = pd.Series(pd.array(values.cast(pa.large_string()).fill_null(""), "str"))
    except pa.ArrowException:
        raise InputError(
            f"column {name!r} holds {kind}, not numbers, dates or text; leave it out with --drop"
        ) from None
    return cells.set_axis(raw.index)


def without_missing(cells: pd.Series, codes: Collection[str]) -> pd.Series:
    """Return the cells that are neither a usual spelling of missing nor one of these codes."""
    if not is_text(cells):
        return cells.dropna()
    spellings = [*MISSING, *(code.strip().lower() for code in codes)]
    lower = pc.utf8_lower(pa.array(cells.array))
    is_missing = pc.is_in(lower, pa.array(spellings, lower.type)).to_numpy(zero_copy_only=False)
    return cells[~is_missing] if is_missing.any() else cells


def blank_codes(values: pd.Series, codes: Collection[str]) -> pd.Series:
    """Blank the numbers or dates that equal a code, however the file spells them."""
    for code in codes:
        with suppress(ValueError):
            if values.dtype.kind == "M":
                values = values.mask(values == pd.to_datetime(code, format="ISO8601"))
            else:
                values = values.mask(values == np.float64(code.replace(",", ".")))
    return values


def level_key(level: str) -> str:
    """
    >>> level_key(" Yes"), level_key("1.0"), level_key("007"), level_key("2,50")
    ('yes', '1', '7', '2.5')
    """
    key = name_key(level)
    if not _PLAIN_NUMBER.fullmatch(key) or re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", key):
        return key
    whole, _, fraction = key.lstrip("+-").replace(",", ".").partition(".")
    number = f"{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".rstrip(".")
    return "-" * (key[0] == "-" and number != "0") + number


def first_of(cells: pd.Series) -> str:
    """Name the column, and the place and value of the first of these cells."""
    value = str(cells.iloc[0])[:60]
    return f"column {cells.name!r} has {value!r} on {cells.index.name} {cells.index[0]}"
