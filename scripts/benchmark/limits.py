"""`nsdt fit` from start to finish on generated files, beside a script that fits LightGBM."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from scripts.benchmark.measure import print_table, seconds

SHAPES = [(500, 20), (100_000, 20), (1_000_000, 20), (10_000, 1_000)]
LIGHTGBM_SCRIPT = """
import sys, lightgbm, pandas
from sklearn.model_selection import train_test_split
X = pandas.read_csv(sys.argv[1])
y = X.pop("y")
X, X_val, y, y_val = train_test_split(X, y, test_size=0.15, random_state=0)
settings = dict(learning_rate=0.05, n_estimators=2000, early_stopping_round=50, verbose=-1)
lightgbm.LGBMClassifier(n_jobs=1, **settings).fit(X, y, eval_X=X_val, eval_y=y_val)
"""
# A child inherits the peak memory of its parent, so a small process starts each command.
MEASURE_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def report(repeats: int) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for n_rows, n_columns in SHAPES:
            table, out = Path(folder, "table.csv"), Path(folder, f"model-{n_rows}.json")
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pool.submit(_write_table, table, n_rows, n_columns).result()
            nsdt = str(Path(sys.executable).with_name("nsdt"))
            fit = [nsdt, "fit", str(table), "--target", "y", "--out", str(out)]
            ours = _time_and_memory(fit, repeats)
            theirs = _time_and_memory([sys.executable, "-c", LIGHTGBM_SCRIPT, str(table)], repeats)
            rows.append(
                [
                    f"{n_rows:,} × {n_columns:,}",
                    f"{ours[0]:.1f} / {theirs[0]:.1f} = {ours[0] / theirs[0]:.1f}×",
                    f"{ours[1]:,.0f} / {theirs[1]:,.0f}",
                ]
            )
    title = "`nsdt fit` / a LightGBM script, on generated CSV files, 1 thread"
    print_table(title, ["rows × columns", "seconds", "peak memory, MB"], rows)


def _write_table(path: Path, n_rows: int, n_columns: int) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_columns, n_rows)).round(3)
    log_odds = x[0] + np.abs(x[1]) * (x[2] > 0) + np.sin(2 * x[3]) - x[4] * x[5] / 2
    frame = pd.DataFrame(x.T).add_prefix("x")
    frame.assign(y=(log_odds > rng.logistic(size=n_rows)).astype(int)).to_csv(path, index=False)


def _time_and_memory(command: list[str], repeats: int) -> tuple[float, float]:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    measured, kilobytes = [sys.executable, "-c", MEASURE_SCRIPT, *command], []
    time = seconds(
        lambda: kilobytes.append(subprocess.check_output(measured, env=one_thread)), repeats
    )
    return time, int(kilobytes[-1]) * 1024 / 1e6
