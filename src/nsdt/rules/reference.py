"""What a model keeps of its training rows, for reasons and for noticing that data has moved."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from nsdt.errors import InputError
from nsdt.tabular.columns import Column, Floats

if TYPE_CHECKING:  # loading a model does not import pandas
    import pandas as pd

N_SCORE_BINS = 10
SHARE_DECIMALS = 6


@dataclass(frozen=True)
class ScoreBins:
    """The distribution of one output's training scores. A score on an edge is in the lower bin."""

    edges: tuple[float, ...]
    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.shares) != len(self.edges) + 1:
            raise ValueError("the scores need one more share than edges")

    @classmethod
    def of(cls, scores: Floats) -> Self:
        """Cut the scores at their deciles. Equal scores stay in one bin."""
        levels = np.arange(1, N_SCORE_BINS) / N_SCORE_BINS
        # Rounded up, so that the last digits of a sum cannot move a common score across its edge.
        edges = np.unique(np.quantile(scores, levels, method="lower").round(9) + 1e-9).round(9)
        return cls(tuple(edges.tolist()), _shares(edges.searchsorted(scores), len(edges) + 1))


def code_shares(column: Column, frame: pd.DataFrame) -> tuple[float, ...]:
    """Return the share of rows in each bin or level; the old shares if the frame cannot say."""
    if column.name in frame.columns:
        with suppress(InputError):  # a column that no rule uses need not be readable
            return _shares(column.encode(column.read(frame[column.name])), column.n_codes)
    return column.shares


def _shares(codes: np.ndarray, n_codes: int) -> tuple[float, ...]:
    counts = np.bincount(codes, minlength=n_codes)
    return tuple((counts / len(codes)).round(SHARE_DECIMALS).tolist())
