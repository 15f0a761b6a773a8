"""What the reports share: figures with their style, and the writing of tables and REPORT.md."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from nsdt.atomic import atomic_path, write_text
from nsdt.reports.table import FORMATS, Table, escape_markdown, one_line, to_markdown

BLUE, ORANGE, GREY = "#0b62a4", "#d9730d", "#b8b8b8"
MARKERS = "osD^v<>PXh*p"
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a $ in a user's name is a dollar
}


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str

    def to_markdown(self) -> str:
        caption = f"**{self.title}.** {escape_markdown(self.caption)}"
        return f"![{self.title}](tables/{self.name}.png)\n\n{caption}\n"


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
    """

    path: Path
    tables: dict[str, Table]
    left_out: list[str]
    mixed_source: list[str]


def plain_style() -> AbstractContextManager[None]:
    """A context in which the user's matplotlibrc is ignored."""
    return matplotlib.style.context(["default", STYLE])


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch:
        kind = path.suffix[1:].lower()
        figure.savefig(
            scratch, format=kind, dpi=100, metadata={"Software": None} if kind == "png" else None
        )


def short(text: str, limit: int = 44) -> str:
    text = one_line(text)
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}…{text[-limit // 2 :]}"


Block = Table | Picture | str  # text is Markdown


def notice_sections(left_out: list[str], mixed_source: list[str]) -> dict[str, list[Block]]:
    notices = {"Left out": left_out, "Mixed source code": mixed_source}
    return {
        heading: ["".join(f"- {escape_markdown(line)}\n" for line in lines)]
        for heading, lines in notices.items()
        if lines
    }


def write_document(
    folder: Path, head: str, sections: dict[str, list[Block]], tables: Sequence[Table]
) -> Path:
    """Write each table in every format, then REPORT.md, and return its path."""
    for table in tables:
        for suffix, render in FORMATS.items():
            write_text(folder / "tables" / f"{table.name}{suffix}", render(table))
    texts = [head]
    for heading, blocks in sections.items():
        texts += [f"## {heading}\n", *map(_markdown, blocks)]
    write_text(folder / "REPORT.md", "\n".join(texts))
    return folder / "REPORT.md"


def _markdown(block: Block) -> str:
    if isinstance(block, Table):
        return to_markdown(block)
    return block.to_markdown() if isinstance(block, Picture) else block
