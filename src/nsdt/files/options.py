"""The reading options, and matching the column names in them to those of a file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import pandas as pd
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from nsdt.errors import InputError, quote_all
from nsdt.table.cells import (
    CellFormat,
    DecimalMark,
    cell_text,
    distinct_values,
    name_key,
    nearest,
    tidy,
)
from nsdt.table.levels import level_key
from nsdt.table.quantities import read_quantities, with_missing_codes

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


class MissingColumnError(InputError):
    def __init__(self, message: str, name: str = "", near: str | None = None) -> None:
        super().__init__(message)
        self.name, self.near = name, near


class Names:
    """The column names of one file."""

    def __init__(self, names: Sequence[str], file_name: str) -> None:
        self._names, self._file_name = names, file_name
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, name in enumerate(names):
            self._places[name_key(name)].append(place)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._places

    def find(self, name: str, role: str) -> int:
        """Return the column's position. Spacing, then case, may differ if no name is exact.

        `role` says in an error why the column is needed.

        >>> names = Names(["unit price", "unit  price", "Age"], "sales.csv")
        >>> names.find("unit  price", "the target"), names.find(" age", "the target")
        (1, 2)
        """
        alike = self._places.get(name_key(name), [])
        exact = [place for place in alike if self._names[place] == name]
        trimmed = [place for place in alike if self._names[place].strip() == name.strip()]
        same_case = [place for place in alike if tidy(self._names[place]) == tidy(name)]
        places = exact or trimmed or same_case or alike
        if len(places) == 1:
            return places[0]
        if places:
            numbers = " and ".join(str(place + 1) for place in places[:3])
            raise InputError(
                f"{self._file_name}: columns {numbers} are named {name!r}; rename one of them"
            )
        if near := nearest(name, self._names):
            way_out = f"did you mean {near!r}?"
        else:
            way_out = (
                f"its columns are {quote_all([known[:40] for known in self._names])} "
                "(if they are not, give --header-line or --separator)"
            )
        raise MissingColumnError(
            f"{self._file_name} has no column {name!r} ({role}); {way_out}", name, near
        )


@dataclass(frozen=True)
class Roles:
    """What the options say of each column, which is given by its position in the file."""

    target: int
    special: dict[int, str]  # the columns that are not features, each with its role
    dropped: set[int]
    categorical: set[int]
    numeric: set[int]
    codes: dict[int, list[str]]  # for missing; empty for any other column

    @classmethod
    def find(
        cls,
        header: Sequence[str],
        file_name: str,
        given: Mapping[str, str | None],
        options: ReadOptions,
    ) -> Self:
        """`given` maps each role to its column's name, starting with the target."""
        names, special = Names(header, file_name), dict[int, str]()
        for role, name in given.items():
            if name is not None:
                earlier = special.setdefault(names.find(name, f"the {role}"), role)
                if earlier != role:
                    raise InputError(f"{name!r} cannot be the {earlier} and the {role}; choose one")
        dropped = {names.find(name, "given to --drop") for name in options.drop}
        categorical = {names.find(name, "given to --categorical") for name in options.categorical}
        numeric = {names.find(name, "given to --numeric") for name in options.numeric}
        if both := categorical & numeric:
            name = header[min(both)]
            raise InputError(f"{name!r} is given to --categorical and to --numeric; choose one")
        codes: dict[int, list[str]] = defaultdict(list)
        for name, listed in options.missing.items():
            codes[names.find(name, "given to --missing")] += [cell_text(c).strip() for c in listed]
        for index, name in enumerate(header):
            if index not in dropped:
                names.find(name, "a column")  # refuses a name that two columns have
        return cls(next(iter(special)), special, dropped, categorical, numeric, codes)


def absent_codes(
    cells: pd.Series, codes: Iterable[str], cell_format: CellFormat | None, *, is_date: bool
) -> list[str]:
    """Return the --missing codes that no cell has, as text or, given a `cell_format`, by value."""
    keys = {level_key(cell_text(value)) for value in distinct_values(cells)[1]}
    absent = [code for code in codes if level_key(code) not in keys]
    if cell_format is None or not absent:
        return absent
    bare = replace(cell_format, missing_codes=())

    def n_missing(*codes: str) -> int:
        read = read_quantities(cells, with_missing_codes(bare, codes, is_date), is_date=is_date)
        return int(pd.isna(read.values).sum())

    return [code for code in absent if n_missing(code) == n_missing()]


def absent_code_warnings(name: str, codes: Iterable[str]) -> list[str]:
    return [f"the --missing code {code!r} matches no cell of column {name!r}" for code in codes]
