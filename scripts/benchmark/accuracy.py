"""Ramp rules against LightGBM on the benchmark tables: score, fit time and steadiness."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from scripts.benchmark.measure import print_table
from scripts.benchmark.tables import (
    DRAWN_SHARE,
    METRICS,
    VALIDATION_FOLD,
    Table,
    draw_rows,
    fit_glm,
    fit_lightgbm,
    fit_ramp_rules,
    load,
)

N_DRAWS = 3


def report(
    data_dir: str, tasks: Sequence[str], folds: Sequence[int], settings: dict[str, Any]
) -> None:
    for task in tasks:
        tables = load(data_dir, [task])
        with threadpool_limits(1):
            _compare(tables[0].take(np.arange(len(tables[0].y))[::5]), 0, settings)  # warms up
            means = {
                table.name: pd.DataFrame([_compare(table, f, settings) for f in folds]).mean()
                for table in tables
            }
        results = pd.DataFrame(means).T
        results.loc["mean"], results.loc["median"] = results.mean(), results.median()
        rows = [[name, *(f"{cell:.4g}" for cell in row)] for name, row in results.iterrows()]
        print_table(f"{METRICS[task]}, mean of folds {list(folds)}", ["", *results], rows)
        ratio = results.loc["mean", "seconds"] / results.loc["mean", "LightGBM's seconds"]
        print(
            f"\nTotal processor time of the fits on one thread: {ratio:.2f}× LightGBM's", flush=True
        )


def _compare(table: Table, fold: int, settings: dict[str, Any]) -> dict[str, float]:
    train, test = table.split(fold)
    start = time.process_time()
    ramp = fit_ramp_rules(train, fold, **settings)
    middle = time.process_time()
    peer = fit_lightgbm(train, fold)
    end = time.process_time()
    scores = {"ramp rules": test.score(ramp), "LightGBM": test.score(peer)}
    scores["difference"] = scores["ramp rules"] - scores["LightGBM"]
    if table.task in ("count", "severity"):
        scores["GLM"] = test.score(fit_glm(train))
    return scores | {
        "rules": len(ramp.rules_.rules),
        "conditions": sum(len(rule.conditions) for rule in ramp.rules_.rules),
        "seconds": middle - start,
        "LightGBM's seconds": end - middle,
    }


def report_spread(data_dir: str, settings: dict[str, Any]) -> None:
    """Print how a row's probability, and the number of conditions, vary between fits."""
    results = {}
    for table in load(data_dir, ["binary"]):
        train, test = table.split(VALIDATION_FOLD)
        probabilities, sizes = [], []
        for seed in range(N_DRAWS):
            drawn = train.take(draw_rows(np.arange(len(train.y)), DRAWN_SHARE, seed))
            with threadpool_limits(1):
                model = fit_ramp_rules(drawn, seed, **settings)
            probabilities.append(test.predictions(model))
            sizes.append(sum(len(rule.conditions) for rule in model.rules_))
        spread = np.std(probabilities, axis=0, ddof=1).mean()
        results[table.name] = spread, np.ptp(sizes) / max(np.mean(sizes), 1)
    every = list(results.values())
    results |= {"mean": np.mean(every, axis=0), "median": np.median(every, axis=0)}
    rows = [[name, f"{spread:.4f}", f"{size:.0%}"] for name, (spread, size) in results.items()]
    title = f"Spread between {N_DRAWS} seeds, each on its own {DRAWN_SHARE:.0%} of the rows"
    print_table(title, ["", "a row's standard deviation", "range of conditions over mean"], rows)
