"""Generated models, and tables for them in which the meaning of every cell is known.

`cases()` is a hypothesis strategy. To test another way of scoring, give it one of the case's
tables and pass its probabilities to `case.check`.
"""

import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from nsdt.ruleset import RuleSet
from nsdt.table.cells import CellFormat
from tests.rules.hand_built import random_rules, with_formats

NAMES = [
    "age", "unit  price", 'a "b"', "it's", "Доход", "select", "a,b", "c;d", "x.y", "100%",
    "line\nbreak", "=sum", "log_odds", "back\\slash", "`tick`",
]  # fmt: skip
LEVELS = [
    ["New York", "Boston", "it's <b>big</b>", "a,b"],
    ["Gold", "None", "-", "back\\slash"],
    ["EU", "NA", "APAC"],
    ["Семья", "Zürich", "São Paulo", "東京", "Straße"],
    ["1", "2", "3+"],
]
NUMBERED_LEVELS = [["7", "12", "0", "-1"], ["01234", "90210"], ["0.5", "2.25", "10"]]
FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("0"), ord("9") + 1)}


class Cell(NamedTuple):
    """One value in four forms, which `Case` describes."""

    meant: Any
    typed: Any
    text: str
    local: str


@dataclass
class GeneratedColumn:
    dtype: str  # of the typed cells
    training: pd.Series
    cell_format: CellFormat
    cells: list[Cell]


@dataclass(repr=False)
class Case:
    """A model, and the same rows in four forms. Each table also has the column `id`.

    Attributes
    ----------
    meant : DataFrame
        What the cells mean: floats, dates, levels as the model spells them, and nulls.
    typed : DataFrame
        As a database holds them. It has codes for missing, flags as 1 and 0, and numbered levels.
    text : DataFrame
        As text that SQL must read too: padded, in another letter case, or a word for missing.
    local : DataFrame
        As text that SQL may refuse, such as $1,200.50 and 31/12/2024.
    expected : ndarray of shape (n_rows, n_labels)
        The probabilities of `meant`, from the same rules without any codes or conventions.
    """

    rules: RuleSet
    meant: pd.DataFrame
    typed: pd.DataFrame
    text: pd.DataFrame
    local: pd.DataFrame
    expected: np.ndarray

    @property
    def tables(self):
        return [self.typed, self.text, self.local]

    def check(self, probabilities, rows=slice(None), atol=1e-9):
        found = np.asarray(probabilities, dtype=float)
        np.testing.assert_allclose(found, self.expected[rows], rtol=0, atol=atol)

    def __repr__(self):
        formats = {column.name: column.cell_format for column in self.rules.columns}
        return "\n".join(map(str, [formats, *(t.to_dict("list") for t in self.tables)]))


@st.composite
def cases(draw, n_rows=8):
    """Each case has a column of every kind, so that a few examples cover much."""
    kinds = [numbers, dates, levels, numbered_levels, flags]
    names = draw(st.permutations(NAMES))[: len(kinds)]
    columns = {name: draw(kind(n_rows)) for name, kind in zip(names, kinds, strict=True)}

    training = pd.DataFrame({name: column.training for name, column in columns.items()})
    plain = random_rules(training, 2 * len(names), 2, n_bins=12)
    rules = with_formats(plain, **{name: column.cell_format for name, column in columns.items()})

    def table(form, dtype_of):
        cells = {
            name: pd.Series([getattr(cell, form) for cell in column.cells], dtype=dtype_of(column))
            for name, column in columns.items()
        }
        return pd.DataFrame({"id": range(n_rows), **cells})

    meant = table("meant", lambda column: column.training.dtype)
    typed = table("typed", lambda column: column.dtype)
    text, local = table("text", lambda _: "str"), table("local", lambda _: "str")
    return Case(rules, meant, typed, text, local, plain.predict_proba(meant))


@st.composite
def numbers(draw, n_rows):
    decimal, unit = draw(st.sampled_from([None, ".", ","])), draw(st.sampled_from([None, "$"]))
    codes = draw(st.sampled_from([(), ("-999",), ("refused", "Отказ", "99.5")]))
    marks = str.maketrans(".,", ",.") if decimal == "," else {}

    @st.composite
    def present(draw):
        cents = draw(st.integers(-(10**7), 10**7).filter(lambda n: n not in (-99900, 9950)))
        value = cents / 100
        text = draw(st.sampled_from([f"{value}", f" {value:.2f} ", f"{value:.7e}"]))
        grouped = f"{unit or ''}{abs(value):,.2f}"
        local = [f"({grouped})" if value < 0 else grouped, text.translate(FULL_WIDTH)]
        spellings = text, draw(st.sampled_from(local))
        return Cell(value, value, *(spelling.translate(marks) for spelling in spellings))

    absent = [_missing(word) for word in ("", "NA", "n/a", "None", "-", "?", "NaN")]
    for code in codes:
        if code.isalpha():
            absent += [_missing(code), _missing(code.upper())]
        else:
            absent.append(_missing(f"{float(code):.2f}".translate(marks), float(code)))
    spread = 10.0 ** np.linspace(-2, 5, 12)
    training = pd.Series([*-spread, *spread])
    cells = draw(_rows(present(), absent, n_rows))
    return GeneratedColumn("float64", training, CellFormat(codes, decimal, unit=unit), cells)


