"""Recognising a column that names its rows, and so has nothing to learn from."""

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
from nsdt.table.cells import (
    MISSING_WORDS,
    CellFormat,
    DecimalMark,
    cell_text,
    describe_cell,
    is_text,
)
from nsdt.table.column_types import (
    LEADING_ZERO_CODE,
    Kind,
    are_long_codes,
    kind_of,
    to_categories,
    typed_cells,
)
from nsdt.table.levels import level_key, loose_key, matched_codes
from nsdt.table.parsing import AMBIGUOUS, is_price_in_thousands, parse_number
from nsdt.table.quantities import (
    Quantities,
    ambiguous_number_message,
    find_ambiguous_number,
    read_quantities,
    text_of,
    with_missing_codes,
)

_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uid|key|index|row|no|nr|num|number|code|ref|customer|client|account"
    r"|patient|user|member|phone)\W*$|^id[^a-z]|^(customer|client|user|cust|row)(id|no|number)$"
    r"|^unnamed: 0$|^column 1$|^__index_level_)|[a-z](Id|ID|Key|No|Number)$"
)
_TIME_NAME = re.compile("(?i)date|time|year|month|week|day")


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def is_id_or_free_text(name: str, n_distinct: int, n_present: int, n_rows: int) -> bool:
    is_unique = n_distinct == n_rows and (n_distinct >= 5 or is_named_like_an_id(name))
    return is_unique or n_distinct > max(n_present / 2, 20)


def is_numeric_id(values: pd.Series) -> bool:
    """Whole numbers that hardly repeat, and are named like an id, count rows or look like codes."""
    numbers = values.to_numpy()
    if len(numbers) < 5 or not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    low, high, share_distinct = numbers.min(), numbers.max(), values.nunique() / len(numbers)
    if is_named_like_an_id(str(values.name)):
        return bool(share_distinct > (0.5 if len(numbers) > 100 else 0.9))
    if share_distinct < 0.99 or len(numbers) < 20 or low < 0 or _TIME_NAME.search(values.name):
        return False
    lowest, highest = f"{low:.0f}", f"{high:.0f}"
    is_unix_time = len(highest) in (10, 13, 16, 19) and highest < "3"  # in seconds or finer
    is_compact_date = len(highest) in (8, 12, 14) and lowest >= "19" and highest < "21"  # 20240131
    is_code = len(highest) >= 9 and len(lowest) == len(highest)
    counts_rows = bool(high - low < 1.2 * len(numbers))
    return not (is_unix_time or is_compact_date) and (is_code or counts_rows)


_N_TOP_ROWS = 1000
_N_VOTES = 50
_FEW_LEVELS = 10
_PAST_TWELVE = r"(?:1[3-9]|[23]\d)"


class DecimalMarks:
    """The decimal marks that the numeric columns of one file have shown."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._shown: dict[str, DecimalMark] = {}  # by column

    def survey(self, columns: Iterable[pd.Series]) -> None:
        """Look at the top of every numeric column, since one can settle the mark of another."""
        for cells in columns:
            if mark := self._shown.get(cells.name) or _shown_decimal(cells.iloc[:_N_TOP_ROWS]):
                self._shown[cells.name] = mark

    def survey_candidate(self, candidate: "Candidate") -> None:
        """Survey a training column if it is plainly numbers: the level "1,2" is no decimal."""
        is_number = candidate.kind == "number" and candidate.is_uniform
        if is_number and not self.may_be_levels(candidate.present):
            self.survey([candidate.present])

    def may_be_levels(self, cells: pd.Series) -> bool:
        """Whether a few repeated values such as "1,2" may be the ticked boxes of a form."""
        top = cells.iloc[:_N_TOP_ROWS]
        has_few = top.nunique() <= min(_FEW_LEVELS, len(top) / 2)
        return has_few and self._separator != ";" and _shown_decimal(top) == ","

    def of(self, cells: pd.Series) -> DecimalMark | None:
        """Return a numeric column's mark, or None if the file has no number that has one."""
        if own := self._shown.get(cells.name) or _shown_decimal(cells):
            return own
        elsewhere = set(self._shown.values())
        if len(elsewhere) == 1:
            return elsewhere.pop()
        position = find_ambiguous_number(cells)
        if position is None:
            return None
        if not elsewhere and self._separator != ";":
            # Without semicolons or any decimal comma, nobody means a thousand by 1.234.
            text = text_of(cells)
            with_comma = text[text.str.fullmatch(AMBIGUOUS) & text.str.contains(",", regex=False)]
            if all(map(is_price_in_thousands, with_comma.iloc[:_N_VOTES].tolist())):
                return "."
        raise InputError(ambiguous_number_message(cells, position))


