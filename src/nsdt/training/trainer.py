"""Running Lightning as a well-behaved library call: no output, no files, no state left behind."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException

from nsdt.errors import InputError
from nsdt.training.batches import Batches, ShuffledBatches
from nsdt.training.callbacks import EpochBar, LastEpoch
from nsdt.training.module import Schedule, TrainingModule
from nsdt.training.network import Network


class TrainingResult(NamedTuple):
    history: list[dict[str, float]]  # each epoch's losses, penalties and validation scores
    best_epoch: int | None  # None if a callback stopped training before any epoch could be kept


def train(
    network: Network,
    train_batches: ShuffledBatches,
    val_batches: Batches,
    schedule: Schedule,
    *,
    accelerator: str = "cpu",
    verbose: bool = False,
    callbacks: Sequence[Callback] | None = None,
    checkpoint_dir: str | os.PathLike[str] | None = None,
    settings: str = "",
) -> TrainingResult:
    """Leave the network on the CPU at its best epoch.

    A checkpoint in `checkpoint_dir` is resumed if its rows, start and `settings` are the same.
    """
    if accelerator == "gpu" and not (torch.cuda.is_available() or torch.mps.is_available()):
        raise InputError("accelerator is 'gpu', but torch finds no GPU; use 'cpu' or 'auto'")
    module = TrainingModule(network, schedule, train_batches.seed)
    callbacks = [*(callbacks or ()), *([EpochBar()] if verbose else [])]
    resume_from = None
    if checkpoint_dir is not None:
        start = [*train_batches.tensors, *val_batches.tensors, *network.state_dict().values()]
        callbacks.append(last := LastEpoch(Path(checkpoint_dir), f"{schedule}{settings}", start))
        resume_from = last.resume_from()

    with _quiet(), _ordinary_interrupts():
        trainer = Trainer(
            accelerator=accelerator,
            devices=1,
            max_epochs=schedule.max_epochs,
            callbacks=callbacks,
            logger=False,
            enable_checkpointing=any(isinstance(c, Checkpoint) for c in callbacks),
            enable_progress_bar=any(isinstance(c, ProgressBar) for c in callbacks),
            enable_model_summary=False,
            num_sanity_val_steps=0,
            plugins=[LightningEnvironment()],  # its SLURM detection clashes with submitit
        )
        trainer.fit(module, train_batches, val_batches, ckpt_path=resume_from, weights_only=True)
    if module.best_state:  # a caller's callback may have stopped training before any was kept
        network.load_state_dict(module.best_state)
    network.cpu().eval().zero_grad()
    return TrainingResult(module.history, module.best_epoch if module.best_state else None)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for the block, and give the caller's random state back afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    names = ("pytorch_lightning", "lightning_fabric")
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            for logger in levels:
                logger.setLevel(logging.ERROR)
            yield
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)


@contextmanager
def _ordinary_interrupts() -> Iterator[None]:
    """Lightning exits with status 0 on SIGTERM, and on Ctrl-C exits and mutes Ctrl-C for good."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_interrupt)
        raise KeyboardInterrupt from None
