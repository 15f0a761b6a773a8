"""`Job`, the input of a protocol, and `Fit`, its output."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from pydantic import BaseModel, Field

from nsdt.datasets.splits import N_FOLDS
from nsdt.errors import InputError
from nsdt.records.record import Trial

Seed = Annotated[int, Field(strict=True, ge=0, lt=2**32)]
Fold = Annotated[int, Field(strict=True, ge=0, lt=N_FOLDS)]


class Job(BaseModel, frozen=True):
    """The keys of configs/config.yaml, with the names of the chosen config files.

    A protocol's function takes a job and returns a list of `Fit`.
    """

    dataset_name: str  # for dataset=file, the name of the file
    dataset_choice: str  # the name of the config file
    model_name: str
    base_models: tuple[str, ...] = ()  # the models that it is a variant of, nearest first
    budget_name: str
    protocol_name: str
    preset: dict[str, Any]  # the config that these choices give when nothing else is set
    tuned_on: dict[str, str] = {}  # for dataset=file: the data that each tuned file was made for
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
    save_network: bool = False

    def estimator(self) -> Any:
        """Build the model, unfitted, to ask what it can do."""
        return build_model(self.model, self.model_name)

    def entry(self, by_model: Mapping[str, Any]) -> Any:
        """Return the entry of this model or of the one that it is a variant of, else None."""
        names = (self.model_name, *self.base_models)
        return next((by_model[name] for name in names if name in by_model), None)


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
        Tuned values of this variant. Unlike `model`, the command line overrides them.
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
    """Raised for a job that does not apply, or cannot run here. A sweep goes on without it."""


def build_model(settings: dict[str, Any], name: str) -> Any:
    """Instantiate a model's config.

    If its `_target_` is a function, the keys that the function does not take are set afterwards.
    """
    try:
        later = _not_taken(settings)
        model = instantiate({k: v for k, v in settings.items() if k not in later}, _convert_="all")
        for key, value in later.items():
            current = model.get_params().get(key)
            is_merged = isinstance(current, dict) and isinstance(value, dict)
            model.set_params(**{key: current | value if is_merged else value})
    except (InstantiationException, ImportError, ValueError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise InputError(f"cannot build model {name}: {cause}") from error
    return model


def _not_taken(settings: dict[str, Any]) -> dict[str, Any]:
    target = get_object(settings["_target_"])
    if not inspect.isfunction(target) or inspect.getfullargspec(target).varkw:
        return {}
    taken = inspect.signature(target).parameters
    return {k: v for k, v in settings.items() if k not in taken and not k.startswith("_")}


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
