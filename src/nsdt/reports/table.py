"""A table as data, and its forms as plain text, Markdown, CSV and LaTeX."""

import csv
import io
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import compress

from nsdt.files.text import as_text

MAX_PADDING = 60  # one long cell should not widen every line
MAX_FLOAT_LINES = 40  # a longer LaTeX table does not fit on a page
MAX_LINE_LENGTH = 50  # a LaTeX column with longer text wraps


class Blank(Enum):
    MISSING = "missing"  # a run would fill the cell
    NOT_APPLICABLE = "n/a"  # no run would
    FAILED = "failed"  # a run was tried


MISSING = Blank.MISSING
NOT_APPLICABLE = Blank.NOT_APPLICABLE
FAILED = Blank.FAILED


@dataclass(frozen=True)
class Number:
    value: float
    spread: float | None = None  # the standard deviation over seeds
    n_seeds: int | None = None
    lacks_seeds: bool = False  # it has fewer seeds than the caption states
    digits: int = 3
    signed: bool = False
    bold: bool = False

    @property
    def rounded(self) -> float:
        return round(self.value, self.digits) + 0.0  # -0.0 becomes 0.0


Cell = Number | Blank | str


@dataclass(frozen=True)
class Table:
    name: str  # the stem of its files
    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    budget: str | None = None

    def column(self, index: int) -> list[Cell]:
        return [row[index] for row in self.rows]

    def without_unused_columns(self) -> "Table":
        """Drop the columns that apply to no row, such as the paper's on a user's dataset."""
        used = [set(self.column(index)) != {NOT_APPLICABLE} for index in range(len(self.header))]
        rows = [list(compress(row, used)) for row in self.rows]
        return replace(self, header=list(compress(self.header, used)), rows=rows)


def mean_of(per_seed: Iterable[float | None], digits: int = 3, n_seeds: int = 0) -> Number | Blank:
    """The mean and the sample standard deviation. A None is a run that has no such value."""
    values = list(per_seed)
    known = [value for value in values if value is not None]
    if not known:
        return NOT_APPLICABLE if values else MISSING
    return Number(
        statistics.fmean(known),
        spread=statistics.stdev(known) if len(known) > 1 else None,
        n_seeds=len(known),
        lacks_seeds=len(known) < n_seeds,
        digits=digits,
    )


def number(value: float | None, digits: int = 3) -> Number | Blank:
    return NOT_APPLICABLE if value is None else Number(value, digits=digits)


def count(value: int) -> Number:
    return Number(value, digits=0)


def difference(first: Number | Blank, second: Number | Blank) -> Number | Blank:
    if isinstance(first, Number) and isinstance(second, Number):
        return Number(first.value - second.value, digits=first.digits, signed=True)
    return NOT_APPLICABLE if NOT_APPLICABLE in (first, second) else MISSING


def if_present(cell: Number | Blank) -> Number | Blank:
    """Show an absent published figure as n/a, since no run of this folder would fill it."""
    return NOT_APPLICABLE if cell is MISSING else cell


def bold_best(cells: Sequence[Number | Blank], *, lowest: bool = False) -> list[Number | Blank]:
    """Set the best of two or more numbers in bold, with all that equal it as printed."""
    shown = [cell.rounded for cell in cells if isinstance(cell, Number)]
    if len(shown) < 2:
        return list(cells)
    best = min(shown) if lowest else max(shown)
    return [
        replace(cell, bold=cell.rounded == best) if isinstance(cell, Number) else cell
        for cell in cells
    ]


def one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def is_numeric(table: Table, index: int) -> bool:
    return not any(isinstance(cell, str) for cell in table.column(index))


def printed_rows(
    table: Table, escape: Callable[[str], str], bold: Callable[[str], str] = str
) -> list[list[str]]:
    """The header and the rows as text."""

    def show(cell: Cell) -> str:
        if not isinstance(cell, Number):
            return escape(cell.value if isinstance(cell, Blank) else cell)
        sign = "+" if cell.signed and cell.rounded else ""
        text = f"{cell.rounded:{sign},.{cell.digits}f}".replace("-", "−")
        if cell.spread is not None:
            text += f" ± {cell.spread:.{cell.digits}f}"
        if cell.lacks_seeds:
            text += f" (n={cell.n_seeds})"
        return bold(escape(text)) if cell.bold else escape(text)

    return [list(map(escape, table.header)), *(list(map(show, row)) for row in table.rows)]


