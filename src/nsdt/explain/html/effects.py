"""The report's chart of each feature's effect."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nsdt.explain.effects import Shape, shapes
from nsdt.explain.html.charts import Histogram, LevelBars, points
from nsdt.rules.model import RuleModel
from nsdt.table.columns import Floats

N_CLASSES = 4


@dataclass(frozen=True)
class Effect:
    labels: list[str]  # of many classes, those that the feature moves most; otherwise none
    low: float
    high: float
    curves: list[str]  # of a numeric feature, one for each label or for the only output
    rows: list[tuple[str, float, list[float]]]  # a level or special value, its share, its effects
    n_hidden: int = 0


def effects(
    rules: RuleModel, frame: pd.DataFrame, features: dict[str, Histogram | LevelBars]
) -> dict[str, Effect]:
    found = shapes(rules, frame)
    return {name: _effect(rules, found[name], frame[name], features[name]) for name in features}


def _effect(
    rules: RuleModel, shape: Shape, cells: pd.Series, feature: Histogram | LevelBars
) -> Effect:
    column, of_codes = shape.column, shape.of_codes()
    outputs = np.sort(np.argsort(-np.ptp(of_codes, axis=1), kind="stable")[:N_CLASSES])
    labels = [str(rules.labels[output]) for output in outputs] if len(of_codes) > 1 else []
    of_codes = of_codes[outputs]
    shares = np.bincount(column.encode(column.read(cells)), minlength=column.n_codes) / len(cells)
    if isinstance(feature, Histogram):
        assert column.type == "numeric"
        names = dict(enumerate([*map(column.format, column.special), "missing"], column.n_bins))
        if not (shares[-1] or column.missing_share):
            names.popitem()
        lines, n_hidden = shape.effects(feature.grid_beside(column.special))[outputs], 0
    else:
        strongest = np.argsort(-np.abs(of_codes - np.median(of_codes)).max(axis=0), kind="stable")
        codes = feature.codes_with(strongest.tolist()[:6])
        codes = [code for code in codes if code < column.n_codes - 2 or shares[code]]
        names = {
            code: feature.labels[code] for code in sorted(codes, key=lambda c: -of_codes[0, c])
        }
        lines, n_hidden = np.empty((0, 0)), feature.n_hidden(codes)
    drawn = np.concatenate([[0.0], lines.ravel(), of_codes[:, list(names)].ravel()])
    low, high = float(drawn.min()), float(drawn.max())
    rows = [(name, float(shares[code]), of_codes[:, code].tolist()) for code, name in names.items()]
    return Effect(labels, low, high, [_curve(line, low, high) for line in lines], rows, n_hidden)


def _curve(line: Floats, low: float, high: float) -> str:
    return points(np.linspace(0, 1, len(line)), (line - low) / ((high - low) or 1))
