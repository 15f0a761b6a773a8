"""What every reader of a column needs: its distinct values, their text, and where a cell is."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nsdt.errors import InputError

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_MAX_EXPONENT = 100  # of a Decimal that is written out in full


def is_text(cells: pd.Series) -> bool:
    return cells.dtype.name in ("str", "string")


def from_arrow(cells: pd.Series) -> pd.Series:
    """Convert cells that have an Arrow type, as Polars and Parquet give them, to pandas types."""
    if not hasattr(cells.dtype, "pyarrow_dtype"):
        return cells
    import pandas as pd
    import pyarrow as pa

    values = pa.array(cells.array)
    try:
        if pa.types.is_binary(values.type) or pa.types.is_large_binary(values.type):
            values = values.cast(pa.large_string())  # older Parquet writers store text so
        if pa.types.is_integer(values.type) and values.null_count:
            # As floats, long whole numbers would lose their last digits.
            is_signed = pa.types.is_signed_integer(values.type)
            dtype = pd.Int64Dtype() if is_signed else pd.UInt64Dtype()
            converted = values.to_pandas(types_mapper=lambda _: dtype)
        else:
            converted = values.to_pandas(date_as_object=False)
    except (pa.ArrowException, ValueError, OverflowError):
        raise _unusable(cells, str(values.type)) from None
    return converted.set_axis(cells.index).rename(cells.name)


def distinct_values(cells: pd.Series) -> tuple[NDArray[np.integer], list[Any]]:
    """Return each cell's index into the distinct values (-1 if it is null), and those values."""
    if cells.dtype.name == "category":
        return cells.array.codes, cells.array.categories.tolist()
    try:
        indices, distinct = from_arrow(cells).array.factorize()
    except TypeError:
        raise _unusable(cells, "lists or records") from None
    values = distinct.tolist()
    if cells.dtype == object and not {0, 1}.isdisjoint(values):
        import pandas as pd

        # True equals 1 in Python, so whichever came first would stand for both.
        if pd.api.types.infer_dtype(cells).startswith("mixed"):
            apart = [str(c) if isinstance(c, bool | np.bool_) else c for c in cells.tolist()]
            indices, distinct = pd.Series(apart, dtype=object).array.factorize()
            values = distinct.tolist()
    return indices, values


def cell_text(value: Any) -> str:
    """Return a cell's value as text. A whole number has no decimal point.

    >>> cell_text(1), cell_text(1.0), cell_text(1.5), cell_text(True)
    ('1', '1', '1.5', 'True')
    >>> cell_text(b"gold"), cell_text(Decimal("1E+2"))
    ('gold', '100')
    """
    if type(value) is str:
        return value
    if isinstance(value, bytes):  # as pandas reads text from SAS, and SciPy from ARFF
        with suppress(UnicodeDecodeError):
            return value.decode()
    if isinstance(value, Decimal) and abs(value.adjusted()) <= _MAX_EXPONENT:
        return format(value, "f")  # a database's zero prints as 0E-18
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value)


def ascii_digits(text: str) -> str:
    """Replace full-width characters, and the digits of other scripts, by their ASCII forms.

    >>> ascii_digits("\uff14\uff12\uff05"), ascii_digits("\u0664\u0662")
    ('42%', '42')
    """
    if text.isascii():
        return text
    narrow = text.translate(_FULL_WIDTH)
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), narrow)


def describe_cell(cells: pd.Series, position: int = 0) -> str:
    """Name a cell's column, value and place, to begin a message."""
    value, index = cell_text(cells.iloc[position])[:60], cells.index
    place = f"on {index.name}" if index.name in ("line", "row") else "at index"
    return f"column {cells.name!r} has {value!r} {place} {index[position]}"


def _unusable(cells: pd.Series, contents: str) -> InputError:
    return InputError(
        f"column {cells.name!r} holds {contents}, not numbers, dates or text; "
        "leave it out (--drop in a command), or split it into columns of single values"
    )
