"""Reading dates and timestamps. Those with a time zone become UTC."""

import warnings

import pandas as pd

from nsdt.errors import InputError
from nsdt.io.cells import first_of, is_text

_TIME = r"(?:(?:T|,? +)\d{1,2}:\d\d.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_YEAR_FIRST = rf"[12]\d{{3}}-\d\d|\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
_YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d){_TIME}"
_IN_WORDS = (
    rf"(?:[A-Za-z]{{3,9}},? )?(?:\d\d?[- ]?{_MONTH},?[- ]?(?:\d\d){{1,2}}"
    rf"|{_MONTH}[- ](?:\d\d?(?:st|nd|rd|th)?,? )?\d{{4}}){_TIME}"
)
DATE = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS})"
_PARTS = r"^(\d+)\D(\d+)\D(\d+),?(.*)$"


class DateReader:
    """Reads the dates of one file, and remembers the order of day and month in each column."""

    def __init__(self, day_first: bool | None) -> None:
        self._day_first = day_first
        self.day_first: dict[str, bool] = {}  # by column

    def read(self, cells: pd.Series) -> pd.Series:
        """Return the cells, none of them missing, as dates with NaT for what is no date."""
        if cells.dtype.kind == "M":
            return cells
        if not is_text(cells):
            return pd.Series(pd.NaT, cells.index, "datetime64[us]")
        places, _ = pd.factorize(cells)
        distinct = cells.drop_duplicates()
        text = distinct.where(distinct.str.fullmatch(rf"(?:{DATE}|[12]\d{{7}})"))
        year_last = distinct[distinct.str.fullmatch(_YEAR_LAST)]
        if len(year_last):
            text.loc[year_last.index] = self._year_first(year_last)
        moments = _parse(text, "ISO8601")
        # What is left for the slow parser has its year first or its month in words.
        left = text[moments.isna()].dropna()
        is_valid_day = _parse(left.str.replace("[T ].*", "", regex=True), "ISO8601").notna()
        left = left[is_valid_day | left.str.fullmatch(_IN_WORDS)]
        moments.loc[left.index] = _parse(left, "mixed")
        return moments.take(places).set_axis(cells.index)

    def _year_first(self, cells: pd.Series) -> pd.Series:
        first, second, year, time = (
            cells.str.replace(_PARTS, rf"\{group}", regex=True) for group in (1, 2, 3, 4)
        )
        year = year.mask(year.str.len() == 2, ("20" + year).where(year < "69", "19" + year))
        is_day_first = self._is_day_first(cells, first.astype(int), second.astype(int))
        day, month = (first, second) if is_day_first else (second, first)
        return year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + time

    def _is_day_first(self, cells: pd.Series, first: pd.Series, second: pd.Series) -> bool:
        if self._day_first is not None:
            self.day_first[cells.name] = self._day_first
        elif cells.name not in self.day_first:
            n_for, n_against = (first > 12).sum(), (second > 12).sum()
            if (first == second).all():
                return True
            if n_for == n_against:
                raise InputError(
                    f"{first_of(cells[first != second])}, and nothing shows which is the day; "
                    "give --day-first or --month-first"
                )
            self.day_first[cells.name] = bool(n_for > n_against)
        return self.day_first[cells.name]


def _parse(text: pd.Series, form: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(text, format=form, utc=True, errors="coerce")
    moments = moments.dt.tz_localize(None).astype("datetime64[us]")
    return moments.where(moments.dt.year >= 1)
