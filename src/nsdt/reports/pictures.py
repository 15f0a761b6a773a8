"""What the figures of all reports share: their style, their files and their captions."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from nsdt.atomic import atomic_path
from nsdt.reports.writers import escape_markdown, one_line

BLUE, ORANGE, GREY = "#0b62a4", "#d9730d", "#b8b8b8"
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


def plain_style() -> AbstractContextManager[None]:
    """Within this, a user's matplotlibrc changes nothing."""
    return matplotlib.style.context(["default", STYLE])


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100, metadata={"Software": None})


def short(text: str, limit: int = 44) -> str:
    text = one_line(text)
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}…{text[-limit // 2 :]}"
