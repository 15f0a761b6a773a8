"""Running Lightning as a library call: it prints nothing and leaves no files or state behind."""

import hashlib
import logging
import os
import signal
import sys
import threading
import time
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException
from tqdm.auto import tqdm

from nsdt.atomic import atomic_path
from nsdt.models.training.batches import Batches, ShuffledBatches
from nsdt.models.training.devices import choose_device, strict_cuda_check
from nsdt.models.training.module import Network, Schedule, TrainingModule

SECONDS_BETWEEN_LINES = 30

log = logging.getLogger(__name__)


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
    accelerator: str = "cpu",
    verbose: bool = False,
    callbacks: Sequence[Callback] | None = None,
    logger: Logger | None = None,
    checkpoint_dir: str | os.PathLike[str] | None = None,
) -> TrainingResult:
    """Train the network, and leave it on the CPU with the parameters of its best epoch.

    Call it inside `isolated`. A checkpoint is resumed only if it has the same data, initial
    parameters, schedule and `settings`.
    """
    module = TrainingModule(network, schedule, train_batches.seed)
    device = choose_device(accelerator)
    callbacks = list(callbacks or ())
    if verbose:
        callbacks.append(EpochBar() if sys.stderr.isatty() else ProgressLines())
    resume_from = None
    if checkpoint_dir is not None:
        tensors = [*train_batches.tensors, *val_batches.tensors, *network.state_dict().values()]
        checkpoint = ResumableCheckpoint(Path(checkpoint_dir), f"{schedule}{settings}", tensors)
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
            max_epochs=schedule.max_epochs,
            callbacks=callbacks,
            logger=logger or False,
            enable_checkpointing=any(isinstance(c, Checkpoint) for c in callbacks),
            enable_progress_bar=any(isinstance(c, ProgressBar) for c in callbacks),
            enable_model_summary=False,
            num_sanity_val_steps=0,
            plugins=[LightningEnvironment()],  # Lightning's SLURM detection clashes with submitit
        )
        trainer.fit(module, train_batches, val_batches, ckpt_path=resume_from, weights_only=True)

    if module.best_state:
        network.load_state_dict(module.best_state)
    network.cpu().eval().zero_grad()
    return TrainingResult(module.history, module.best_epoch if module.best_state else None)


class EpochBar(Callback):
    """A progress bar with one step per epoch."""

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        start, stop = trainer.current_epoch, trainer.max_epochs
        self.bar = tqdm(desc="training", initial=start, total=stop, unit="epoch", leave=False)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.set_postfix(val_loss=f"{trainer.callback_metrics['val_loss']:.4f}", refresh=False)
        self.bar.update()

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.close()


class ProgressLines(Callback):
    """For a pipe or a log file: a line after the first epoch, and then one now and then."""

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.started = self.printed = time.monotonic()
        self.first_epoch = trainer.current_epoch

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if time.monotonic() - self.printed >= SECONDS_BETWEEN_LINES:
            self._print(trainer)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.current_epoch == self.first_epoch:
            self._print(trainer)

    def _print(self, trainer: Trainer) -> None:
        self.printed, loss = time.monotonic(), trainer.callback_metrics.get("val_loss")
        line = f"training: epoch {trainer.current_epoch + 1} of {trainer.max_epochs}"
        line += "" if loss is None else f", val_loss {loss:.4f}"
        print(f"{line}, {self.printed - self.started:.0f} s", file=sys.stderr, flush=True)


class ResumableCheckpoint(Callback):
    """Saves each epoch over the last, with a hash of the fit so that no other fit resumes it."""

    def __init__(self, folder: Path, settings: str, tensors: list[torch.Tensor]) -> None:
        self.path = folder / "last.ckpt"
        digest = hashlib.sha256(settings.encode())
        for tensor in tensors:
            digest.update(tensor.contiguous().numpy().tobytes())
        self.fit_id = digest.hexdigest()

    def resume_from(self) -> Path | None:
        """Return the checkpoint's path if it exists, is intact and was written by this fit."""
        if not self.path.exists():
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:
                intact = archive.testzip() is None  # torch.load does not verify checksums
            if intact and torch.load(self.path, "cpu", weights_only=True)["fit_id"] == self.fit_id:
                return self.path
        except Exception:  # damage can surface as almost any error of the zip or pickle reader
            pass
        log.warning("%s is damaged or from another fit; training starts over", self.path)
        return None

    def on_save_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["fit_id"] = self.fit_id

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        with atomic_path(self.path) as temporary:
            trainer.save_checkpoint(temporary)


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
