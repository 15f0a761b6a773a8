"""Fit and prediction times side by side, each beside its test score. Models take their defaults."""

from collections.abc import Sequence
from importlib import import_module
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
MODELS = ["lightgbm", "gnsdt", "ramp_rules", "ebm", "quick_ebm", "ft_transformer"]
STEP_ROWS = 4096


class Result(NamedTuple):
    fit: float  # seconds
    frame: float  # seconds per row, predicting all test rows
    row: float  # seconds, predicting one row
    scores: str


def report(
    data_dir: str, datasets: Sequence[str], models: Sequence[str], threads: int, repeats: int
) -> None:
    results: dict[str, list[Result]] = {name: [] for name in ["lightgbm", *models]}
    steps, header = [], []
    torch.set_num_threads(threads)
    for name in datasets:
        data = import_module(f"nsdt.datasets.{name}").load(data_dir)
        split = split_rows(data, 0)
        header.append(f"{name} (sample)" if data.partial else name)
        with threadpool_limits(threads):
            for model, row in results.items():
                row.append(_measure(model, data, split, threads, repeats))
            steps.append(_step_times(data, split, repeats))

    def table(title: str, field: str, unit: float, ratio_title: str, power: int) -> None:
        rows = []
        for model, row in results.items():
            times = [getattr(result, field) for result in row]
            base = [getattr(result, field) for result in results["lightgbm"]]
            ratio = (geometric_mean(times) / geometric_mean(base)) ** power
            notes = [f" ({result.scores})" if field == "fit" else "" for result in row]
            cells = [f"{time * unit:.3g}{note}" for time, note in zip(times, notes, strict=True)]
            rows.append([model, *cells, f"{ratio:.1f}×"])
        print_table(f"{title}, {threads} thread(s)", ["", *header, ratio_title], rows)

    table("Fit seconds (test balanced accuracy, AUC)", "fit", 1, "LightGBM's time", 1)
    table("Whole frame, microseconds a row", "frame", 1e6, "LightGBM's speed", -1)
    table("One row, milliseconds", "row", 1e3, "LightGBM's speed", -1)
    cells = [f"{slow * 1e3:.0f} / {fast * 1e3:.0f} = {slow / fast:.0f}×" for fast, slow in steps]
    title = f"Forward and backward on {STEP_ROWS} rows, milliseconds, {threads} thread(s)"
    print_table(title, ["", *header], [["row by row / by tables", *cells]])


def _measure(name: str, data: Dataset, split: Split, threads: int, repeats: int) -> Result:
    X, X_val, X_test = (data.X.iloc[rows] for rows in (split.train, split.val, split.test))
    y, y_val, y_test = (data.y[rows] for rows in (split.train, split.val, split.test))
    model = _build(name, threads)

    def fit(X: pd.DataFrame, y: Any, X_val: pd.DataFrame, y_val: Any) -> None:
        if name == "lightgbm":
            model.fit(X, y, eval_X=X_val, eval_y=y_val, eval_class_weight=["balanced"])
        else:
            model.fit(X, y, X_val=X_val, y_val=y_val)

    few = slice(None, None, len(y) // 300)
    fit(X[few], y[few], X[few], y[few])  # libraries import more on first use
    fit_seconds = seconds(lambda: fit(X, y, X_val, y_val), repeats)
    one, outputs = X_test[:1].copy(), []
    n_calls = 3 * repeats if name != "ft_transformer" else 1
    frame_seconds = seconds(lambda: outputs.append(model.predict_proba(X_test)[:, 1]), n_calls)
    accuracy, auc = (
        balanced_accuracy_score(y_test, outputs[0] > 0.5),
        roc_auc_score(y_test, outputs[0]),
    )
    row_seconds = seconds(lambda: model.predict_proba(one), 20 * repeats)
    return Result(
        fit_seconds, frame_seconds / len(y_test), row_seconds, f"{accuracy:.3f}, {auc:.3f}"
    )


def _build(name: str, threads: int) -> Any:
    model = instantiate(model_config(name.removeprefix("quick_")), _convert_="all", random_state=0)
    if name == "ebm":  # the library's own settings; quick_ebm has those of the cpu budget
        model.estimator = type(model.estimator)(outer_bags=1)
    if name == "lightgbm":  # bare, so that our adapter's time does not count against it
        return model.estimator.set_params(class_weight="balanced", random_state=0, n_jobs=threads)
    return model.set_params(n_jobs=1) if name.endswith("ebm") else model  # its jobs are its bags


def _step_times(data: Dataset, split: Split, repeats: int) -> tuple[float, float]:
    rows = split.train[:: max(len(split.train) // 30_000, 1)]
    parts = Untrained(data.X.iloc[rows], data.y[rows], generalized=True, max_leaves=128)
    network, tokens = parts.network, parts.tokens[:STEP_ROWS]
    return (
        seconds(lambda: network(tokens).sum().backward(), 3 * repeats),
        seconds(lambda: row_by_row_logits(network, parts.graph, tokens).sum().backward(), repeats),
    )
