"""A model, a dataset and a protocol from outside the package. The model misbehaves on request."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
from hydra.experimental.callback import Callback
from threadpoolctl import threadpool_info

from nsdt.datasets.dataset import Dataset
from nsdt.experiments.job import Fit


def load(n_rows=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.normal(size=n_rows)})
    return Dataset(X, (X["a"] > 0.5).to_numpy(dtype="int64"))


def steps(target):
    """Rows on three steps of `a`, with a target of "classes", "amounts" or "counts"."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(900), "b": pd.Categorical(rng.choice(list("uv"), 900))})
    step, years = np.digitize(X["a"], [0.3, 0.7]), rng.uniform(0.5, 2, 900)
    if target == "classes":
        return Dataset(X, step, task="multiclass")
    if target == "amounts":
        return Dataset(X, rng.normal(1000 * step, 100), task="regression")
    counts = rng.poisson((2 + 4 * step) * years)
    return Dataset(X, counts, task="regression", loss="poisson", exposure=years)


def sums():
    X = load().X
    return Dataset(X, (X["a"] + X["b"]).to_numpy(), task="regression")


def cuts(job, *, values):
    return [Fit(f"cut_{value}", {"cut": value}) for value in values]


class Events(Callback):
    """A user's Hydra callback."""

    def on_multirun_start(self, config, **kwargs):
        print("event: sweep starts")

    def on_job_end(self, config, job_return, **kwargs):
        print(f"event: seed {config.seed} ends")

    def on_multirun_end(self, config, **kwargs):
        print("event: sweep ends")


class Cut:
    """Predicts a > cut, and notes each fit in fits.txt. The file `hold` keeps fate=wait waiting."""

    def __init__(self, cut, fate, random_state=None):
        self.cut, self.fate, self.random_state = cut, fate, random_state

    def get_params(self):
        return dict(vars(self))

    def set_params(self, **params):
        vars(self).update(params)
        return self

    def fit(self, X, y):
        threads = max(pool["num_threads"] for pool in threadpool_info())
        with Path("fits.txt").open("a") as file:
            print(self.fate, self.random_state, threads, os.getpid(), file=file)
        if self.fate == "raise":
            raise RuntimeError("this fit was told to fail")
        if self.fate == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        while self.fate == "wait" and Path("hold").exists():
            time.sleep(0.05)

    def predict_proba(self, X):
        positive = (X["a"] > self.cut).to_numpy(dtype=float)
        return np.column_stack([1 - positive, positive])
