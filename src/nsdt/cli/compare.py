import sys
from pathlib import Path
from typing import Annotated

import typer


def compare(results_dir: Annotated[Path, typer.Argument(help="The folder of a sweep.")]) -> None:
    """Show a sweep of your own: one row per setting, by dataset and validation score."""
    from nsdt.reports.compare import comparison_table
    from nsdt.reports.writers import one_line, to_text

    table, notices = comparison_table(results_dir)
    for notice in notices:
        print(f"left out: {one_line(notice)}", file=sys.stderr)
    print(f"{table.caption}\n\n{to_text(table)}")
