"""The file formats of a table, by suffix."""

from nsdt.reports.latex import to_latex
from nsdt.reports.writers import to_csv, to_markdown

FORMATS = {".md": to_markdown, ".tex": to_latex, ".csv": to_csv}
