"""Generated rows whose labels come from known rules, so that learned rules can be checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nsdt.datasets.dataset import Dataset
from nsdt.errors import InputError


@dataclass(frozen=True)
class PlantedCondition:
    feature: str
    operator: Literal["le", "gt", "in"]
    value: float | tuple[str, ...]  # a cut-off, or a set of levels

    def holds(self, X: pd.DataFrame) -> NDArray[np.bool_]:
        column = X[self.feature]
        test = {"le": column.le, "gt": column.gt, "in": column.isin}[self.operator]
        return test(self.value).to_numpy()


@dataclass(frozen=True)
class PlantedRule:
    weight: float  # added to the log-odds where every condition holds
    conditions: tuple[PlantedCondition, ...]

    def holds(self, X: pd.DataFrame) -> NDArray[np.bool_]:
        return np.all([condition.holds(X) for condition in self.conditions], axis=0)


INTERCEPT = -3.0
RULES = (
    PlantedRule(
        6.0, (PlantedCondition("age", "le", 40), PlantedCondition("plan", "in", ("basic", "trial")))
    ),
    PlantedRule(
        5.5, (PlantedCondition("debt_ratio", "gt", 0.6), PlantedCondition("income", "le", 45_000))
    ),
    PlantedRule(
        5.0,
        (PlantedCondition("tenure", "gt", 7), PlantedCondition("region", "in", ("east", "north"))),
    ),
)
IRRELEVANT = ("height", "visits", "colour")


def probability(X: pd.DataFrame) -> NDArray[np.float64]:
    """The probability of label 1. Labels are drawn with it, so about 6% contradict the rules."""
    logit = INTERCEPT + np.sum([rule.weight * rule.holds(X) for rule in RULES], axis=0)
    return 1 / (1 + np.exp(-logit))


def load(data_dir: str | Path | None = None, *, n_rows: int = 4000, seed: int = 0) -> Dataset:
    """Generate rows whose log-odds are `INTERCEPT` plus the weights of the `RULES` that they meet.

    The columns of `IRRELEVANT` have no effect. `data_dir` is not used.

    >>> load(n_rows=100).X.shape
    (100, 9)
    """
    for key, value, least in (("n_rows", n_rows, 1), ("seed", seed, 0)):
        if not isinstance(value, int | np.integer) or value < least:
            raise InputError(f"planted's {key} must be a whole number from {least}, not {value!r}")
    rng = np.random.default_rng(seed)

    def levels(*names: str) -> pd.Categorical:
        return pd.Categorical(rng.choice(names, n_rows), categories=names)

    X = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, n_rows).round(),
            "income": rng.lognormal(np.log(50_000), 0.5, n_rows).round(-2),
            "debt_ratio": rng.uniform(0, 1, n_rows).round(3),
            "tenure": rng.uniform(0, 10, n_rows).round(1),
            "height": rng.normal(170, 10, n_rows).round(1),
            "visits": rng.poisson(4, n_rows).astype(np.float64),
            "plan": levels("basic", "family", "plus", "premium", "trial"),
            "region": levels("centre", "east", "islands", "north", "south", "west"),
            "colour": levels("blue", "green", "red", "yellow"),
        }
    )
    y = rng.random(n_rows) < probability(X)
    return Dataset(X, y.astype(np.int64), generated=True)
