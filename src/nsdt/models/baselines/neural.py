"""Training and prediction for the baseline networks, and for a module of the user's own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nsdt.errors import InputError
from nsdt.models.base import EpochEstimator, NeuralClassifier, NeuralRegressor
from nsdt.models.baselines.features import Features
from nsdt.models.baselines.layers import LevelIndex
from nsdt.models.inputs import Inputs
from nsdt.models.settings import MODULE_CLASS, named_arguments, resolve
from nsdt.models.training.batches import Batches, ShuffledBatches, tensors
from nsdt.models.training.devices import default_precision_and_device
from nsdt.models.training.module import Network, Schedule, score_unit
from nsdt.models.training.trainer import train
from nsdt.table.columns import Floats

MIN_STEPS_PER_EPOCH = 32  # a small table gets smaller batches, or it would get too few updates
MIN_BATCH_SIZE = 16
BLOCK_ROWS = 16
PREDICTION_BATCH_SIZE = 128


@dataclass(kw_only=True, repr=False, eq=False)
class NetworkEstimator(EpochEstimator):
    """The base of the baselines whose network takes quantile-normalized numbers and level codes."""

    learning_rate: float = 2e-3
    weight_decay: float = 0.01
    cosine_decay: bool = True
    batch_size: int = 256
    max_epochs: int = 10
    patience: int = 16

    def _network(self, n_numbers: int, cardinalities: list[int], n_outputs: int = 1) -> Network:
        raise NotImplementedError

    def _n_epochs(self, n_columns: int) -> int:
        return self.max_epochs

    def _fit_network(self, inputs: Inputs, options: dict[str, Any]) -> None:
        rows, val, self._scale = inputs.standardized_split()
        self._features = Features(rows, inputs.objective)
        numbers, codes = self._arrays(rows.frame)
        n_numbers, n_outputs = numbers.shape[1], inputs.objective.n_outputs
        self.network_ = self._network(n_numbers, self._features.cardinalities, n_outputs)
        self.network_.objective, self.network_.unit = inputs.objective, score_unit(rows)
        batch_size = min(self.batch_size, max(MIN_BATCH_SIZE, len(rows) // MIN_STEPS_PER_EPOCH))
        batches = ShuffledBatches(
            *tensors(rows, numbers, codes),
            batch_size,
            seed=inputs.seed,
            majority_ratio=getattr(self, "majority_ratio", None),
        )
        schedule = Schedule(
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            max_epochs=self._n_epochs(rows.frame.shape[1]),
            patience=self.patience,
            cosine_decay=self.cosine_decay,
        )
        val_batches = Batches(*tensors(val, *self._arrays(val.frame)), self.batch_size)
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
        numbers, codes = map(torch.from_numpy, self._arrays(frame))
        parts = [
            self.network_(numbers[part], codes[part]) for part in rows.split(PREDICTION_BATCH_SIZE)
        ]
        return torch.cat(parts)[: len(frame)].double().view(shape) * self.network_.unit

    def _arrays(self, frame: pd.DataFrame) -> list[NDArray[Any]]:
        """Return the (n_rows, n_numbers) numbers and the (n_rows, n_categorical) level codes."""
        arrays = self._features.normal(frame), self._features.codes(frame)
        return [np.ascontiguousarray(array) for array in arrays]


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralBaseline(NetworkEstimator, NeuralClassifier):
    majority_ratio: float | None = 1

    def _predict_proba(self, frame: pd.DataFrame) -> Floats:
        scores = self._scores(frame)
        if scores.shape[1] == 1:
            return torch.cat([-scores, scores], dim=1).sigmoid().numpy()
        return scores.softmax(dim=1).numpy()


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralBaselineRegressor(NetworkEstimator, NeuralRegressor):
    def _predict(self, frame: pd.DataFrame) -> Floats:
        offset, unit = self._scale
        return self.network_.objective.predictions(offset + unit * self._scores(frame).numpy())


class OwnNetwork(Network):
    """Gives a user's module its inputs in the form that its constructor asked for."""

    def __init__(self, module: nn.Module, index: LevelIndex | None) -> None:
        super().__init__()
        self.module, self.index = module, index

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        if self.index is None:
            scores = self.module(numbers, codes.long())
        else:
            scores = self.module(torch.cat([numbers, self.index.one_hot(codes)], dim=1))
        shape = (len(numbers), self.objective.n_outputs)
        if scores.shape[:1] != shape[:1] or scores.numel() != math.prod(shape):
            raise InputError(
                f"{type(self.module).__name__}.forward must return (n_rows, n_outputs) scores, "
                f"here {shape}, not {tuple(scores.shape)}; two classes have one output"
            )
        return scores.reshape(shape).squeeze(1)


