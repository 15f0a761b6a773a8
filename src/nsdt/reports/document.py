"""What the reports share: figures with their style, and the writing of tables and REPORT.md."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nsdt.atomic import atomic_path, write_text
from nsdt.reports.table import FORMATS, Table, escape_markdown, one_line, to_markdown

BLUE, ORANGE, GREY = "#0b62a4", "#d9730d", "#b8b8b8"
MARKERS = "osD^v<>PXh*p"
LONG_TABLES = ("table2d", "table5d", "table9d")  # REPORT.md only links to them
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "grid.color": "#eeeeee",
    "text.parse_math": False,  # a $ in a user's name is a dollar
}


@dataclass(frozen=True)
class Picture:
    """A figure of a report. `draw` is None if no run fills it."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Figure] | None

    def write(self, path: Path) -> None:
        """Write the figure, or delete that of an earlier report."""
        if self.draw is None:
            path.unlink(missing_ok=True)
        else:
            write_figure(self.draw, path)


@dataclass(frozen=True)
class Report:
    """What `write_report` wrote.

    Attributes
    ----------
    path : Path
        The Markdown report.
    tables : dict of str to Table
        Each table by the stem of its files, such as ``"table2"`` or ``"claims"``.
    left_out : list of str
        The runs and files that no table uses, and why.
    mixed_source : list of str
        The cells that average runs made by different source code.
    summary : str
        The two sentences that open the paper's report: what reproduces, and what does not.
    """

    path: Path
    tables: dict[str, Table]
    left_out: list[str]
    mixed_source: list[str]
    summary: str = ""


def write_figure(draw: Callable[[], Figure], path: Path) -> None:
    """Draw in the reports' style, whatever the user's matplotlibrc says, and save."""
    kind = path.suffix[1:].lower()
    metadata = {"Software": None} if kind == "png" else None
    with matplotlib.style.context(["default", STYLE]):
        figure = draw()
        with atomic_path(path) as scratch:
            figure.savefig(scratch, format=kind, dpi=100, metadata=metadata)


def panel_grid(
    n_panels: int, n_columns: int, size: tuple[float, float], margin: tuple[float, float]
) -> Figure:
    """Return a figure of empty panels. `size`, of one panel, and `margin` are in inches."""
    n_columns = min(n_columns, n_panels)
    n_rows = math.ceil(n_panels / n_columns)
    figure = Figure(figsize=(margin[0] + size[0] * n_columns, margin[1] + size[1] * n_rows))
    for index in range(n_panels):
        figure.add_subplot(n_rows, n_columns, index + 1)
    return figure


def set_log_x(axes: Axes, formatter: Any = "{x:,.9g}") -> None:
    """A logarithmic axis needs a formatter, since its default is math text, which is off."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(formatter)
    axes.xaxis.set_minor_formatter("")


def short(text: str, limit: int = 44) -> str:
    text = one_line(text)
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}…{text[-limit // 2 :]}"


Block = Table | Picture | str  # text is Markdown


def _markdown(block: Block) -> str:
    if isinstance(block, Picture):
        caption = f"**{block.title}.** {escape_markdown(block.caption)}"
        return f"![{block.title}](tables/{block.name}.png)\n\n{caption}\n" if block.draw else ""
    if isinstance(block, str):
        return block
    if not block.rows and not block.name[-1].isdigit():  # only the paper's own tables show empty
        return ""
    if block.name in LONG_TABLES:
        return f"[{block.title}](tables/{block.name}.md) has a page of its own.\n"
    return to_markdown(block)


def write_document(
    folder: Path, head: str, sections: dict[str, list[Block]], left_out: list[str], mixed: list[str]
) -> Report:
    """Write the tables, the figures and REPORT.md. The notices come last."""
    notices: dict[str, list[Block]] = {
        heading: ["".join(f"- {escape_markdown(line)}\n" for line in lines)]
        for heading, lines in {"Left out": left_out, "Mixed source code": mixed}.items()
        if lines
    }
    texts, tables = [head], {}
    for heading, blocks in (sections | notices).items():
        if blocks:
            texts += [f"## {heading}\n", *filter(None, map(_markdown, blocks))]
        for block in blocks:
            if isinstance(block, Picture):
                block.write(folder / "tables" / f"{block.name}.png")
            elif isinstance(block, Table):
                tables[block.name] = block
                for suffix, render in FORMATS.items():
                    write_text(folder / "tables" / f"{block.name}{suffix}", render(block))
    write_text(folder / "REPORT.md", "\n".join(texts))
    return Report(folder / "REPORT.md", tables, left_out, mixed)
