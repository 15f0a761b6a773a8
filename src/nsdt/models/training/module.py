"""The Lightning module that trains every network, what it needs of one, and its losses."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.optim import Optimizer

from nsdt.errors import InputError
from nsdt.models.training.devices import seed_device
from nsdt.table.objectives import MAX_LOG_RATIO, Logistic, Objective
from nsdt.table.rows import Rows

# Those that do not depend on the unit of the target, which training has standardized.
LOGGED_METRICS = ("auc", "balanced_accuracy", "r2", "deviance_explained")


class Penalty(NamedTuple):
    """A term of the loss. Its value is logged before it is multiplied by its weight."""

    weight: float
    value: Tensor


class Network(nn.Module):
    """`forward(*inputs)` returns scores of shape (n_rows,), or (n_rows, n_classes)."""

    objective: Objective = Logistic()
    unit = 1.0  # the objective's scores are `unit` times the network's
    n_members = 1  # an ensemble's `training_output` has this many scores for each row in turn

    def training_output(
        self, inputs: list[Tensor], step: int, progress: float
    ) -> tuple[Tensor, dict[str, Penalty]]:
        """Return the scores, and the terms to add to the loss. `progress` runs from 0 to 1."""
        return self(*inputs), {}

    def parameter_groups(self, learning_rate: float) -> list[dict[str, Any]]:
        """Return the optimizer's groups. Biases and norms get no weight decay."""
        parameters = list(self.parameters())
        return [
            {"params": [p for p in parameters if p.ndim > 1]},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]


def score_unit(rows: Rows) -> float:
    """Return `Network.unit` for standardized rows: their scores' spread, up to a power of ten.

    It is below 1 only under a log link, for amounts that vary by less than a tenth of their mean.
    Learning rates and regularizer weights assume scores of about unit size.
    """
    return 10.0 ** math.ceil(math.log10(rows.objective.score_spread(rows.y, rows.weight)))


