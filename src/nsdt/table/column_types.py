"""Deciding what a training column is (numbers, dates or levels) and how its cells are written.

The file reader and the estimators share these decisions. They are made once, on all rows, so
that the training and validation rows cannot disagree.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError
from nsdt.limits import MAX_COLUMNS, check_limit
from nsdt.table.cells import (
    MISSING_WORDS,
    NEVER_LEVELS,
    CellFormat,
    SourceFormats,
    cell_text,
    describe_cell,
    distinct_values,
    from_arrow,
    is_text,
)
from nsdt.table.frames import as_frame
from nsdt.table.levels import LevelMatcher, level_key
from nsdt.table.parsing import SUFFIX, is_written_like_a_date, parse_number
from nsdt.table.quantities import (
    Quantities,
    has_percent_sign,
    learn_first_year,
    read_quantities,
    shown_day_first,
    shown_decimal,
    text_of,
    with_missing_codes,
)

WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2}|\.0{4,})?", re.ASCII)
LEADING_ZERO_CODE = re.compile(r"0\d{3,}")  # such as a postcode
FEW_LEVELS = 10  # so few values fit about as well as levels as they do as numbers

_SHORT_CODE = re.compile(r"[A-Z]{2,5}")
_BOOLEANS = {"true": "True", "false": "False"}
_EMAIL = re.compile(r"[^\s@]@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2}")
_END_OF_SCALE = r"[<>]=? ?\d+|\d+ ?\+"
_LONGEST_SCALE = 25
_LARGEST_EXACT_INTEGER = 2**53
_N_SAMPLED_ROWS = 1000
_N_SAMPLED_VALUES = 40

_PERSON = "customer|cust|client|account|acct|patient|user|member|person|employee|student|subject"
_PERSON_ID_NAME = re.compile(rf"(\w+ )*({_PERSON}) ?(id|uid|key|no|nr|number)|id|phone( number)?")
_ID_NAME = re.compile(
    rf"(\w+ )*(id|uid|key|no|nr|num|number|code|ref)|id .*|{_PERSON}|row ?(id|no|number)?"
    r"|(row )?index|unnamed 0|column 1|index level \d+"
)

Kind = Literal["number", "date"]


def is_named_like_an_id(name: str) -> bool:
    """Whether a column's name suggests an identifier.

    >>> [is_named_like_an_id(n) for n in ("OrderNo", "customer", "savings_account", "price index")]
    [True, True, False, False]
    """
    return names_a_person(name) or bool(_ID_NAME.fullmatch(_words(name)))


def names_a_person(name: str) -> bool:
    """Whether a column's name says that it identifies a customer, a patient or the like."""
    return bool(_PERSON_ID_NAME.fullmatch(_words(name)))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def has_email(text: str) -> bool:
    return "@" in text and bool(_EMAIL.search(text))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column's cells, and what a sample of them looks like."""

    cells: pd.Series
    codes: Collection[str]  # for missing
    is_present: NDArray[np.bool_]  # not a usual spelling of missing
    kind: Kind | None  # of most of the sample; None for text
    is_uniform: bool  # whether nearly all of the sample is of that kind
    has_suffixes: bool = False  # as in 8.25M

    @property
    def present(self) -> pd.Series:
        """Not stored, since a second copy of every column's text would double a large file."""
        return self.cells if self.is_present.all() else self.cells[self.is_present]

    @classmethod
    def of(cls, cells: pd.Series, codes: Collection[str]) -> Self:
        present = cells.notna().to_numpy()
        if cells.dtype.kind in "iufmM":
            return cls(cells, codes, present, "date" if cells.dtype.kind == "M" else "number", True)
        if cells.dtype.kind == "O":
            words = [*MISSING_WORDS, *(code.lower() for code in codes)]
            text = cells if is_text(cells) else cells.map(cell_text).astype("str")
            present = present & ~text.str.strip().str.lower().isin(words).to_numpy()
        positions = np.flatnonzero(present)[:: present.sum() // _N_SAMPLED_ROWS + 1]
        spread = distinct_values(cells.iloc[positions])[1]
        texts, sample = list(map(cell_text, spread)), spread[:_N_SAMPLED_VALUES]
        is_digits = all(map(str.isdigit, texts[:_N_SAMPLED_VALUES]))
        if is_digits and any(map(LEADING_ZERO_CODE.fullmatch, texts)):
            return cls(cells, codes, present, None, False)
        has_suffixes = _has_suffixes(texts)
        kinds = [kind_of(value, has_suffixes) for value in sample]
        for kind in ("date", "number"):
            if sample and (share := kinds.count(kind) / len(sample)) >= 0.5:
                return cls(cells, codes, present, kind, share >= 0.9, has_suffixes)
        return cls(cells, codes, present, None, False)

    def read(self, kind: Kind, given: CellFormat) -> tuple[CellFormat, Quantities]:
        """Complete the format from the cells, and read them as numbers or as dates."""
        is_date = kind == "date"

        def read_in(settled: CellFormat) -> tuple[CellFormat, Quantities]:
            cell_format = with_missing_codes(settled, self.codes, is_date)
            return cell_format, read_quantities(self.cells, cell_format, is_date=is_date)

        if not is_date:
            return read_in(CellFormat(decimal=given.decimal, has_suffixes=self.has_suffixes))
        day_first = shown_day_first(self.present) if given.day_first is None else given.day_first
        cell_format, read = read_in(CellFormat(day_first=day_first))
        first_year = learn_first_year(self.cells, read)
        if read.has_short_year is not None and read.has_short_year.any():
            return read_in(CellFormat(day_first=day_first, first_year=first_year))
        return replace(cell_format, first_year=first_year), read

    def check_not_dashed_dates(self) -> None:
        """Stop at text such as 15-06-21, in which either end may be the year."""
        texts = text_of(self.present.iloc[:_N_SAMPLED_ROWS]).drop_duplicates()
        if len(texts) <= FEW_LEVELS or not texts.str.fullmatch(r"\d\d?-\d\d?-\d\d").all():
            return
        orders = ("%d-%m-%y", "%m-%d-%y", "%y-%m-%d")
        if any(pd.to_datetime(texts, format=o, errors="coerce").notna().all() for o in orders):
            raise InputError(
                f"{describe_cell(self.present)}, a date that does not show which part is the year; "
                "write years with four digits, or leave the column out (--drop in a command)"
            )

    def has_strays(self, read: Quantities) -> bool:
        """Whether the unreadable cells are errors among numbers or dates, and not levels.

        Text columns include a scale (0, 1, 2, 3+), diagnosis codes (250.1, V57, E909) and ticket
        numbers, which have many kinds of text.
        """
        strays, n_present = self.cells[read.is_unreadable], self.is_present.sum()
        words, n_values = text_of(strays).drop_duplicates(), pd.Series(read.values).nunique()
        is_scale = n_values <= _LONGEST_SCALE and words.str.fullmatch(_END_OF_SCALE).all()
        are_codes = len(words) > 3 and words.str.fullmatch(r"[A-Z]\d[\d.]*").all()
        if n_values <= min(FEW_LEVELS, n_present / 3) or is_scale or are_codes:
            return False
        return bool(len(words) <= 3 or len(strays) <= 0.1 * n_present or read.conflicts)


def _has_suffixes(texts: list[str]) -> bool:
    """Whether K, M and B are multipliers: in 8.25M yes, in 12B or 6M only if most cells agree."""
    suffixed = [text for text in texts if SUFFIX.search(text) and kind_of(text, True) == "number"]
    are_many = len(suffixed) > max(FEW_LEVELS, len(texts) / 2)
    return are_many or not all(text.replace(" ", "").isalnum() for text in suffixed)


def only_unit(cells: pd.Series, read: Quantities) -> str | None:
    """Return the column's currency or percent sign. A mix of units is refused."""
    way_out = "use one unit throughout, or leave the column out (--drop in a command)"
    if "%" in read.units:
        amounts = cells[np.nan_to_num(read.values) != 0]
        is_percent = has_percent_sign(amounts)
        if not is_percent.all():
            odd = amounts[is_percent != (is_percent.mean() > 0.5)]
            raise InputError(
                f"{describe_cell(odd)}, but only some cells are percentages; {way_out}"
            )
    if len(read.units) > 1:
        (unit, _), (_, position), *_ = read.units.items()
        other = describe_cell(cells, position)
        raise InputError(f"{other}, but other cells are in {unit}; {way_out}")
    return next(iter(read.units), None)


def training_frame(X: Any) -> pd.DataFrame:
    """Return X with columns of numbers, dates, durations, booleans and categories only."""
    frame = as_frame(X)
    if frame.shape[1] == 0:
        raise InputError(
            f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    if len(frame) == 0:
        raise InputError("X has no rows to learn from")
    check_limit(frame.shape[1], MAX_COLUMNS, "columns", "select the useful ones first")
    if all(dtype.name in ("float64", "float32", "category") for dtype in frame.dtypes):
        return frame
    formats = SourceFormats.of(frame)
    typed = {name: _with_final_type(cells, formats).array for name, cells in frame.items()}
    return formats.attach(pd.DataFrame(typed, index=frame.index, copy=False))


def kind_of(value: Any, has_suffixes: bool = False) -> Kind | None:
    """Return what a cell could be, whichever decimal mark or order of day and month it has."""
    if isinstance(value, str):
        if is_written_like_a_date(value):
            return "date"
        by_decimal, _, has_suffix = parse_number(value)
        return "number" if by_decimal and (has_suffixes or not has_suffix) else None
    if isinstance(value, date | np.datetime64):
        return "date"
    is_number = isinstance(value, Real | Decimal | timedelta) and not isinstance(value, bool)
    return "number" if is_number else None


def to_categories(cells: pd.Series, missing_codes: Collection[str] = ()) -> pd.Series:
    """Return text as categories, with the usual spellings of missing made null.

    "None" is a level. So is "NA" among other short codes, such as "EU" and "APAC".
    """
    indices, values = distinct_values(cells)
    texts = [cell_text(value).strip() for value in values]
    words = {text for text in texts if text.lower() not in MISSING_WORDS}
    are_codes = all(map(_SHORT_CODE.fullmatch, words)) and not words & {"YES", "TRUE", "FALSE"}
    missing = {*NEVER_LEVELS, *map(level_key, missing_codes), *(() if are_codes else ["na"])}
    levels = [None if level_key(text) in missing else _plain(text) for text in texts]
    if {"True", "False"} & set(levels) and set(levels) <= {"True", "False", "1", "0", None}:
        levels = [{"1": "True", "0": "False"}.get(v or "", v) for v in levels]  # after fillna(0)
    return _categories(cells, indices, levels)


def match_levels(cells: pd.Series, matcher: LevelMatcher) -> pd.Series:
    """Return the cells as categories that are spelled as the matcher's levels are."""
    indices, values = distinct_values(cells)
    return _categories(cells, indices, [matcher.match_cell(value) for value in values])


def are_long_codes(cells: pd.Series, values: NDArray[np.float64]) -> bool:
    """Whether whole numbers repeat as levels do, and are too long for floats to tell apart."""
    if cells.dtype.kind == "f" or not (np.abs(values) > _LARGEST_EXACT_INTEGER).any():
        return False
    known = ~np.isnan(values)
    n_codes = len({level_key(cell_text(value)) for value in distinct_values(cells[known])[1]})
    return len(np.unique(values[known])) < n_codes <= max(known.sum() / 2, FEW_LEVELS)


def typed_cells(cells: pd.Series, values: NDArray[np.float64], *, is_date: bool) -> pd.Series:
    """Return the `values` that were read from `cells` as a column of floats or of dates."""
    if is_date and cells.dtype.kind == "M":  # floats would round away its nanoseconds
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None).mask(np.isnan(values))
    return pd.Series(_datetimes(values) if is_date else values, cells.index, name=cells.name)


def _datetimes(seconds: NDArray[np.float64]) -> NDArray[np.datetime64]:
    known = np.nan_to_num(seconds)
    whole = np.floor(known)
    microseconds = whole.astype(np.int64) * 10**6 + np.round((known - whole) * 1e6).astype(np.int64)
    return np.where(np.isnan(seconds), np.datetime64("NaT"), microseconds.view("datetime64[us]"))


def _with_final_type(cells: pd.Series, formats: SourceFormats) -> pd.Series:
    cells = from_arrow(cells)
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {cells.name!r} into two")
    if cells.dtype.kind in "iu":
        values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        return to_categories(cells) if are_long_codes(cells, values) else cells
    if cells.dtype.kind != "O" or cells.dtype.name == "category":
        return cells
    if pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float"):
        return pd.to_numeric(cells).astype(np.float64)  # as in an array of mixed columns
    candidate = Candidate.of(cells, ())
    if (kind := candidate.kind) is None or _are_codes(candidate):
        candidate.check_not_dashed_dates()
        return to_categories(cells)
    cell_format, read = candidate.read(kind, CellFormat(decimal=shown_decimal(cells)))
    if read.conflicts and candidate.present.nunique() > FEW_LEVELS:
        fault = next(iter(read.conflicts.values())).partition("; ")[0]
        raise _conversion_error(fault, kind)
    if read.is_unreadable.any() and candidate.has_strays(read):
        fault = f"{describe_cell(cells[read.is_unreadable])}, which is not a {kind} like the rest"
        raise _conversion_error(fault, kind)
    if read.is_unreadable.any() or are_long_codes(cells, read.values):
        return to_categories(cells)
    formats[cells.name] = replace(cell_format, unit=only_unit(cells, read))
    return typed_cells(cells, read.values, is_date=kind == "date")


def _are_codes(candidate: Candidate) -> bool:
    """Whether text of digits holds codes. pandas would have read amounts as numbers."""
    cells = candidate.cells
    values = distinct_values(cells)[1]
    if not all(isinstance(value, str) and re.fullmatch(r"[-\d.,]*\d", value) for value in values):
        return False
    if candidate.kind == "date" or len(values) <= FEW_LEVELS:
        return candidate.kind == "number"
    if not all(map(str.isdigit, values)):
        return False
    is_code = is_named_like_an_id(cells.name) or re.search("(?i)zip|post(al|code)", cells.name)
    if not is_code and max(map(len, values)) < len(str(_LARGEST_EXACT_INTEGER)):
        fault = f"column {cells.name!r} has whole numbers as text, which may be amounts or codes"
        raise _conversion_error(fault, "number")
    return True


def _conversion_error(fault: str, kind: Kind) -> InputError:
    convert = "pd.to_numeric" if kind == "number" else "pd.to_datetime"
    return InputError(
        f"{fault}; convert the column with {convert}, or with .astype('category') for levels"
    )


def _categories(
    cells: pd.Series, indices: NDArray[np.integer], levels: list[str | None]
) -> pd.Series:
    """`levels` has an entry per distinct value, and `indices` point each cell to one."""
    categories = pd.Categorical(pd.array([*levels, None], "str"))
    return pd.Series(categories.take(indices), index=cells.index, name=cells.name)


def _plain(text: str) -> str:
    """Return one spelling for 1 and 1.0, and one for TRUE and true."""
    if whole := WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return _BOOLEANS.get(text.lower()) or unicodedata.normalize("NFC", text)