@st.composite
def dates(draw, n_rows):
    day_first = draw(st.sampled_from([None, True, False]))
    codes = draw(st.sampled_from([(), ("9999-12-31",)]))
    local_days = {None: [], True: ["%d/%m/%Y", "%d.%m.%y"], False: ["%m/%d/%Y", "%m/%d/%y"]}

    @st.composite
    def present(draw):
        seconds = draw(st.sampled_from([0, 1, 34_200, 86_399]))
        moment = datetime(1970, 1, 1) + timedelta(draw(st.integers(0, 20_000)), seconds)
        time = " %H:%M:%S" if seconds else ""
        texts = [
            f"{moment:%Y-%m-%d{time}}",
            f"{moment:%Y-%m-%dT%H:%M:%SZ}",
            f"{moment + timedelta(hours=5):%Y-%m-%d %H:%M:%S GMT+0500}",
            f"{moment - timedelta(hours=3.5):%Y-%m-%dT%H:%M:%S-03:30}",
        ]
        day = draw(st.sampled_from([*local_days[day_first], "%d%b%y", "%B %d, %Y"]))
        return Cell(moment, moment, draw(st.sampled_from(texts)), f"{moment:{day}{time}}")

    absent = [_missing(word) for word in ("", "NA", "NaT", "null")]
    absent += [_missing(code, datetime.fromisoformat(code)) for code in codes]
    training = pd.Series(pd.date_range("1970-01-01", "2025-01-01", periods=24, unit="us"))
    cells = draw(_rows(present(), absent, n_rows))
    cell_format = CellFormat(codes, day_first=day_first)
    return GeneratedColumn("datetime64[us]", training.dt.floor("D"), cell_format, cells)


@st.composite
def levels(draw, n_rows):
    known = draw(st.sampled_from(LEVELS))
    codes = draw(st.sampled_from([(), ("unknown", "Нет")]))

    def spellings(level):
        spaced = f" {level.replace(' ', '  ')}\u00a0"
        return [level, level.lower(), level.upper(), spaced, unicodedata.normalize("NFD", level)]

    present = [
        Cell(level, level, text, text) for level in [*known, "unseen"] for text in spellings(level)
    ]
    absent = [_missing(word) for word in ("", "?", "N/A", "NULL")]
    absent += [_missing(text, code) for code in codes for text in spellings(code)]
    cells = draw(_rows(st.sampled_from(present), absent, n_rows))
    return GeneratedColumn("str", _repeated(known), CellFormat(codes), cells)


@st.composite
def numbered_levels(draw, n_rows):
    """Levels that a database or a spreadsheet may hold as numbers."""
    known, codes = draw(st.sampled_from(NUMBERED_LEVELS)), draw(st.sampled_from([(), ("99",)]))
    is_whole = not any("." in level for level in known)
    dtype = draw(st.sampled_from(["float64", "Int64"] if is_whole else ["float64"]))

    def spellings(level):
        value = float(level)
        return [level, f"{value}", f"{value:08.2f}", f"{value:.2f}".replace(".", ",")]

    present = [
        Cell(level, float(level), text, text)
        for level in [*known, "55"]
        for text in spellings(level)
    ]
    absent = [_missing(""), *(_missing(t, float(code)) for code in codes for t in spellings(code))]
    cells = draw(_rows(st.sampled_from(present), absent, n_rows))
    return GeneratedColumn(dtype, _repeated(known), CellFormat(codes), cells)


@st.composite
def flags(draw, n_rows):
    """A flag that was trained in one spelling, and comes in another."""
    no, yes = draw(st.sampled_from([("False", "True"), ("no", "yes"), (0.0, 1.0)]))
    pairs = [("0", "1"), ("0.0", "1.0"), ("false", "true"), ("FALSE", "TRUE"), ("False", "True")]
    dtype = draw(st.sampled_from(["boolean", "Int64", "float64"]))
    present = [
        Cell((no, yes)[flag], flag, pair[flag], pair[flag]) for pair in pairs for flag in (0, 1)
    ]
    cells = draw(_rows(st.sampled_from(present), [_missing(""), _missing("NA")], n_rows))
    return GeneratedColumn(dtype, _repeated([no, yes]), CellFormat(), cells)


def _missing(text, typed=None):
    return Cell(None, typed, text, text)


def _rows(present, absent, n_rows):
    cell = st.integers(0, 3).flatmap(lambda n: present if n < 3 else st.sampled_from(absent))
    return st.lists(cell, min_size=n_rows, max_size=n_rows)


def _repeated(values):
    return pd.Series([values[row % len(values)] for row in range(24)])
