"""What a user says about a file, to settle what is ambiguous or to overrule the reader."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from nsdt.errors import InputError
from nsdt.table.cells import CellFormat, DecimalMark
from nsdt.table.quantities import with_missing_codes

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. None leaves a setting to the file or, when scoring, to the model.

    Parameters
    ----------
    separator : str, optional
        The character between cells, or ``"tab"``.
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        UTF-8 unless given.
    header_line : int, optional
        The line of the column names, counted from 1.
    sheet : str, optional
        The Excel sheet.
    day_first : bool, optional
        Whether ``01/02/2024`` is the first of February.
    drop, categorical, numeric : tuple of str
        Training columns to leave out, to take as levels, and to take as numbers.
    missing : dict
        Maps a column to the codes that mean missing in it.
    blank_target : {"zero", "skip"}, optional
        Whether a blank target is 0, or its row is left out. By default it is left out, unless the
        blanks could be the target's zeros, which is an error.

    Examples
    --------
    >>> ReadOptions(decimal=",", missing={"age": ("-1", "999")}).to_dict()
    {'decimal': ',', 'missing': {'age': ['-1', '999']}}
    """

    separator: str | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    day_first: bool | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    missing: dict[str, tuple[str, ...]] = field(default_factory=dict)
    blank_target: Literal["zero", "skip"] | None = None

    def __post_init__(self) -> None:
        if self.separator in _SEPARATOR_NAMES:
            object.__setattr__(self, "separator", _SEPARATOR_NAMES[self.separator])
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"--separator must be one character or 'tab', not {self.separator!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        if self.blank_target not in (None, "zero", "skip"):
            raise InputError(f"--blank-target must be zero or skip, not {self.blank_target!r}")
        if self.header_line is not None and self.header_line < 1:
            raise InputError(f"--header-line counts from 1, so it cannot be {self.header_line}")

    def to_dict(self) -> dict[str, Any]:
        """Return the options that are set, as JSON holds them."""
        plain: dict[str, Any] = TypeAdapter(type(self)).dump_python(
            self, mode="json", exclude_defaults=True, warnings=False
        )
        return plain

    @classmethod
    def from_dict(cls, plain: Any) -> Self:
        try:
            return TypeAdapter(cls).validate_python(plain)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            raise InputError(f"invalid reading option {place!r}: {fault['msg']}") from None


def unmatched_code_warnings(
    name: str,
    given: Iterable[str],
    matched: Collection[str],
    cell_format: CellFormat | None = None,
    *,
    is_date: bool = False,
) -> list[str]:
    """Warn of each --missing code that no cell has, which is usually a typing mistake.

    `matched` has the codes as they are stored: for numbers and dates, by their `cell_format`.
    """
    warnings = []
    for code in given:
        spellings = {code}
        if cell_format is not None:
            bare = replace(cell_format, missing_codes=())
            spellings.update(with_missing_codes(bare, [code], is_date).missing_codes)
        if spellings.isdisjoint(matched):
            warnings.append(f"the --missing code {code!r} matches no cell of column {name!r}")
    return warnings
