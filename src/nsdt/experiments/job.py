"""A job, which is one composed config as validated data, and the fits that a protocol lists."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel, Field, ValidationError

from nsdt.datasets.splits import N_FOLDS
from nsdt.errors import InputError
from nsdt.records.record import Trial

Seed = Annotated[int, Field(strict=True, ge=0, lt=2**32)]
Fold = Annotated[int, Field(strict=True, ge=0, lt=N_FOLDS)]


class Job(BaseModel, frozen=True):
    """The keys of configs/config.yaml, with the names of the chosen config files.

    A protocol's function takes a job and returns a list of `Fit`.
    """

    dataset_name: str
    model_name: str
    budget_name: str
    protocol_name: str
    dataset: dict[str, Any]
    model: dict[str, Any]
    protocol: dict[str, Any]
    regression: dict[str, Any] = {}
    search: dict[str, Any] = {}
    logger: dict[str, Any] = {}
    seed: Seed
    split_seed: Seed
    fold: Fold | None = None
    noise_seed: Seed | None = None
    only: str | None
    results_dir: Path
    accelerator: Literal["cpu", "gpu", "auto"]
    threads: Annotated[int, Field(strict=True, ge=1)]
    force: bool

    @classmethod
    def from_config(cls, config: DictConfig, choices: Mapping[str, Any]) -> Self:
        """Validate a composed config. `choices` maps each config group to the file chosen."""
        keys = [key for key in cls.model_fields if key in config]
        values: dict[str, Any] = {}
        for key in keys:
            value = config[key]
            if OmegaConf.is_config(value):
                value = OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
            values[key] = value
        for group in ("dataset", "model", "budget", "protocol"):
            values[f"{group}_name"] = choices.get(group)
        try:
            return cls(**_resolve_fold_and_seed(values))
        except ValidationError as error:
            first = error.errors()[0]
            key, message = str(first["loc"][0]), first["msg"]
            if key == "fold":
                message = (
                    f"give 0 to {N_FOLDS - 1}, null for the single split, "
                    f"or seed or noise_seed for that number modulo {N_FOLDS}"
                )
            raise InputError(f"{key}={first['input']!r}: {message}") from None


def _resolve_fold_and_seed(values: dict[str, Any]) -> dict[str, Any]:
    """Turn `fold=seed`, `fold=noise_seed` and `seed=fold` into numbers."""
    fold, seed = values.get("fold"), values.get("seed")
    if fold in ("seed", "noise_seed"):
        number = seed if values.get(fold) is None else values[fold]
        if isinstance(number, int):
            fold = number % N_FOLDS
    if seed == "fold":
        if not isinstance(fold, int):
            raise InputError("seed=fold needs a fold: add fold=3, or fold=noise_seed noise_seed=8")
        seed = fold
    return values | {"fold": fold, "seed": seed}


@dataclass(frozen=True)
class Fit:
    """One fit that a protocol needs: how its model and data differ from the job's.

    Attributes
    ----------
    variant : str
        The name under which records and tables show the fit.
    model : dict
        Arguments of the model to change, by dotted name.
    noise : dict or None
        The `feature_share` and `cell_share` of the noise to add to the dataset.
    train_share : float
        The share of the training rows to use. Give each share a variant name of its own.
    trial : Trial or None
        Set for a tuning trial, which is never scored on test rows.
    tuned : dict
        Tuned values of this variant. Unlike `model`, they give way to the command line.
    simplify_to : int or None
        Simplify the fitted rules to this many conditions, and score the result.
    max_train_rows : int or None
        Train on a sample of at most this many rows.

    Examples
    --------
    >>> Fit("shallow", {"estimator.max_depth": 3}).name
    'shallow'
    """

    variant: str = "default"
    model: dict[str, Any] = field(default_factory=dict)
    noise: dict[str, float] | None = None
    train_share: float = 1.0
    trial: Trial | None = None
    tuned: dict[str, Any] = field(default_factory=dict)
    simplify_to: int | None = None
    max_train_rows: int | None = None

    @property
    def name(self) -> str:
        """The name that `only=` selects the fit by."""
        if self.trial is None:
            return self.variant
        if self.train_share < 1:
            return f"subsample_trial_{self.trial.number}"
        return f"trial_{self.trial.number}"


class Skip(Exception):
    """Raised for a job that does not apply, or cannot run here. It is a notice, not a failure."""


def flatten(mapping: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted keys of nested mappings, with their values.

    >>> dict(flatten({"a": {"b": 1}, "c": [2]}))
    {'a.b': 1, 'c': [2]}
    """
    for key, value in mapping.items():
        if isinstance(value, dict) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def with_changes(settings: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return a copy with the dotted keys of `changes` set.

    >>> with_changes({"a": None, "c": 2}, {"a.b": 1})
    {'a': {'b': 1}, 'c': 2}
    """
    changed = dict(settings)
    for dotted, value in changes.items():
        key, _, rest = dotted.partition(".")
        changed[key] = with_changes(changed.get(key) or {}, {rest: value}) if rest else value
    return changed
