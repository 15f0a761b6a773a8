"""Deciding whether a column of a training file is numbers, dates or levels, or is left out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.errors import InputError, count_of, quote_all
from nsdt.files.options import ReadOptions
from nsdt.table.cells import CellFormat, DecimalMark, cell_text, describe_cell
from nsdt.table.column_types import (
    FEW_LEVELS,
    Candidate,
    Kind,
    are_long_codes,
    has_email,
    is_named_like_an_id,
    names_a_person,
    only_unit,
    to_categories,
    typed_cells,
)
from nsdt.table.levels import level_key, loose_key
from nsdt.table.parsing import AMBIGUOUS, is_price_in_thousands
from nsdt.table.quantities import (
    N_VOTES,
    Quantities,
    ambiguous_number_message,
    find_ambiguous_number,
    shown_decimal,
    text_of,
)

_N_TOP_ROWS = 1000
_MANY_VALUES = 20  # with fewer, a column is never free text or a person's id
_TIME_NAME = re.compile("(?i)date|time|year|month|week|day")
_QUANTITY_NAME = re.compile(r"(?i)(num|number|no|nr|account)\W*$")  # of an id, or of an amount
_DATE_NAME = re.compile(r"(?i)date|birth|dob\b")
_NUMBER_WITH_WORD = re.compile(r"[-+]?\d[\d.,]* ?([^\d\s.,]+)")
# As a spreadsheet counts days: the years 2000 to 2034, and 1920 to 2068.
_RECENT_SERIALS, _ANY_SERIALS = (36_526, 49_310), (7_306, 61_729)


@dataclass(frozen=True, eq=False)
class FileColumn:
    """What was decided about one column of a training file."""

    name: str
    kind: Literal[
        "number", "date", "category", "left out",
        "target", "exposure", "row weight", "group", "time",
    ]  # fmt: skip
    detail: str = ""  # such as "3 levels, 2 missing", or why it was left out
    values: pd.Series | None = None  # None if it is left out
    cell_format: CellFormat = field(default_factory=CellFormat)
    notices: Collection[str] = ()
    is_id: bool = False


class DecimalMarks:
    """The decimal marks that the numeric columns of one file have shown."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._shown: dict[str, DecimalMark] = {}  # by column
        self._lists: set[str] = set()  # the columns that `_may_be_lists` accepts

    def survey(self, candidates: Iterable[Candidate]) -> None:
        """Look at the top of each numeric column, since one can settle the mark of another."""
        for candidate in candidates:
            if candidate.kind != "number" or not candidate.is_uniform:
                continue
            top = candidate.present.iloc[:_N_TOP_ROWS]
            mark = shown_decimal(top)
            if mark == "," and self._separator != ";" and _may_be_lists(top):
                self._lists.add(top.name)
            elif mark:
                self._shown.setdefault(top.name, mark)

    def of(self, cells: pd.Series) -> DecimalMark | None:
        """Return a numeric column's mark, or None if the file has no number that has one."""
        if own := self._shown.get(cells.name) or shown_decimal(cells):
            return own
        elsewhere = set(self._shown.values())
        if len(elsewhere) == 1:
            return elsewhere.pop()
        position = find_ambiguous_number(cells)
        if position is None:
            return None
        if not elsewhere and not self._lists and self._separator != ";":
            # In a file with no semicolon and no decimal comma, 1.234 has a decimal point.
            text = text_of(cells)
            with_comma = text[text.str.fullmatch(AMBIGUOUS) & text.str.contains(",", regex=False)]
            if all(map(is_price_in_thousands, with_comma.iloc[:N_VOTES].tolist())):
                return "."
        raise InputError(ambiguous_number_message(cells, position))

    def check_not_lists(self, cells: pd.Series) -> None:
        if cells.name in self._lists and "." in self._shown.values():
            raise InputError(
                f"{describe_cell(cells[text_of(cells).str.contains(',')])}, but other columns have "
                "a decimal point; give this one to --numeric or to --categorical"
            )


def _may_be_lists(cells: pd.Series) -> bool:
    """Whether cells such as 1,2 may list the ticked boxes of a form."""
    has_few = cells.nunique() <= min(FEW_LEVELS, len(cells) / 2)
    return has_few and bool(text_of(cells).str.fullmatch(r"[1-9]\d*(?:,[1-9]\d*)*").all())