def _shown_decimal(cells: pd.Series) -> DecimalMark | None:
    """Return the mark of most of the numbers that can have only one, such as 2,5."""
    if cells.dtype.kind != "O":
        return None
    text = text_of(cells)
    marked = text[text.str.contains(".", regex=False) | text.str.contains(",", regex=False)]
    clear = marked[~marked.str.fullmatch(AMBIGUOUS) & marked.str.contains(r"\d")]
    votes = Counter("".join(parse_number(cell).by_decimal) for cell in clear[:_N_VOTES])
    if (votes["."] or votes[","]) and votes[""] < votes.total() / 2:
        return "." if votes["."] >= votes[","] else ","
    return None


def shown_day_first(cells: pd.Series) -> bool | None:
    """Return whether days past 12 stand first or second in a column of dates, or None."""
    if cells.dtype.kind != "O":
        return None
    text = text_of(cells).drop_duplicates()
    n_first = text.str.contains(rf"^\D*{_PAST_TWELVE}[-/.]\d\d?[-/.]\d\d").sum()
    n_second = text.str.contains(rf"^\D*\d\d?[-/.]{_PAST_TWELVE}[-/.]\d\d").sum()
    return None if n_first == n_second else bool(n_first > n_second)


_N_SAMPLED_ROWS = 1000
_N_SAMPLED_VALUES = 40
_DATE_NAME = re.compile(r"(?i)date|birth|dob\b")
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
    values: pd.Series | None = None  # of a feature
    cell_format: CellFormat = field(default_factory=CellFormat)
    matched_codes: Collection[str] = ()
    notices: Collection[str] = ()
    is_id: bool = False


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column's cells, and what a sample of them looks like."""

    cells: pd.Series
    codes: Collection[str]  # for missing
    is_present: NDArray[np.bool_]  # not a usual spelling of missing
    kind: Kind | None  # of most of the sample; None for text
    is_uniform: bool  # whether nearly all of the sample is of that kind

    @property
    def present(self) -> pd.Series:
        """Not stored, since a second copy of every column's text would double a large file."""
        return self.cells if self.is_present.all() else self.cells[self.is_present]

    @classmethod
    def of(cls, cells: pd.Series, codes: Collection[str]) -> "Candidate":
        present = cells.notna().to_numpy()
        if cells.dtype.kind in "iufmM":
            return cls(cells, codes, present, "date" if cells.dtype.kind == "M" else "number", True)
        if cells.dtype.kind == "O":
            words = [*MISSING_WORDS, *(code.lower() for code in codes)]
            text = cells if is_text(cells) else cells.map(cell_text).astype("str")
            present = present & ~text.str.lower().isin(words).to_numpy()
        spread = cells.iloc[
            np.flatnonzero(present)[:: present.sum() // _N_SAMPLED_ROWS + 1]
        ].tolist()
        sample = list(dict.fromkeys(spread))[:_N_SAMPLED_VALUES]
        is_digits = all(cell_text(value).isdigit() for value in sample)
        if is_digits and any(LEADING_ZERO_CODE.fullmatch(cell_text(value)) for value in spread):
            return cls(cells, codes, present, None, False)
        kinds = list(map(kind_of, sample))
        for kind in ("date", "number"):
            if sample and kinds.count(kind) >= len(sample) / 2:
                return cls(cells, codes, present, kind, kinds.count(kind) >= 0.9 * len(sample))
        return cls(cells, codes, present, None, False)


def decide(candidate: Candidate, marks: DecimalMarks, options: ReadOptions) -> FileColumn:
    """Take a column as what its cells look like."""
    cells, kind = candidate.cells, candidate.kind
    if not candidate.is_present.any():
        return FileColumn(cells.name, "left out", "empty")
    if kind is None:
        return _text(candidate)
    cell_format, read = read_as(candidate, kind, marks, options)
    if read.is_unreadable.any():
        strays = cells[read.is_unreadable]
        n_values, n_present = pd.Series(read.values).nunique(), len(candidate.present)
        # A scale such as 0, 1, 2, 3+ has few values; a measurement with stray words has many.
        is_measurement = n_values > min(10, n_present / 3)
        if is_measurement and (strays.nunique() <= 3 or len(strays) <= 0.1 * n_present):
            raise InputError(_stray_message(strays, candidate.present, kind))
        notice = f"{describe_cell(strays)}, so it is taken as text, not as {kind}s"
        column = _text(candidate)
        return replace(column, notices=[notice, *column.notices])
    if kind == "number" and are_long_codes(cells, read.values):
        return as_levels(cells, candidate.codes)
    column = _quantities(cells, kind, cell_format, read)
    if column.kind == "number" and is_numeric_id(pd.Series(read.values, name=cells.name).dropna()):
        return FileColumn(cells.name, "left out", "an id", is_id=True)
    if column.kind == "number" and not read.units and _may_be_serials(cells.name, read.values):
        notice = (
            f"column {cells.name!r} may hold dates as a spreadsheet's serial numbers; it is taken "
            "as numbers, so save it as dates if they are, or give --numeric if they are not"
        )
        return replace(column, notices=[*column.notices, notice])
    return column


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
    return FileColumn(
        cells.name,
        "category",
        ", ".join(filter(None, details)),
        levels,
        CellFormat(tuple(codes)),
        matched_codes(cells, codes),
    )


def read_as(
    candidate: Candidate, kind: Kind, marks: DecimalMarks, options: ReadOptions
) -> tuple[CellFormat, Quantities]:
    """Settle how a column of numbers or dates is written, and read it."""
    cells, is_date = candidate.cells, kind == "date"
    if is_date:
        shown = shown_day_first(candidate.present)
        settled = CellFormat(day_first=shown if options.day_first is None else options.day_first)
    else:
        settled = CellFormat(decimal=options.decimal or marks.of(candidate.present))
    cell_format = with_missing_codes(settled, candidate.codes, is_date)
    read = read_quantities(cells, cell_format, is_date=is_date)
    if cell_format.day_first is None and "day_first" in read.conflicts:
        raise InputError(read.conflicts["day_first"])
    return cell_format, read


def _quantities(
    cells: pd.Series, kind: Kind, cell_format: CellFormat, read: Quantities
) -> FileColumn:
    values = typed_cells(cells, read.values, is_date=kind == "date")
    if values.isna().all():
        return FileColumn(cells.name, "left out", "empty")
    cell_format = replace(cell_format, unit=_only_unit(cells, read))
    orders = {None: "", True: "day first", False: "month first"}
    how = orders[cell_format.day_first] if kind == "date" else _example_number(cells, values)
    detail = ", ".join(filter(None, [how, _missing_note(cells, values)]))
    return FileColumn(
        cells.name, kind, detail, values, cell_format, read.matched_codes, read.warnings
    )


def _text(candidate: Candidate) -> FileColumn:
    cells, n_present = candidate.cells, len(candidate.present)
    n_distinct = candidate.present.nunique()
    if is_id_or_free_text(cells.name, n_distinct, n_present, len(cells)):
        detail = f"an id or free text ({n_distinct:,} different values in {n_present:,} cells)"
        return FileColumn(cells.name, "left out", detail, is_id=is_named_like_an_id(cells.name))
    column = as_levels(cells, candidate.codes)
    assert column.values is not None
    by_key: dict[str, str] = {}
    for level in column.values.cat.categories.tolist():
        if (other := by_key.setdefault(loose_key(level), level)) != level:
            notice = f"column {cells.name!r} has both {other!r} and {level!r}, as different levels"
            return replace(column, notices=[notice])
    return column


def _may_be_serials(name: str, values: NDArray[np.float64]) -> bool:
    low, high = _ANY_SERIALS if _DATE_NAME.search(name) else _RECENT_SERIALS
    return bool(low <= np.nanmin(values) < np.nanmax(values) < high)


def _only_unit(cells: pd.Series, read: Quantities) -> str | None:
    """Return the column's currency or percent sign. A mix of units is refused."""
    way_out = "use one unit throughout, or leave the column out with --drop"
    if "%" in read.units:
        amounts = cells[np.nan_to_num(read.values) != 0]
        is_percent = text_of(amounts).str.contains("[%\uff05]")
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


def _example_number(cells: pd.Series, values: pd.Series) -> str:
    """Show how one cell was read, if a reader could have expected another value."""
    for cell, value in zip(text_of(cells.iloc[:100]).tolist(), values.iloc[:100], strict=True):
        is_plain = level_key(cell) == level_key(cell_text(value))
        has_thousands = "." in cell and abs(value) >= 1000 and not is_plain and "e" not in cell
        if not np.isnan(value) and ("," in cell or "%" in cell or has_thousands):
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
