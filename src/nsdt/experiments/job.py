"""One composed config as checked, plain data; and the words in which a protocol answers it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel, Field, ValidationError

from nsdt.errors import InputError
from nsdt.records.record import Trial

Seed = Annotated[int, Field(strict=True, ge=0, lt=2**32)]


class Job(BaseModel, frozen=True):
    """The keys of configs/config.yaml, with the names of the chosen config files."""

    dataset_name: str
    model_name: str
    budget_name: str
    protocol_name: str
    dataset: dict[str, Any]
    model: dict[str, Any]
    protocol: dict[str, Any]
    search: dict[str, Any] = {}
    logger: dict[str, Any] = {}
    seed: Seed
    split_seed: Seed
    only: str | None
    results_dir: Path
    accelerator: Literal["cpu", "gpu", "auto"]
    threads: Annotated[int, Field(strict=True, ge=1)]
    force: bool

    @classmethod
    def from_config(cls, config: DictConfig, choices: Mapping[str, Any]) -> Self:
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
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}={first['input']!r}: {first['msg']}") from None


@dataclass(frozen=True)
class Fit:
    """One fit that a protocol needs: how its model and data differ from the job's."""

    variant: str = "default"
    model: dict[str, Any] = field(default_factory=dict)  # dotted arguments to change
    noise: dict[str, float] | None = None  # feature_share and cell_share
    train_share: float = 1.0  # of the training rows; the variant's name must tell shares apart
    trial: Trial | None = None  # a tuning trial never sees the test rows

    @property
    def name(self) -> str:
        """What `only=` selects it by."""
        return f"trial_{self.trial.number}" if self.trial else self.variant


class Skip(Exception):
    """This combination makes no sense, or cannot run here. It is a notice, not a failure."""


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
