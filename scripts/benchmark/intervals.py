"""How often the intervals of ramp rules hold the true effect, on simulated tables."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

import nsdt
from nsdt.rules.card import card
from scripts.benchmark.measure import print_table

CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "line": lambda x: 0.4 * x,
    "wave": lambda x: 0.6 * np.sin(2 * x),
    "bowl": lambda x: 0.3 * x**2 - 0.4,
}
LEVEL_EFFECTS = np.array([-0.6, -0.3, -0.3, 0, 0, 0, 0.2, 0.7])
DRAWS = {
    "two classes": lambda score, rng: rng.random(len(score)) < expit(score),
    "squared_error": lambda score, rng: rng.normal(score, 1.5),
    "poisson": lambda score, rng: rng.poisson(np.exp(score)),
    "gamma": lambda score, rng: rng.exponential(np.exp(score)),
}
N_TABLES = 8


def hits(task: str, n_rows: int, seed: int) -> Iterator[bool]:
    """Fit a new table. For each breakpoint and level group, say if the interval has the truth."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.uniform(-2, 2, n_rows) for name in CURVES})
    levels = rng.integers(len(LEVEL_EFFECTS), size=n_rows)
    score = sum(curve(X[name].to_numpy()) for name, curve in CURVES.items()) + LEVEL_EFFECTS[levels]
    settings = {"intervals": True, "random_state": seed}
    if task == "two classes":
        model = nsdt.RampRulesClassifier(**settings)
    else:
        model = nsdt.RampRulesRegressor(loss=task, **settings)
    model.fit(X.assign(level=pd.Categorical(levels)), DRAWS[task](score, rng))

    for table in card(model.rules_).tables:
        points = {}  # the true effect and the interval, by value
        for number, row in enumerate(table.rows[:-1]):  # the last is for missing values
            bounds = np.reshape([row.statistics.lower, row.statistics.upper], (2, 2)).T
            if table.column.type == "numeric":
                curve = CURVES[table.column.name]
                effects = curve(row.values.clip(-2, 2)) - curve(table.base)
            elif (is_in := table.lookup[levels] == number).any():
                is_base = table.lookup[levels] == table.lookup[table.base]
                effects = [
                    np.subtract(*(LEVEL_EFFECTS[levels[x]].mean() for x in (is_in, is_base)))
                ]
            else:
                continue
            points |= dict(zip(row.values, zip(effects, bounds, strict=False), strict=False))
        del points[table.base]  # its effect is 0 by definition
        yield from (low <= effect <= high for effect, (low, high) in points.values())


def report() -> None:
    rows = []
    for task in DRAWS:
        for n_rows in (1000, 5000):
            held = [hit for seed in range(N_TABLES) for hit in hits(task, n_rows, seed)]
            rows.append([task, f"{n_rows:,}", str(len(held)), f"{np.mean(held):.0%}"])
    title = f"90% intervals that hold the true effect, on {N_TABLES} simulated tables each"
    print_table(title, ["target", "rows", "points", "coverage"], rows)
