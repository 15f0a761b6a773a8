"""Fit and prediction times side by side, each beside its test score."""

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import product
from statistics import geometric_mean
from typing import Any, NamedTuple

import pandas as pd
import torch
from hydra.utils import instantiate
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from threadpoolctl import threadpool_limits

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.splits import Split, split_rows
from scripts.benchmark.measure import print_table, seconds
from scripts.benchmark.tables import model_config
from tests.models.nsdt.row_by_row import Untrained, row_by_row_logits

DATASETS = ["higgs", "census", "credit", "insurance"]
MODELS = {
    "lightgbm": "LightGBM",
    "gnsdt": "G-NSDT",
    "ramp_rules": "ramp rules",
    "catboost_one_hot": "CatBoost, one-hot",
    "catboost": "CatBoost",  # its statistics of levels take about 25 minutes in all
}
MAX_ONE_HOT_LEVELS = 1000  # more than any column has
STEP_ROWS = 4096


class Result(NamedTuple):
    fit: float  # seconds
    frame: float  # seconds per row, predicting all test rows
    row: float  # seconds, predicting one row
    scores: str


def report(
    data_dir: str,
    datasets: Sequence[str],
    models: Sequence[str],
    thread_counts: Sequence[int],
    repeats: int,
) -> None:
    results: dict[tuple[int, str], list[Result]] = {
        key: [] for key in product(thread_counts, ["lightgbm", *models])
    }
    header = []
    for title, data, split in _load(data_dir, datasets):
        header.append(title)
        for (threads, model), row in results.items():
            torch.set_num_threads(threads)
            with threadpool_limits(threads):
                row.append(_measure(model, data, split, threads, repeats))
            print(title, model, threads, row[-1], file=sys.stderr, flush=True)

    def table(title: str, field: str, unit: float, ratio_title: str, power: int) -> None:
        rows = []
        for (threads, model), row in results.items():
            times = [getattr(result, field) for result in row]
            base = [getattr(result, field) for result in results[threads, "lightgbm"]]
            ratio = (geometric_mean(times) / geometric_mean(base)) ** power
            notes = [f" ({result.scores})" if field == "fit" else "" for result in row]
            cells = [f"{time * unit:.3g}{note}" for time, note in zip(times, notes, strict=True)]
            rows.append([MODELS[model], f"{threads}", *cells, f"{ratio:.1f}×"])
        print_table(title, ["", "threads", *header, ratio_title], rows)

    table("Fit, seconds (test balanced accuracy, AUC)", "fit", 1, "× LightGBM's time", 1)
    table("Predicting a whole frame, microseconds a row", "frame", 1e6, "× LightGBM's speed", -1)
    table("Predicting one row, milliseconds", "row", 1e3, "× LightGBM's speed", -1)


def report_fast_path(data_dir: str, datasets: Sequence[str], repeats: int) -> None:
    torch.set_num_threads(1)
    cells = {title: _step_times(*rest, repeats) for title, *rest in _load(data_dir, datasets)}
    title = f"The fast path, milliseconds for {STEP_ROWS:,} rows, 1 thread"
    print_table(title, ["", *cells], [["row by row / by tables", *cells.values()]])


def _load(data_dir: str, datasets: Sequence[str]) -> Iterator[tuple[str, Dataset, Split]]:
    for name in datasets:
        data = import_module(f"nsdt.datasets.{name}").load(data_dir)
        yield name.title() + (" (sample)" if data.partial else ""), data, split_rows(data, 0)


def _measure(name: str, data: Dataset, split: Split, threads: int, repeats: int) -> Result:
    X, X_val, X_test = (data.X.iloc[rows] for rows in (split.train, split.val, split.test))
    y, y_val, y_test = (data.y[rows] for rows in (split.train, split.val, split.test))
    model, is_catboost = _build(name, threads), name.startswith("catboost")
    options = {"thread_count": threads} if is_catboost else {}  # it would predict on all cores

    def fit(X: pd.DataFrame, y: Any, X_val: pd.DataFrame, y_val: Any) -> None:
        if is_catboost:
            model.fit(X, y, cat_features=list(X.select_dtypes("category")))
        elif name == "lightgbm":
            model.fit(X, y, eval_X=X_val, eval_y=y_val, eval_class_weight=["balanced"])
        else:
            model.fit(X, y, X_val=X_val, y_val=y_val)

    if not is_catboost:  # the others import more on first use
        few = slice(None, None, len(y) // 300)
        fit(X[few], y[few], X[few], y[few])
    fit_seconds = seconds(lambda: fit(X, y, X_val, y_val), repeats)
    one, outputs = X_test[:1].copy(), []
    frame_seconds = seconds(
        lambda: outputs.append(model.predict_proba(X_test, **options)[:, 1]), 3 * repeats
    )
    accuracy, auc = (
        balanced_accuracy_score(y_test, outputs[0] > 0.5),
        roc_auc_score(y_test, outputs[0]),
    )
    row_seconds = seconds(lambda: model.predict_proba(one, **options), 20 * repeats)
    return Result(
        fit_seconds, frame_seconds / len(y_test), row_seconds, f"{accuracy:.3f}, {auc:.3f}"
    )


def _build(name: str, threads: int) -> Any:
    """The peers are taken out of our adapter, so that its time does not count against them."""
    config = model_config(name.removesuffix("_one_hot"))
    model = instantiate(config, _convert_="all", random_state=0)
    if name == "lightgbm":
        return model.estimator.set_params(class_weight="balanced", random_state=0, n_jobs=threads)
    if name == "catboost_one_hot":
        model.estimator.set_params(one_hot_max_size=MAX_ONE_HOT_LEVELS)
    if name.startswith("catboost"):
        return model.estimator.set_params(auto_class_weights="Balanced", thread_count=threads)
    return model


def _step_times(data: Dataset, split: Split, repeats: int) -> str:
    rows = split.train[:: max(len(split.train) // 30_000, 1)]
    parts = Untrained(data.X.iloc[rows], data.y[rows], generalized=True, max_leaves=128)
    network, tokens = parts.network, parts.tokens[:STEP_ROWS]
    fast = seconds(lambda: network(tokens).sum().backward(), 3 * repeats)
    slow = seconds(
        lambda: row_by_row_logits(network, parts.graph, tokens).sum().backward(), repeats
    )
    return f"{slow * 1e3:.0f} / {fast * 1e3:.0f} = {slow / fast:.0f}×"
