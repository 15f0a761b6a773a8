"""The progress bar and the checkpoint."""

import hashlib
import logging
import zipfile
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from tqdm.auto import tqdm

from nsdt.atomic import atomic_path

log = logging.getLogger(__name__)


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
