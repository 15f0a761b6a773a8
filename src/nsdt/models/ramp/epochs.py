"""The epochs of fine-tuning, with their history. They need no torch; `lightning.py` does."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nsdt.models.ramp.sample import Sample, scores_of
from nsdt.models.ramp.search import Model
from nsdt.models.ramp.tuning import FineTuner
from nsdt.models.training.history import validation_metrics


class Epochs:
    def __init__(
        self, tuner: FineTuner, model: Model, val: Sample, on_epoch: Callable[[], Any]
    ) -> None:
        self.tuner, self.on_epoch = tuner, on_epoch
        self.val = val.with_columns_of(model.rules)
        self.last = self.best = model
        self.history: list[dict[str, float]] = []

    @property
    def best_epoch(self) -> int | None:
        losses = [epoch["val_loss"] for epoch in self.history]
        return int(np.argmin(losses)) if losses else None

    def run_one(self) -> dict[str, float]:
        """Run the next epoch, and return its losses and validation scores."""
        epoch, train, val = len(self.history), self.tuner.sample, self.val
        self.last, train_scores = self.tuner.run_epoch(self.last, epoch)
        val_scores = scores_of(self.last.weights, val.outputs(self.last.rules))
        measured = {
            "train_loss": train.loss(train_scores) / float(train.weight.sum()),
            "val_loss": val.loss(val_scores) / float(val.weight.sum()),
            **validation_metrics(val.objective, val.y, val_scores.astype(np.float64), val.weight),
        }
        self.history.append({"epoch": epoch, **measured})
        if self.best_epoch == epoch:
            self.best = self.last
        self.on_epoch()
        return measured
