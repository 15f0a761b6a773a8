"""How a column's cells are written. It is decided once, at fit, and stored in the model."""

from dataclasses import dataclass
from typing import Literal

# Both sets are in lower case. The first are missing in any column of text.
NEVER_LEVELS = frozenset(
    ["", "?", "n/a", "nan", "nat", "null", "(null)", "<na>", "\\n", "#n/a", "#div/0!", "#value!",
     "#ref!", "#num!", "#name?", "#null!"]
)  # fmt: skip
# The others are missing among numbers and dates, but can be real levels.
MISSING_WORDS = NEVER_LEVELS | {"na", "n.a.", "none", "nil", "missing", "-", "--", "–", "—", "."}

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
        False for a model from a version 1 file, which did not record what its training table
        showed. None then means unknown.
    """

    missing_codes: tuple[str, ...] = ()
    decimal: DecimalMark | None = None
    day_first: bool | None = None
    unit: str | None = None
    is_recorded: bool = True
