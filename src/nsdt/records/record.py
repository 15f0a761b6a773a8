"""What one finished fit leaves behind."""

import base64
import zlib
from datetime import datetime
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 1


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class DataFacts(_Part):
    """The cleaned dataset, before any noise, and how it was split."""

    fingerprint: str
    partial: bool
    generated: bool
    n_rows: int
    n_positive: int
    n_numeric: int
    n_categorical: int
    split_seed: int
    n_train: int
    n_val: int
    n_test: int


class NoisedFeature(_Part):
    name: str
    measure: Literal["spearman", "phik"]
    before: float | None
    after: float | None


class Noise(_Part):
    feature_share: float
    cell_share: float
    features: list[NoisedFeature]


class Trial(_Part):
    number: int  # 0 is the untuned default
    values: dict[str, Any]  # of the arguments in the model's search space


class Scores(_Part):
    balanced_accuracy: float
    auc: float
    # Rule models only: their rules read as true/false, and how often those agree with the model.
    crisp_balanced_accuracy: float | None = None
    agreement: float | None = None


class Metrics(_Part):
    val: Scores
    test: Scores | None = None  # a tuning trial has none


class RuleFacts(_Part):
    n_rules: int
    n_conditions: int
    numeric_validity: float | None  # None when the model has no node of that kind
    categorical_validity: float | None


class Hits(_Part):
    """Which test rows were classified correctly, so that two fits can be compared row by row."""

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
    versions: dict[str, str]
    commit: str | None
    source_hash: str
    hardware: str
    threads: int


class Record(_Part):
    format_version: int = FORMAT_VERSION
    key: str
    dataset: str
    model: str
    variant: str
    budget: str
    seed: int
    data: DataFacts
    settings: dict[str, Any]
    overrides: dict[str, Any]  # config keys whose value is not the preset's; empty for a preset run
    noise: Noise | None = None
    trial: Trial | None = None
    fit_seconds: float
    resumed: bool = False  # then fit_seconds covers only the epochs after the checkpoint
    metrics: Metrics
    rules: RuleFacts | None = None
    n_splits: int | None = None  # of a single tree, or of FIGS
    test_hits: Hits | None = None
    history: list[dict[str, float]]
    environment: Environment
    finished_at: datetime