def _softmax(scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    return (cross_entropy(scores, y.long(), reduction="none") * weight).mean()


def _squared_error(scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    return ((scores - y).square() * weight).mean() / 2


def _poisson(scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    scores = scores.clamp(max=MAX_LOG_RATIO)
    return ((scores.exp() - y * scores) * weight).mean()


def _gamma(scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    scores = scores.clamp(min=-MAX_LOG_RATIO)
    return ((y * (-scores).exp() + scores) * weight).mean()


# Weighted means over a batch. `scores` is (n_rows,), or (n_rows, n_classes) for the softmax, and
# `y` has one float per row: the index of a class, or a standardized amount.
MEAN_LOSSES: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "logistic": binary_cross_entropy_with_logits,
    "softmax": _softmax,
    "squared_error": _squared_error,
    "poisson": _poisson,
    "gamma": _gamma,
}


@dataclass(frozen=True, kw_only=True)
class Schedule:
    learning_rate: float
    weight_decay: float
    max_epochs: int
    patience: int  # epochs without a better validation loss before training stops
    cosine_decay: bool = True
    min_epochs: int = 1  # earlier epochs are never kept as the best


class TrainingModule(LightningModule):
    """Minimizes the network's weighted loss plus its penalties, and keeps the best epoch."""

    def __init__(self, network: Network, schedule: Schedule, seed: int) -> None:
        super().__init__()
        self.network, self.schedule, self.seed = network, schedule, seed
        self.history: list[dict[str, float]] = []
        self.best_state: dict[str, Tensor] = {}
        self.best_epoch = -1  # until an epoch is kept
        self._batch_losses: dict[str, list[Tensor]] = defaultdict(list)
        self._val_outputs: list[list[Tensor]] = []  # each batch's targets, scores and weights

    @property
    def should_stop_early(self) -> bool:
        if self.best_epoch < 0:
            return False
        return len(self.history) > self.best_epoch + self.schedule.patience

    def mean_loss(self, scores: Tensor, y: Tensor, weight: Tensor) -> Tensor:
        loss, unit = MEAN_LOSSES[self.network.objective.name], self.network.unit
        if unit == 1:
            return loss(scores, y, weight)
        # The gain over a score of 0 is of the order of unit², which float32 would round away.
        small, y, weight = (tensor.cpu().double() for tensor in (scores * unit, y, weight))
        gain = loss(small, y, weight) - loss(torch.zeros_like(small), y, weight)
        return (gain / unit**2).float().to(scores.device)

    def configure_optimizers(self) -> Optimizer:
        rate, decay = self.schedule.learning_rate, self.schedule.weight_decay
        groups = [group for group in self.network.parameter_groups(rate) if group["params"]]
        for group in groups:
            group["initial_lr"] = group.get("lr", rate)
        return torch.optim.AdamW(groups, lr=rate, weight_decay=decay, fused=True)

    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: Optimizer) -> None:
        for group in optimizer.param_groups:  # `zero_grad` without its profiler and compiler hooks
            for parameter in group["params"]:
                parameter.grad = None

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning sets this around every hook, and `nn.Module` is slow to set an attribute.
        (object if name == "_current_fx_name" else LightningModule).__setattr__(self, name, value)

    def on_train_epoch_start(self) -> None:
        # Seeding by epoch makes a resumed fit equal an uninterrupted one.
        seed_device(self.seed + self.current_epoch, self.device.type)

    def training_step(self, batch: list[Tensor], batch_index: int) -> Tensor:
        *inputs, y, weight = batch
        epochs_done = self.current_epoch + batch_index / self.trainer.num_training_batches
        progress = epochs_done / self.schedule.max_epochs
        if self.schedule.cosine_decay:
            for group in self.trainer.optimizers[0].param_groups:
                group["lr"] = group["initial_lr"] * (1 + math.cos(math.pi * progress)) / 2

        scores, penalties = self.network.training_output(inputs, self.global_step, progress)
        if (n_members := self.network.n_members) > 1:
            y, weight = y.repeat_interleave(n_members), weight.repeat_interleave(n_members)
        loss = self.mean_loss(scores, y, weight)
        self._batch_losses["train_loss"].append(loss.detach())
        for name, penalty in penalties.items():
            self._batch_losses[f"penalty/{name}"].append(penalty.value.detach())
            if penalty.weight:
                loss = loss.add(penalty.value, alpha=penalty.weight)
        return loss

    def validation_step(self, batch: list[Tensor], batch_index: int) -> None:
        *inputs, y, weight = batch
        scores = self.network(*inputs)
        self._batch_losses["val_loss"].append(self.mean_loss(scores, y, weight))
        self._val_outputs.append([y.cpu(), scores.cpu(), weight.cpu()])

    def on_validation_epoch_end(self) -> None:
        means = {name: torch.stack(v).mean().item() for name, v in self._batch_losses.items()}
        self._batch_losses.clear()
        epoch = self.current_epoch
        for name, mean in means.items():
            if not math.isfinite(mean):
                raise InputError(
                    f"training diverged: {name} is {mean} in epoch {epoch}; "
                    f"lower learning_rate from {self.schedule.learning_rate}"
                )
        means.update(self._validation_scores())
        # Logging takes 2% of a fit, so it is skipped if nothing reads it.
        if self.loggers or self.trainer.callbacks:  # type: ignore[attr-defined]
            self.log_dict(means, prog_bar=False)
        self.history.append({"epoch": epoch, **means})

        is_eligible = epoch + 1 >= min(self.schedule.min_epochs, self.schedule.max_epochs)
        best_loss = self.history[self.best_epoch]["val_loss"] if self.best_state else math.inf
        if is_eligible and means["val_loss"] < best_loss:
            self.best_epoch = epoch
            self.best_state = {k: v.cpu().clone() for k, v in self.network.state_dict().items()}
        if self.should_stop_early:
            self.trainer.should_stop = True

    def _validation_scores(self) -> dict[str, float]:
        """Return the metrics that are defined on the validation rows, weighted as the loss is."""
        parts = zip(*self._val_outputs, strict=True)
        y, scores, weight = (torch.cat(part).double().numpy() for part in parts)
        self._val_outputs.clear()
        objective = self.network.objective
        metrics = objective.metrics(y, objective.predictions(scores.T * self.network.unit), weight)
        logged = {f"val_{name}": metrics.get(name) for name in LOGGED_METRICS}
        return {name: value for name, value in logged.items() if value is not None}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["progress"] = (self.history, self.best_state, self.best_epoch)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history, self.best_state, self.best_epoch = checkpoint["progress"]
        self.trainer.should_stop = self.should_stop_early
