"""Running Lightning as a library call: it prints nothing and leaves no files or state behind."""

import logging
import os
import signal
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException

from nsdt.models.training.batches import Batches, ShuffledBatches
from nsdt.models.training.callbacks import EpochBar, ResumableCheckpoint
from nsdt.models.training.devices import choose_device, strict_cuda_check
from nsdt.models.training.module import Schedule, TrainingModule
from nsdt.models.training.network import Network


class TrainingResult(NamedTuple):
    history: list[dict[str, float]]  # each epoch's losses, penalties and validation scores
    best_epoch: int | None  # None if a callback stopped training before any epoch could be kept


def train(
    network: Network,
    train_batches: ShuffledBatches,
    val_batches: Batches,
    schedule: Schedule,
    *,
    settings: str = "",
    **options: Any,
) -> TrainingResult:
    """Train the network, and leave it on the CPU with the parameters of its best epoch.

    Call it inside `isolated`. The `options` are those of `fit_module`.
    """
    module = TrainingModule(network, schedule, train_batches.seed)
    tensors = [*train_batches.tensors, *val_batches.tensors, *network.state_dict().values()]
    batches = (train_batches, val_batches)
    fit_module(module, batches, schedule.max_epochs, tensors, f"{schedule}{settings}", **options)
    best_epoch = None
    if module.best_state:
        network.load_state_dict(module.best_state)
        best_epoch = module.best_epoch
    network.cpu().eval().zero_grad()
    return TrainingResult(module.history, best_epoch)


def fit_module(
    module: LightningModule,
    batches: tuple[Iterable[Any], Iterable[Any]],  # for training and for validation
    max_epochs: int,
    tensors: list[torch.Tensor],  # the data and the initial parameters
    settings: str,
    *,
    accelerator: str = "cpu",
    verbose: bool = False,
    callbacks: Sequence[Callback] | None = None,
    checkpoint_dir: str | os.PathLike[str] | None = None,
) -> None:
    """Run Lightning. A checkpoint is resumed only if it has the same `tensors` and `settings`."""
    device = choose_device(accelerator)
    callbacks = list(callbacks or ())
    if verbose:
        callbacks.append(EpochBar())
    resume_from = None
    if checkpoint_dir is not None:
        checkpoint = ResumableCheckpoint(Path(checkpoint_dir), settings, tensors)
        callbacks.append(checkpoint)
        resume_from = checkpoint.resume_from()

    with (
        strict_cuda_check(),
        torch.random.fork_rng(devices=[0], device_type=device, enabled=device != "cpu"),
        _silence_lightning(),
        _standard_interrupts(),
    ):
        trainer = Trainer(
            accelerator=device,
            devices=1,
            max_epochs=max_epochs,
            callbacks=callbacks,
            logger=False,
            enable_checkpointing=any(isinstance(c, Checkpoint) for c in callbacks),
            enable_progress_bar=any(isinstance(c, ProgressBar) for c in callbacks),
            enable_model_summary=False,
            num_sanity_val_steps=0,
            plugins=[LightningEnvironment()],  # Lightning's SLURM detection clashes with submitit
        )
        trainer.fit(module, *batches, ckpt_path=resume_from, weights_only=True)


@contextmanager
def _silence_lightning() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = {logger: logger.level for logger in loggers}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)


@contextmanager
def _standard_interrupts() -> Iterator[None]:
    """Make SIGTERM exit with status 143 and Ctrl-C raise KeyboardInterrupt.

    On SIGTERM, Lightning exits with status 0. On Ctrl-C, it sets SIGINT to be ignored and exits;
    outside the main thread, setting that handler raises ValueError.
    """
    sigint_handler = signal.getsignal(signal.SIGINT)
    is_main_thread = threading.current_thread() is threading.main_thread()
    lightnings_interrupt = SystemExit if is_main_thread else ValueError
    try:
        yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except lightnings_interrupt as error:
        if not isinstance(error.__context__, KeyboardInterrupt):
            raise
        if is_main_thread:
            signal.signal(signal.SIGINT, sigint_handler)
        raise KeyboardInterrupt from None
