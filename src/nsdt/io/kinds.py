"""Deciding what a training column is: numbers, dates, categories, or nothing to learn from."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from nsdt.errors import InputError
from nsdt.io.cells import blank_codes, first_of, is_text, without_missing
from nsdt.io.dates import DATE, DateReader
from nsdt.io.levels import learn_levels
from nsdt.io.names import name_key
from nsdt.io.numbers import NumberReader, possible_marks
from nsdt.tabular.frames import quote_all

_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uid|key|index|row|no|nr|num|number|code|ref|customer|client|account"
    r"|patient|user|member|phone)\W*$|^id[^a-z]|^(customer|client|user|cust|row)(id|no|number)$"
    r"|^unnamed: 0$|^column 1$|^__index_level_)|[a-z](Id|ID|Key|No|Number)$"
)
_TIME_NAME = re.compile("(?i)date|time|year|month|week|day")
_ZERO_FIRST = re.compile(r"0\d{3,}")
_N_SAMPLED = 1000


class ColumnTaker:
    def __init__(self, numbers: NumberReader, dates: DateReader) -> None:
        self._numbers, self._dates = numbers, dates
        self.notices: list[str] = []

    def take(self, cells: pd.Series, codes: Collection[str]) -> tuple[pd.Series | None, str]:
        """Return the column as a feature and how it was read, or None and why not."""
        present = without_missing(cells, codes)
        if present.empty:
            return None, "empty"
        values = self._ordered_values(present)
        if values is None:
            return self._text(cells, present, codes)
        values = blank_codes(values, codes)
        if values.dtype.kind == "f" and _is_numeric_id(values.dropna()):
            return None, "an id"
        return self._feature(cells, present, values)

    def as_numbers(self, cells: pd.Series, codes: Collection[str]) -> tuple[pd.Series | None, str]:
        """Take the column as numbers, even if they look like ids or codes."""
        present = without_missing(cells, codes)
        values = self._numbers.read(present)
        if values.hasnans:
            raise InputError(
                f"{first_of(present[values.isna()])}, which is not a number; mend it, "
                "declare it with --missing, or do without --numeric"
            )
        return self._feature(cells, present, blank_codes(values, codes))

    def _feature(
        self, cells: pd.Series, present: pd.Series, values: pd.Series
    ) -> tuple[pd.Series | None, str]:
        if values.isna().all():
            return None, "empty"
        how = self._describe(present, values)
        values = values.reindex(cells.index)
        return values, (how + _missing_note(cells, values)).removeprefix(", ")

    def _ordered_values(self, present: pd.Series) -> pd.Series | None:
        """Return the cells as numbers or dates, or None if they are text."""
        if not is_text(present):
            return present
        spread = present.iloc[:: len(present) // _N_SAMPLED + 1].tolist()
        sample = list(dict.fromkeys(spread))[:40]
        if sum(bool(re.fullmatch(DATE, cell)) for cell in sample) >= len(sample) / 2:
            values, kind = self._dates.read(present), "date"
        elif all(map(str.isdigit, sample)) and any(map(_ZERO_FIRST.fullmatch, spread)):
            return None  # leading zeros mark codes, such as postcodes
        elif sum(bool(possible_marks(cell)) for cell in sample) >= len(sample) / 2:
            values, kind = self._numbers.read(present), "number"
        else:
            return None
        if not values.hasnans:
            return values
        strays = present[values.isna()]
        words = strays.unique().tolist()
        # A scale such as 0, 1, 2, 3+ has few values; a measurement with stray words has many.
        is_measurement = values.nunique() > min(10, len(present) / 3)
        if is_measurement and (len(words) <= 3 or len(strays) <= 0.1 * len(present)):
            raise InputError(_stray_message(strays, present, kind))
        self.notices.append(f"{first_of(strays)}, so it is taken as text, not as {kind}s")
        return None

    def _text(
        self, cells: pd.Series, present: pd.Series, codes: Collection[str]
    ) -> tuple[pd.Series | None, str]:
        n_distinct = present.nunique()
        is_unique = n_distinct == len(cells) and (n_distinct >= 5 or _ID_NAME.search(cells.name))
        if is_unique or n_distinct > max(len(present) / 2, 20):
            counts = f"{n_distinct:,} different values in {len(present):,} cells"
            return None, f"an id or free text ({counts})"
        levels, detail = as_categories(cells, codes)
        seen: dict[str, str] = {}
        for level in levels.cat.categories.tolist():
            look = name_key(unicodedata.normalize("NFKC", level)).rstrip(".")
            if (other := seen.setdefault(look, level)) != level:
                self.notices.append(
                    f"column {cells.name!r} has both {other!r} and {level!r}, as different levels"
                )
                break
        return levels, detail

    def _describe(self, present: pd.Series, values: pd.Series) -> str:
        if values.dtype.kind == "M":
            orders = {None: "", True: "day first", False: "month first"}
            return orders[self._dates.day_first.get(present.name)]
        if not is_text(present):
            return ""
        for cell, value in zip(present.iloc[:100].tolist(), values.to_numpy(), strict=False):
            if "," in cell or "%" in cell or ("." in cell and abs(value) >= 1000 > _float(cell)):
                return f"{cell!r} is {value:.10g}"
        return ""


def as_categories(cells: pd.Series, codes: Collection[str]) -> tuple[pd.Series, str]:
    levels = learn_levels(cells, codes)
    n_levels = len(levels.cat.categories)
    return levels, f"{n_levels:,} level{'s' * (n_levels != 1)}{_missing_note(cells, levels)}"


def _is_numeric_id(values: pd.Series) -> bool:
    """Whole numbers that hardly repeat, and are named like an id, count rows or look like codes."""
    numbers = values.to_numpy()
    if len(numbers) < 5 or not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    low, high, share_distinct = numbers.min(), numbers.max(), values.nunique() / len(numbers)
    if _ID_NAME.search(str(values.name)):
        return share_distinct > (0.5 if len(numbers) > 100 else 0.9)
    if share_distinct < 0.99 or len(numbers) < 20 or low < 0 or _TIME_NAME.search(values.name):
        return False
    n_digits = len(f"{high:.0f}")
    is_moment = (n_digits in (10, 13, 16, 19) and f"{high:.0f}" < "3") or (
        n_digits in (8, 12, 14) and f"{low:.0f}" >= "19" and f"{high:.0f}" < "21"
    )  # seconds since 1970 and their thousandths, or 20240131
    is_code = n_digits >= 9 and len(f"{low:.0f}") == n_digits
    return not is_moment and (is_code or high - low < 1.2 * len(numbers))


def _stray_message(strays: pd.Series, present: pd.Series, kind: str) -> str:
    name, words = strays.name, [word[:60] for word in strays.unique()[:3]]
    count = f" ({len(strays):,} such cells)" * (len(strays) > 1)
    is_top = strays.index.name == "line" and strays.index.tolist() == [present.index[0]]
    header = f"--header-line {strays.index[0]} if that is the header, " * is_top
    return (
        f"{first_of(strays)}, which is not a {kind} like the rest{count}; mend it, or give "
        f"{header}--missing {f'{name}=' + ','.join(words)!r}, --categorical or --drop"
    )


def _missing_note(cells: pd.Series, values: pd.Series) -> str:
    if not values.hasnans:
        return ""
    missing = cells[values.isna()]
    spellings = [word for word in missing.unique() if word] if is_text(cells) else []
    return f", {len(missing):,} missing" + f" ({quote_all(spellings, 3)})" * bool(spellings)


def _float(cell: str) -> float:
    try:
        return abs(float(cell))
    except ValueError:
        return 0.0
