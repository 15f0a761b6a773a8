"""How often two seeds give a row of Credit the same top reason, for ramp rules and for EBM."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from hydra.utils import instantiate
from numpy.typing import NDArray

from nsdt import RampRulesClassifier
from nsdt.datasets import credit
from nsdt.datasets.splits import split_rows
from scripts.benchmark.measure import print_table
from scripts.benchmark.tables import DRAWN_SHARE, draw_rows, model_config

SEEDS = (0, 1)

TopReasons = Callable[[pd.DataFrame, NDArray[Any], pd.DataFrame, int], NDArray[Any]]


def report(data_dir: str) -> None:
    data = credit.load(data_dir)
    split = split_rows(data, 0)

    def agreement(top_reasons: TopReasons, share: float) -> str:
        reasons = []
        for seed in SEEDS:
            rows = draw_rows(split.train, share, seed)
            reasons.append(
                top_reasons(data.X.iloc[rows], data.y[rows], data.X.iloc[split.val], seed)
            )
        return f"{np.mean(reasons[0] == reasons[1]):.1%}"

    rows = [
        [f"{share:.0%}", agreement(_ramp_rules_reasons, share), agreement(_ebm_reasons, share)]
        for share in (1.0, DRAWN_SHARE)
    ]
    title = f"Same top reason from seeds {SEEDS}, on {len(split.val):,} validation rows"
    print_table(title, [f"share of {len(split.train):,} training rows", "ramp rules", "EBM"], rows)


def _ramp_rules_reasons(
    X: pd.DataFrame, y: NDArray[Any], X_new: pd.DataFrame, seed: int
) -> NDArray[Any]:
    model = RampRulesClassifier(random_state=seed).fit(X, y)
    return model.rules_.reasons(X_new, n=1)["reason_1"].to_numpy()


def _ebm_reasons(X: pd.DataFrame, y: NDArray[Any], X_new: pd.DataFrame, seed: int) -> NDArray[Any]:
    model = instantiate(model_config("ebm").estimator, random_state=seed, n_jobs=1).fit(X, y)
    effects = np.zeros(X_new.shape)  # (rows, features)
    for features, term in zip(model.term_features_, model.eval_terms(X_new).T, strict=True):
        effects[:, features] += term[:, None] / len(features)
    return X.columns.to_numpy()[np.abs(effects).argmax(axis=1)]
