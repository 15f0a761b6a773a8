"""Fine-tuning inside a Lightning trainer, for a fit that was given callbacks or a checkpoint."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule

from nsdt.models.ramp.epochs import Epochs
from nsdt.models.ramp.search import Model
from nsdt.models.training.isolation import isolated
from nsdt.models.training.trainer import fit_module

ONE_BATCH = [0]  # an epoch is one step on all the rows


def run_with_lightning(epochs: Epochs, max_epochs: int, seed: int, options: dict[str, Any]) -> None:
    sample = epochs.tuner.sample
    arrays = [*sample.values.values(), sample.targets, sample.weight, epochs.val.targets]
    on_cpu: dict[str, Any] = options | {"accelerator": "cpu", "verbose": False}
    with isolated(seed):
        fit_module(
            EpochsModule(epochs),
            (ONE_BATCH, ONE_BATCH),
            max_epochs,
            [torch.tensor(array) for array in (*arrays, epochs.last.weights)],
            **on_cpu,
        )


class EpochsModule(LightningModule):
    def __init__(self, epochs: Epochs) -> None:
        super().__init__()
        self.epochs = epochs

    @property
    def history(self) -> list[dict[str, float]]:
        return self.epochs.history

    def configure_optimizers(self) -> None:
        return None  # `FineTuner` takes its own steps

    def training_step(self, batch: int, batch_index: int) -> None:
        self._measured = self.epochs.run_one()

    def validation_step(self, batch: int, batch_index: int) -> None:
        self.log_dict(self._measured, batch_size=1)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        epochs = self.epochs
        checkpoint["progress"] = (epochs.history, _plain(epochs.last), _plain(epochs.best))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        epochs = self.epochs
        epochs.history, *saved = checkpoint["progress"]
        epochs.last, epochs.best = (_restored(epochs.last, *plain) for plain in saved)


def _plain(model: Model) -> tuple[list[Any], list[Any]]:
    """Return the model without its columns, as lists and dicts that load without running code."""
    rules = [
        [{f.name: getattr(c, f.name) for f in fields(c) if f.name != "column"} for c in rule]
        for rule in model.rules
    ]
    return rules, model.weights.tolist()


def _restored(start: Model, rules: list[Any], weights: list[Any]) -> Model:
    conditions = [
        tuple(replace(condition, **saved) for condition, saved in zip(old, new, strict=True))
        for old, new in zip(start.rules, rules, strict=True)
    ]
    return Model(conditions, np.array(weights))
