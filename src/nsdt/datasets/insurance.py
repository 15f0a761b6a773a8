"""Insurance: is a claim among the costliest tenth? Kaggle's Allstate Claims Severity."""

from pathlib import Path

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.published import Source

_CATEGORICAL = [f"cat{number}" for number in range(1, 117)]

SOURCE = Source(
    name="insurance",
    homepage="https://www.kaggle.com/c/allstate-claims-severity",
    files={"train.csv": 188_318},
    columns=(*_CATEGORICAL, *(f"cont{number}" for number in range(1, 15)), "loss"),
    categorical=frozenset(_CATEGORICAL),
    target="loss",
    openml_id=42571,
)


def load(data_dir: str | Path) -> Dataset:
    """Read and clean Insurance from ``data_dir/insurance``, or download it there from OpenML."""
    return SOURCE.load(data_dir)
