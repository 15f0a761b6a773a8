"""What the query cannot read as the model does, by column."""

from collections.abc import Iterable

from nsdt.rules.text import quoted
from nsdt.table.columns import Column


def caveats(columns: Iterable[Column]) -> list[str]:
    """Return one line for each column whose training cells had a form that SQL cannot match."""
    return [f"{quoted(c.name)}: {caveat}" for c in columns if (caveat := _caveat(c))]


def _caveat(column: Column) -> str | None:
    cell_format = column.cell_format
    if column.type == "categorical":
        texts = [*column.levels, *cell_format.missing_codes]
        if any(not letter.isascii() and letter.isalpha() for text in texts for letter in text):
            return (
                "a level with letters outside ASCII is matched as written, and in upper, lower or "
                "title case; any other mix of cases may count as an unseen level"
            )
    elif column.is_date and cell_format.day_first is not None:
        example = "31/12/2024" if cell_format.day_first else "12/31/2024"
        return f"text such as {example} stops the query; store dates, or text as YYYY-MM-DD"
    elif cell_format.unit == "%":
        return "text such as 12% stops the query; store it as the number 0.12"
    elif cell_format.unit:
        return f"text with {quoted(cell_format.unit)} or thousands stops the query; store numbers"
    return None
