"""What the baseline networks share: their inputs, their training and their prediction."""

import math
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from nsdt.models.base import EpochEstimator, NeuralClassifier, NeuralRegressor
from nsdt.models.baselines.features import Features
from nsdt.models.inputs import Inputs
from nsdt.models.training.batches import Batches, ShuffledBatches
from nsdt.models.training.isolation import default_precision_and_device
from nsdt.models.training.module import Schedule
from nsdt.models.training.network import Network
from nsdt.models.training.trainer import train
from nsdt.table.columns import Floats
from nsdt.table.rows import Rows

MIN_STEPS_PER_EPOCH = 32  # a small table gets smaller batches, or it would get too few updates
MIN_BATCH_SIZE = 16
BLOCK_ROWS = 16
PREDICTION_BATCH_SIZE = 128


class NetworkEstimator(EpochEstimator):
    """The base of the baselines whose network takes quantile-normalized numbers and level codes."""

    learning_rate: float
    weight_decay: float
    cosine_decay: bool
    batch_size: int
    max_epochs: int
    patience: int
    majority_ratio: float | None = None

    def _network(self, n_numbers: int, cardinalities: list[int], n_outputs: int = 1) -> Network:
        raise NotImplementedError

    def _n_epochs(self, n_columns: int) -> int:
        return self.max_epochs

    def _fit(self, inputs: Inputs, options: dict[str, Any]) -> None:
        rows, val, self._scale = inputs.standardized_split()
        self._features = Features(rows, inputs.objective)
        tensors, y, weight = self._labelled(rows)
        n_numbers, n_outputs = tensors[0].shape[1], inputs.objective.n_outputs
        self.network_ = self._network(n_numbers, self._features.cardinalities, n_outputs)
        self.network_.objective = inputs.objective
        batch_size = min(self.batch_size, max(MIN_BATCH_SIZE, len(rows) // MIN_STEPS_PER_EPOCH))
        batches = ShuffledBatches(
            tensors, y, weight, batch_size, seed=inputs.seed, majority_ratio=self.majority_ratio
        )
        schedule = Schedule(
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            max_epochs=self._n_epochs(rows.frame.shape[1]),
            patience=self.patience,
            cosine_decay=self.cosine_decay,
        )
        val_batches = Batches(*self._labelled(val), self.batch_size)
        self.history_, self.best_epoch_ = train(
            self.network_, batches, val_batches, schedule, **options
        )

    @torch.inference_mode()
    @default_precision_and_device()
    def _scores(self, frame: pd.DataFrame) -> Tensor:
        """Return the (n_rows, n_outputs) scores."""
        shape = len(frame), self.network_.objective.n_outputs
        if len(frame) == 0:
            return torch.empty(shape, dtype=torch.float64)
        # Matrix kernels round the rows of a partial block differently. Repeating the last row up to
        # a whole block makes a row's score independent of its position.
        n_padded = math.ceil(len(frame) / BLOCK_ROWS) * BLOCK_ROWS
        rows = torch.arange(n_padded).clamp(max=len(frame) - 1)
        numbers, codes = self._tensors(frame)
        parts = [
            self.network_(numbers[part], codes[part]) for part in rows.split(PREDICTION_BATCH_SIZE)
        ]
        return torch.cat(parts)[: len(frame)].double().view(shape)

    def _tensors(self, frame: pd.DataFrame) -> list[Tensor]:
        arrays = self._features.normal(frame), self._features.codes(frame)
        return [torch.from_numpy(array).contiguous() for array in arrays]

    def _labelled(self, rows: Rows) -> tuple[list[Tensor], Tensor, Tensor]:
        return self._tensors(rows.frame), torch.tensor(rows.y), torch.tensor(rows.weight)


class NeuralBaseline(NetworkEstimator, NeuralClassifier):
    def _predict_proba(self, frame: pd.DataFrame) -> Floats:
        scores = self._scores(frame)
        if scores.shape[1] == 1:
            return torch.cat([-scores, scores], dim=1).sigmoid().numpy()
        return scores.softmax(dim=1).numpy()


class NeuralBaselineRegressor(NetworkEstimator, NeuralRegressor):
    def _predict(self, frame: pd.DataFrame) -> Floats:
        offset, unit = self._scale
        return self.network_.objective.predictions(offset + unit * self._scores(frame).numpy())