def decide(
    candidate: Candidate, marks: DecimalMarks, options: ReadOptions, *, are_cells: bool = False
) -> FileColumn:
    """Take a column as what its cells look like. With `are_cells`, a row may sum up a level."""
    cells, kind = candidate.cells, candidate.kind
    if not candidate.is_present.any():
        return FileColumn(cells.name, "left out", "empty")
    if personal := as_personal(candidate):
        return personal
    if kind is None:
        candidate.check_not_dashed_dates()
        return _text(candidate, are_cells)
    cell_format, read = read_as(candidate, kind, marks, options)
    if read.is_unreadable.any():
        strays = cells[read.is_unreadable]
        if candidate.has_strays(read):
            raise InputError(_stray_message(strays, candidate.present, kind))
        notice = f"{describe_cell(strays)}, so it is taken as text, not as {kind}s"
        column = _text(candidate, are_cells)
        return replace(column, notices=[notice, *column.notices])
    if kind == "date":
        return _quantities(cells, kind, cell_format, read)
    if options.decimal is None:
        marks.check_not_lists(cells)
    if are_long_codes(cells, read.values):
        return as_levels(cells, candidate.codes)
    column = _quantities(cells, kind, cell_format, read)
    if column.kind != "number" or read.units or candidate.has_suffixes:
        return column
    if _is_numeric_id(pd.Series(read.values, cells.index, name=cells.name).dropna()):
        return FileColumn(cells.name, "left out", "an id", is_id=True)
    if _may_be_serials(cells.name, read.values):  # the fit is the same, but prints no dates
        notice = (
            f"column {cells.name!r} may hold dates as a spreadsheet's serial numbers; it is taken "
            "as numbers, so save it as dates if they are, or give --numeric if they are not"
        )
        return replace(column, notices=[notice])
    return column


def as_personal(candidate: Candidate) -> FileColumn | None:
    """Leave out a column that identifies people, however often its values repeat."""
    name, present = candidate.cells.name, candidate.present
    if names_a_person(name) and present.nunique() > _MANY_VALUES:
        return FileColumn(name, "left out", "an id", is_id=True)
    if candidate.kind is None:
        values = text_of(present).drop_duplicates().iloc[:_N_TOP_ROWS].tolist()
        if sum(map(has_email, values)) > len(values) / 2:
            return FileColumn(name, "left out", "email addresses")
    return None


def as_numbers(candidate: Candidate, marks: DecimalMarks, options: ReadOptions) -> FileColumn:
    """Take a column as numbers, even if they look like ids or codes."""
    cell_format, read = read_as(candidate, "number", marks, options)
    if read.is_unreadable.any():
        raise InputError(
            f"{describe_cell(candidate.cells[read.is_unreadable])}, which is not a number; mend "
            "it, declare it with --missing, or do without --numeric"
        )
    return _quantities(candidate.cells, "number", cell_format, read)


def as_levels(cells: pd.Series, codes: Collection[str]) -> FileColumn:
    levels = to_categories(cells, codes)
    details = [count_of(len(levels.cat.categories), "level"), _missing_note(cells, levels)]
    detail = ", ".join(filter(None, details))
    return FileColumn(cells.name, "category", detail, levels, CellFormat(tuple(codes)))


def read_as(
    candidate: Candidate, kind: Kind, marks: DecimalMarks, options: ReadOptions
) -> tuple[CellFormat, Quantities]:
    """Settle how a column of numbers or dates is written, and read it."""
    decimal = None if kind == "date" else options.decimal or marks.of(candidate.present)
    given = CellFormat(decimal=decimal, day_first=options.day_first)
    cell_format, read = candidate.read(kind, given)
    if cell_format.day_first is None and "day_first" in read.conflicts:
        raise InputError(read.conflicts["day_first"])
    return cell_format, read


def _quantities(
    cells: pd.Series, kind: Kind, cell_format: CellFormat, read: Quantities
) -> FileColumn:
    values = typed_cells(cells, read.values, is_date=kind == "date")
    if values.isna().all():
        return FileColumn(cells.name, "left out", "empty")
    cell_format = replace(cell_format, unit=only_unit(cells, read))
    details = [{None: "", True: "day first", False: "month first"}[cell_format.day_first]]
    if read.has_short_year is not None and read.has_short_year.any():
        details.append(f"years {values.min().year} to {values.max().year}")
    details += [_example_number(cells, values) if kind == "number" else ""]
    detail = ", ".join(filter(None, [*details, _missing_note(cells, values)]))
    return FileColumn(cells.name, kind, detail, values, cell_format)