@dataclass(kw_only=True, repr=False, eq=False)
class _OwnNetworkEstimator(NetworkEstimator):
    network: Annotated[Any, MODULE_CLASS] = field(kw_only=False)
    network_args: Mapping[str, Any] | None = None

    def _network(self, n_numbers: int, cardinalities: list[int], n_outputs: int = 1) -> Network:
        build, arguments = resolve(self.network, "network", {}), self.network_args or {}
        if levels := named_arguments(build, cardinalities=cardinalities):
            return OwnNetwork(build(n_numbers, n_outputs, **levels, **arguments), None)
        index = LevelIndex(cardinalities)
        return OwnNetwork(build(n_numbers + index.n_levels, n_outputs, **arguments), index)


@dataclass(kw_only=True, repr=False, eq=False)
class NetworkClassifier(_OwnNetworkEstimator, NeuralBaseline):
    """Trains a `torch.nn.Module` of your own, as the baseline networks are trained.

    Parameters
    ----------
    network : class or str
        The module's class, or its dotted name. It is built as `network(n_inputs, n_outputs)`, and
        maps (n_rows, n_inputs) to (n_rows, n_outputs) scores. Two classes have one output, the
        log-odds. Its inputs are the numeric features, quantile-transformed to a normal, and then
        the categorical ones, one-hot. A constructor with the argument `cardinalities` gets each
        categorical feature's number of levels, and its module is called with two tensors: the
        numeric inputs, and the (n_rows, n_categorical) level codes.
    network_args : dict, optional
        Further arguments of its constructor.
    learning_rate : float
        AdamW's initial learning rate.
    weight_decay : float
        AdamW's weight decay, which spares biases and norms.
    cosine_decay : bool
        Whether the learning rate decays to 0 along a cosine.
    batch_size : int
        The maximum batch size. A small table gets smaller batches, so that an epoch has 32.
    max_epochs : int
        The maximum number of epochs.
    patience : int
        Stop after this many epochs without a lower validation loss.
    majority_ratio : float or None
        Each epoch undersamples the largest class to this many rows per row of the others, though
        not below 4,096, and reweights them. None uses all rows.
    class_weight : dict or "balanced", optional
        A weight per label.
    random_state : int or RandomState, optional
        Seeds the validation split, the initial parameters and training.
    accelerator : {"cpu", "gpu", "auto"}
        Where to train. "auto" is CUDA if it works, and otherwise the CPU.
    verbose : bool
        Whether to show progress: a bar on a terminal, and otherwise a line now and then.

    Attributes
    ----------
    network_ : torch.nn.Module
        The trained network. Your module is `network_.module`.
    history_ : list of dict
        Each epoch's losses and validation scores.
    best_epoch_ : int or None
        The epoch that was kept.

    Examples
    --------
    >>> X = np.arange(100.0).reshape(100, 1)
    >>> model = NetworkClassifier(nn.Linear, learning_rate=0.1, random_state=0)
    >>> model.fit(X, X[:, 0] >= 50).predict([[10.0], [90.0]]).tolist()
    [False, True]
    """


@dataclass(kw_only=True, repr=False, eq=False)
class NetworkRegressor(_OwnNetworkEstimator, NeuralBaselineRegressor):
    """`NetworkClassifier` for amounts, with `loss` in place of the arguments about classes."""
