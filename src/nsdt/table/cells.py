"""Cells and column names as text, and the format in which a column writes its cells."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from nsdt.errors import InputError

# Both sets are in lower case. The first are missing in any column of text.
NEVER_LEVELS = frozenset(
    ["", "?", "n/a", "nan", "nat", "null", "(null)", "<na>", "\\n", "#n/a", "#div/0!", "#value!",
     "#ref!", "#num!", "#name?", "#null!"]
)  # fmt: skip
# These are missing among numbers and dates, but can be real levels.
MISSING_WORDS = NEVER_LEVELS | {"na", "n.a.", "none", "nil", "missing", "-", "--", "–", "—", "."}

POSIX_FIRST_YEAR = 1969  # of two-digit years, where training did not set one

DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class CellFormat:
    """The conventions of the training table. None means that training did not show one.

    Attributes
    ----------
    missing_codes : tuple of str
        Values that mean missing, such as ``"-999"`` or ``"refused"``. Numbers are written with a
        decimal point, whatever `decimal` is.
    decimal : {".", ","} or None
        The decimal mark of numbers written as text.
    day_first : bool or None
        Whether ``01/02/2024`` is the first of February.
    unit : str or None
        The currency or percent sign that the numbers had.
    is_recorded : bool
        False if the model's file does not say what its training table showed. None then means
        unknown, and the file to score may settle the decimal mark.
    first_year : int
        Two-digit years run from this year to 99 years later.
    has_suffixes : bool
        Whether K, M and B after a number mean thousands, millions and billions.
    """

    missing_codes: tuple[str, ...] = ()
    decimal: DecimalMark | None = None
    day_first: bool | None = None
    unit: str | None = None
    is_recorded: bool = True
    first_year: int = POSIX_FIRST_YEAR
    has_suffixes: bool = False


class SourceFormats(dict[str, CellFormat]):
    """How the columns of a typed frame were written, by name.

    An estimator receives only a frame, so this is kept in `frame.attrs`. pandas passes that on
    to any rows or columns of the frame, but not to a frame that is built from its arrays.
    """

    @classmethod
    def of(cls, table: pd.DataFrame | pd.Series) -> Self:
        return cls(table.attrs.get(cls.__name__, {}))

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self:
            frame.attrs[type(self).__name__] = self
        return frame

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # pandas copies `attrs` for each column that is taken from a frame


_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_MAX_EXPONENT = 100  # of a Decimal that is written out in full


def is_text(cells: pd.Series) -> bool:
    return cells.dtype.name in ("str", "string")


def from_arrow(cells: pd.Series) -> pd.Series:
    """Convert cells that have an Arrow type, as Polars and Parquet give them, to pandas types."""
    if not hasattr(cells.dtype, "pyarrow_dtype"):
        return cells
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
    # True equals 1 in Python, so whichever came first would stand for both.
    has_flags = cells.dtype == object and not {0, 1}.isdisjoint(values)
    if has_flags and pd.api.types.infer_dtype(cells).startswith("mixed"):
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


def tidy(name: str) -> str:
    """Remove zero-width marks and padding, and make each run of white space one space."""
    visible = name.replace("\ufeff", "").replace("\u200b", "")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in spacing or letter case."""
    return tidy(name).casefold()


def nearest(name: str, names: Iterable[str]) -> str | None:
    """Return the name that was probably meant, or None if none is close."""
    by_key = {name_key(known): known for known in names}
    close = difflib.get_close_matches(name_key(name), by_key, n=1)
    return by_key[close[0]] if close else None


def find_name(given: str, names: Sequence[str], role: str) -> str:
    """Return the one of a model's column names that a user means. `role` is for the message."""
    alike = [name for name in names if name_key(name) == name_key(given)]
    if given in alike or len(alike) == 1:
        return given if given in alike else alike[0]
    near = nearest(given, names)
    way_out = f"did you mean {near!r}?" if near else "name one of its columns"
    raise InputError(f"the model has no column {given!r} ({role}); {way_out}")


@lru_cache(maxsize=1024)
def float_widths(code: float) -> tuple[float, ...]:
    """Return a code, and what it becomes when a table moves between float32 and float64.

    >>> float_widths(-9.9), float_widths(-9.899999618530273), float_widths(-999.0)
    ((-9.9, -9.899999618530273), (-9.899999618530273, -9.9), (-999.0,))
    """
    if float(code).is_integer():  # a long one rounds to another whole number, which may be real
        return (code,)
    narrow = as_float32(code)
    return tuple(dict.fromkeys([code, float(str(np.float32(code))) if narrow == code else narrow]))


def as_float32(value: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value))
