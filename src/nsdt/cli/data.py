"""nsdt data: fetch, check and list the datasets."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nsdt.datasets.catalog import LOADERS
from nsdt.errors import InputError

if TYPE_CHECKING:
    from nsdt.datasets.dataset import Dataset

_LINE = "{:<13} {:>8} {:>8} {:>12} {:>9}  {:<16}  {}"
_HEADER = ("dataset", "rows", "numeric", "categorical", "positive", "fingerprint", "state")


def data(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(LOADERS)}; all by default.")
    ] = None,
    data_dir: Annotated[
        Path, typer.Option(envvar="NSDT_DATA_DIR", help="Holds a folder for each dataset.")
    ] = Path("data"),
    available: Annotated[
        bool, typer.Option("--available", help="Print only the names of those that load.")
    ] = False,
) -> None:
    """Fetch and check the datasets, and list them. The status is 1 if one fails to load."""
    for name in names or ():
        if name not in LOADERS:
            raise InputError(f"there is no dataset {name!r}; choose from {', '.join(LOADERS)}")
    if not available:
        typer.echo(_LINE.format(*_HEADER))
    failed = False
    for name in dict.fromkeys(names or LOADERS):
        try:
            dataset = import_module(f"nsdt.datasets.{name}").load(data_dir)
        except InputError as error:
            failed = True
            if not available:
                typer.echo(_LINE.format(name, "-", "-", "-", "-", "-", "unavailable"))
            typer.echo(f"error: {error}", err=True)
        else:
            typer.echo(name if available else _describe(name, dataset))
    if failed:
        raise typer.Exit(1)


def _describe(name: str, dataset: "Dataset") -> str:
    n_rows, n_features = dataset.X.shape
    n_numeric = dataset.X.select_dtypes("number").shape[1]
    state = "generated" if dataset.generated else "complete"
    if dataset.partial:
        state = f"partial: {n_rows + dataset.n_dropped:,} of {dataset.n_rows_full:,} rows"
    counts = (f"{n_rows:,}", n_numeric, n_features - n_numeric, f"{dataset.y.mean():.1%}")
    return _LINE.format(name, *counts, dataset.fingerprint, state)
