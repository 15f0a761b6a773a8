"""The record of one finished fit: its settings, data, scores and environment."""

import base64
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 3


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class DataFacts(_Part):
    """The cleaned dataset, before any noise, and the sizes of its split.

    `n_train` and `n_test` can differ by a row or two between the folds of one dataset.
    """

    fingerprint: str
    partial: bool  # the source had fewer rows than the whole dataset
    generated: bool
    source: str | None = None  # where the rows came from, if the loader says
    task: Literal["binary", "multiclass", "regression"] = "binary"
    n_rows: int
    n_positive: int | None  # None unless there are two classes
    n_numeric: int
    n_categorical: int
    split_seed: int
    max_train_rows: int | None = None  # the cap on the training rows, if there was one
    n_train: int
    n_val: int
    n_test: int


class NoisedFeature(_Part):
    """A feature's association with the label, before and after the noise."""

    name: str
    measure: Literal["spearman", "phik"]
    before: float | None
    after: float | None


class Noise(_Part):
    """The noise pattern that was added to the dataset before it was split."""

    seed: int  # chooses the features, the cells and the values
    feature_share: float
    cell_share: float
    features: list[NoisedFeature]


class Trial(_Part):
    """One point of a hyperparameter search."""

    number: int  # 0 is the untuned default
    values: dict[str, Any]  # of the arguments in the model's search space


class Scores(_Part):
    """The scores on the validation rows or on the test rows."""

    # Classes only. With more than two, `auc` is the mean of each against the rest.
    balanced_accuracy: float | None = None
    auc: float | None = None
    accuracy: float | None = None
    # Regression only.
    r2: float | None = None
    deviance_explained: float | None = None
    # Rule models only: their rules read as true/false, and how often those agree with the model.
    crisp_balanced_accuracy: float | None = None
    agreement: float | None = None
    # Simplified models only: the share of rows on which they predict the full model's class.
    full_model_agreement: float | None = None

    def main(self) -> tuple[str, float | None]:
        """Return the name and the value of the score by which runs are tuned and sorted."""
        if self.balanced_accuracy is None:
            return "deviance_explained", self.deviance_explained
        return "balanced_accuracy", self.balanced_accuracy


class Metrics(_Part):
    val: Scores
    test: Scores | None = None  # a tuning trial has none


class RuleFacts(_Part):
    """The size and validity of a rule model."""

    n_rules: int
    n_conditions: int
    numeric_validity: float | None  # None when the model has no node of that kind
    categorical_validity: float | None
    file_required: bool = False  # the run counts as unfinished without its .rules.json


class Hits(_Part):
    """Which test rows were classified correctly, of two classes, to compare fits row by row."""

    n_negative: int
    n_positive: int
    bits: str  # negative rows, then positive rows: packed, deflated, base64

    @classmethod
    def pack(cls, y: NDArray[Any], predicted: NDArray[Any]) -> Self:
        correct = (y == predicted)[np.argsort(y, kind="stable")]
        bits = base64.b64encode(zlib.compress(np.packbits(correct).tobytes(), 9)).decode()
        return cls(n_negative=int((y == 0).sum()), n_positive=int((y == 1).sum()), bits=bits)

    def unpack(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return the hits among the negative rows and among the positive rows."""
        packed = np.frombuffer(zlib.decompress(base64.b64decode(self.bits)), dtype=np.uint8)
        correct = np.unpackbits(packed, count=self.n_negative + self.n_positive).astype(bool)
        return correct[: self.n_negative], correct[self.n_negative :]


class Environment(_Part):
    """The software and the machine that made the record."""

    versions: dict[str, str]
    commit: str | None
    source_hash: str
    hardware: str
    threads: int


class Setup(_Part):
    """The part of a record that is known before the fit."""

    format_version: int = FORMAT_VERSION
    key: str
    dataset: str
    model: str
    variant: str
    budget: str
    seed: int
    fold: int | None = None  # None for the single split, and for a dataset with a given test set
    data: DataFacts
    settings: dict[str, Any]
    overrides: dict[str, Any]  # config keys whose value is not the preset's; empty for a preset run
    noise: Noise | None = None
    trial: Trial | None = None


class Record(Setup):
    """One finished fit. docs/reference/records.md describes the fields."""

    fit_seconds: float
    resumed: bool = False  # then fit_seconds covers only the epochs after the checkpoint
    metrics: Metrics
    rules: RuleFacts | None = None
    n_splits: int | None = None  # of a single tree, or of FIGS
    size: int | None = None  # conditions, splits or parameters, by the kind of model
    test_hits: Hits | None = None
    history: list[dict[str, float]]
    best_epoch: int | None = None  # the epoch of `history` whose weights were kept
    has_network: bool = False
    environment: Environment
    finished_at: datetime
    superseded: bool = False  # made by a fitting algorithm that has been replaced since
    wandb_revision: str | None = None  # under which an earlier release logged this record


class Failure(BaseModel, frozen=True):
    """A fit that raised. Kept in ``RESULTS_DIR/logs/failed/`` until the fit is tried again."""

    dataset: str
    source: str | None
    model: str
    variant: str
    budget: str
    seed: int
    overrides: dict[str, Any]
    message: str


def read_failures(results_dir: Path) -> list[Failure]:
    """Read the failures of a results folder, ignoring damaged files."""
    failures = []
    for path in sorted((results_dir / "logs" / "failed").rglob("*.json")):
        with suppress(OSError, ValueError):
            failures.append(Failure.model_validate_json(path.read_bytes()))
    return failures