def _text(candidate: Candidate, are_cells: bool) -> FileColumn:
    cells, present = candidate.cells, candidate.present
    n_distinct, is_named = present.nunique(), is_named_like_an_id(cells.name)
    notices = _suffix_notices(present) if n_distinct > _MANY_VALUES else []
    is_unique = n_distinct == len(cells) and (is_named or (n_distinct >= 5 and not are_cells))
    if is_unique or n_distinct > max(len(present) / 2, _MANY_VALUES):
        detail = f"an id or free text ({n_distinct:,} different values in {len(present):,} cells)"
        return FileColumn(cells.name, "left out", detail, notices=notices, is_id=is_named)
    column = as_levels(cells, candidate.codes)
    assert column.values is not None
    by_key: dict[str, str] = {}
    for level in column.values.cat.categories.tolist():
        if (other := by_key.setdefault(loose_key(level), level)) != level:
            notice = f"column {cells.name!r} has both {other!r} and {level!r}, as different levels"
            return replace(column, notices=[*notices, notice])
    return replace(column, notices=notices)


def _suffix_notices(present: pd.Series) -> list[str]:
    """Name the word that keeps cells such as "12 kg" from being numbers."""
    top = text_of(present.iloc[:_N_TOP_ROWS]).tolist()
    words = Counter(found[1] for found in map(_NUMBER_WITH_WORD.fullmatch, top) if found)
    return [
        f"column {present.name!r} is taken as text, as its numbers end in {word!r}; "
        "remove that to use them as numbers"
        for word, count in words.most_common(1)
        if count > len(top) / 2
    ]


def _is_numeric_id(values: pd.Series) -> bool:
    """Whether whole numbers hardly repeat, and are named like an id or count the rows."""
    numbers = values.to_numpy()
    if len(numbers) < 5 or not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    low, high, share_distinct = numbers.min(), numbers.max(), values.nunique() / len(numbers)
    lowest, highest = f"{low:.0f}", f"{high:.0f}"
    counts_rows = bool(high - low < 1.2 * len(numbers))
    if is_named_like_an_id(values.name):
        is_id = bool(share_distinct > (0.5 if len(numbers) > 100 else 0.9))
        is_spread = len(lowest) < len(highest) and not counts_rows
        if is_id and is_spread and _QUANTITY_NAME.search(values.name):
            raise _id_or_amount(values, f"whole numbers from {lowest} to {highest}")
        return is_id
    if share_distinct < 0.99 or len(numbers) < 20 or low < 0 or _TIME_NAME.search(values.name):
        return False
    is_unix_time = len(highest) in (10, 13, 16, 19) and highest < "3"  # in seconds or finer
    is_compact_date = len(highest) in (8, 12, 14) and lowest >= "19" and highest < "21"  # 20240131
    if is_unix_time or is_compact_date:
        return False
    if not counts_rows and len(lowest) == len(highest) >= 9:
        raise _id_or_amount(values, f"a different number of {len(highest)} digits in each row")
    return counts_rows


def _id_or_amount(values: pd.Series, has: str) -> InputError:
    return InputError(
        f"column {values.name!r} has {has}, which may be an id or an amount; give it to --drop or "
        "to --numeric"
    )


def _may_be_serials(name: str, values: NDArray[np.float64]) -> bool:
    low, high = _ANY_SERIALS if _DATE_NAME.search(name) else _RECENT_SERIALS
    return bool(low <= np.nanmin(values) < np.nanmax(values) < high)


def _example_number(cells: pd.Series, values: pd.Series) -> str:
    """Show how one cell was read, if a reader could have expected another value."""
    for cell, value in zip(text_of(cells.iloc[:100]).tolist(), values.iloc[:100], strict=True):
        is_plain = level_key(cell) == level_key(cell_text(value))
        has_thousands = "." in cell and abs(value) >= 1000 and not is_plain and "e" not in cell
        if not np.isnan(value) and (re.search("[,%kKMB]|bn", cell) or has_thousands):
            return f"{cell!r} is {value:.10g}"
    return ""


def _stray_message(strays: pd.Series, present: pd.Series, kind: str) -> str:
    words = ",".join(cell_text(word)[:60] for word in strays.unique()[:3])
    count = f" ({len(strays):,} such cells)" if len(strays) > 1 else ""
    is_top = strays.index.name == "line" and strays.index.tolist() == [present.index[0]]
    header = f"--header-line {strays.index[0]} if that is the header, " if is_top else ""
    return (
        f"{describe_cell(strays)}, which is not a {kind} like the rest{count}; mend it, or give "
        f"{header}--missing {f'{strays.name}={words}'!r}, --categorical or --drop"
    )


def _missing_note(cells: pd.Series, values: pd.Series) -> str:
    if not values.hasnans:
        return ""
    missing = cells[values.isna()]
    spellings = [word for word in text_of(missing).unique() if word]
    return f"{len(missing):,} missing" + (f" ({quote_all(spellings, 3)})" if spellings else "")