def _padded(table: Table, rows: list[list[str]]) -> list[list[str]]:
    widths = [min(max(3, *map(len, column)), MAX_PADDING) for column in zip(*rows, strict=True)]
    justify = [str.rjust if is_numeric(table, i) else str.ljust for i in range(len(widths))]
    return [[justify[i](text, widths[i]) for i, text in enumerate(row)] for row in rows]


def to_text(table: Table) -> str:
    rows = _padded(table, printed_rows(table, one_line))
    return "\n".join("  ".join(row).rstrip() for row in rows)


def escape_markdown(text: str) -> str:
    text = one_line(text).replace("&", "&amp;").replace("<", "&lt;")
    # An underscore inside a word is never markup, and feature names are full of them.
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def to_markdown(table: Table) -> str:
    caption = f"**{escape_markdown(table.title)}.** {escape_markdown(table.caption)}\n"
    if not table.rows:
        return caption
    header, *rows = _padded(table, printed_rows(table, escape_markdown, "**{}**".format))
    rule = [
        "-" * (len(name) - 1) + (":" if is_numeric(table, index) else "-")
        for index, name in enumerate(header)
    ]
    return caption + "\n" + "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def _csv_field(cell: Cell | float | None) -> str:
    if isinstance(cell, str):
        return as_text(cell)
    if cell is None or isinstance(cell, Blank):
        return FAILED.value if cell is FAILED else ""
    return f"{round(cell.value if isinstance(cell, Number) else cell, 6) + 0.0:.15g}"


def to_csv(table: Table) -> str:
    """One header line. A mean's spread and number of seeds get columns of their own."""
    columns: list[list[Cell | float | None]] = []
    for index, name in enumerate(table.header):
        columns.append([name, *table.column(index)])
        numbers = [cell if isinstance(cell, Number) else Number(0) for cell in table.column(index)]
        if any(cell.n_seeds for cell in numbers):
            columns.append([f"{name} sd", *(cell.spread for cell in numbers)])
            columns.append([f"{name} seeds", *(cell.n_seeds for cell in numbers)])
    if table.budget is not None:  # a CSV file has no caption to say so
        columns.append(["Budget", *[table.budget] * len(table.rows)])
    file = io.StringIO()
    rows = (map(_csv_field, row) for row in zip(*columns, strict=True))
    csv.writer(file, lineterminator="\n").writerows(rows)
    return file.getvalue()


_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # Braces keep these from joining a neighbour: a dash, or an option of the line break above.
    | {character: "{" + character + "}" for character in "-[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "≠": r"$\ne$",
        "∈": r"$\in$",
        "∉": r"$\notin$",
        "±": r"$\pm$",
        "−": r"$-$",
        "†": r"$\dagger$",
        "²": r"$^2$",
        "→": r"$\to$",
        "…": r"\ldots{}",
    }
)


def escape_latex(text: str) -> str:
    return one_line(text).translate(_LATEX_ESCAPES)


def _alignment(table: Table, index: int) -> str:
    if is_numeric(table, index):
        return "r"
    longest = max(len(cell) for cell in table.column(index) if isinstance(cell, str))
    return "l" if longest <= MAX_LINE_LENGTH else r">{\raggedright\arraybackslash}p{0.5\linewidth}"


def to_latex(table: Table) -> str:
    """For a document that loads array, booktabs, graphicx and longtable."""
    columns = "".join(_alignment(table, index) for index in range(len(table.header)))
    header, *rows = (
        " & ".join(row) + r" \\"
        for row in printed_rows(table, escape_latex, r"\textbf{{{}}}".format)
    )
    title = table.title.split(". ", 1)[-1]  # LaTeX does the numbering
    caption = rf"\caption{{{escape_latex(f'{title}. {table.caption}')}}}\label{{tab:{table.name}}}"
    head = [r"\toprule", header, r"\midrule"]
    n_lines = sum(1 + max(map(len, row)) // MAX_LINE_LENGTH for row in printed_rows(table, str))
    if n_lines > MAX_FLOAT_LINES:
        lines = [
            r"\begingroup\scriptsize\setlength{\tabcolsep}{2pt}\setlength{\LTcapwidth}{\linewidth}",
            rf"\begin{{longtable}}{{{columns}}}",
            caption + r" \\",
            *[*head, r"\endfirsthead", *head, r"\endhead", *rows, r"\bottomrule"],
            r"\end{longtable}\endgroup",
        ]
    else:
        lines = [
            r"\begin{table}[htbp]\centering\small",
            caption + r"\medskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *[*head, *rows, r"\bottomrule"],
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([r"% \usepackage{array, booktabs, graphicx, longtable}", *lines, ""])


FORMATS = {".md": to_markdown, ".tex": to_latex, ".csv": to_csv}
