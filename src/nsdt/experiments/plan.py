"""From a job to its runs, each with a key. Nothing here imports a model."""

import importlib.util
import inspect
import json
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from hydra import compose
from hydra.utils import get_object
from omegaconf import DictConfig, OmegaConf

from nsdt.datasets.dataset import Dataset
from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job, Skip, flatten, with_changes
from nsdt.records.key import make_key
from nsdt.records.record import Record
from nsdt.records.source import source_hash
from nsdt.records.store import read_record, run_name

EXTRAS = {"lightgbm": "peers", "interpret": "peers", "imodels": "figs"}  # by package
PLACES = {"dataset.data_dir", "dataset.path"}  # the fingerprint stands for these


@dataclass(frozen=True)
class Run:
    """One fit of one job: it ends in one record."""

    job: Job
    fit: Fit
    settings: dict[str, Any]
    overrides: dict[str, Any]
    key: str
    n_rows: int

    def __str__(self) -> str:
        job = self.job
        changed = "".join(f" {key}={value}" for key, value in self.overrides.items())
        return f"{job.dataset_name} {job.model_name} {self.fit.name} seed={job.seed}{changed}"

    @property
    def record_path(self) -> Path:
        return self._path("runs", ".json")

    @property
    def lock_path(self) -> Path:
        return self._path(".work", ".lock")

    @property
    def work_dir(self) -> Path:
        """Holds the checkpoint. It exists from the start of the fit until the record does."""
        return self._path(".work", "")

    @property
    def failure_log(self) -> Path:
        return self._path("logs/failed", ".log")

    @property
    def source_hash(self) -> str:
        return source_hash(*_targets(self.settings))

    def existing_record(self) -> Record | None:
        """A damaged record counts as none, so that the run is done again."""
        try:
            return read_record(self.record_path)
        except (FileNotFoundError, InputError):
            return None

    def _path(self, folder: str, suffix: str) -> Path:
        name = run_name(
            dataset=self.job.dataset_name,
            model=self.job.model_name,
            variant=self.fit.variant,
            seed=self.job.seed,
            key=self.key,
        )
        return self.job.results_dir / folder / f"{name}{suffix}"


def plan_runs(job: Job, preset_config: DictConfig | None = None) -> list[Run]:
    """List the runs that the job's protocol asks for, or raise Skip.

    `preset_config` is what the job's choices alone compose to, if that is at hand.
    """
    _check_installed(job)
    fits = _call(job.protocol, job)
    if job.only is not None:
        names = [fit.name for fit in fits]
        if job.only not in names:
            raise InputError(f"only={job.only!r} is not a fit of this job; choose from {names}")
        fits = [fits[names.index(job.only)]]
    dataset = load_dataset(job)
    preset = preset_config or _preset(
        job.dataset_name, job.model_name, job.budget_name, job.protocol_name
    )
    runs = []
    for fit in fits:
        settings = with_changes(job.model, fit.model)
        overrides = _overrides(job, fit, preset)
        key = make_key(
            fingerprint=dataset.fingerprint,
            split_seed=job.split_seed,
            variant=fit.name,
            noise=fit.noise,
            settings=settings,
            seed=job.seed,
            # Tables pick records by these two labels, so a record must not serve under others.
            budget=job.budget_name,
            overrides=overrides,
        )
        runs.append(Run(job, fit, settings, overrides, key, n_rows=len(dataset.y)))
    return runs


def load_dataset(job: Job) -> Dataset:
    return _load(json.dumps(job.dataset, sort_keys=True))


@lru_cache(maxsize=6)
def _load(config: str) -> Dataset:
    dataset = _call(json.loads(config))
    if not isinstance(dataset, Dataset):
        raise InputError(
            f"its loader returned a {type(dataset).__name__}; "
            "return an nsdt.datasets.dataset.Dataset(X, y)"
        )
    return dataset


def _call(config: dict[str, Any], *arguments: Any) -> Any:
    keywords = {key: value for key, value in config.items() if key != "_target_"}
    try:
        function = get_object(config["_target_"])
        inspect.signature(function).bind(*arguments, **keywords)
    except (KeyError, ImportError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"cannot call _target_ {config.get('_target_')!r}: {cause}") from None
    return function(*arguments, **keywords)


def _targets(settings: dict[str, Any]) -> list[str]:
    return [value for key, value in flatten(settings) if key.endswith("_target_")]


def _check_installed(job: Job) -> None:
    if "_target_" not in job.model:
        raise InputError(f"model/{job.model_name}.yaml has no _target_; name a classifier there")
    for package in {target.partition(".")[0] for target in _targets(job.model)}:
        if importlib.util.find_spec(package) is None:
            if extra := EXTRAS.get(package):
                raise Skip(f"{package} is not installed (it comes with the extra named {extra})")
            raise InputError(f"model {job.model_name} needs {package!r}, which is not installed")


@cache
def _preset(dataset: str, model: str, budget: str, protocol: str) -> DictConfig:
    """The config that these four choices give when nothing else is set."""
    choices = [f"dataset={dataset}", f"model={model}", f"budget={budget}", f"protocol={protocol}"]
    return compose("config", choices)


def _overrides(job: Job, fit: Fit, preset: DictConfig) -> dict[str, Any]:
    """The config keys that bear on this fit, and whose value is not the preset's."""

    def values(config: dict[str, Any]) -> dict[str, Any]:
        relevant = {
            "dataset": config["dataset"],
            "model": with_changes(config["model"], fit.model),
            "protocol": {key: config["protocol"].get(key) for key in fit.noise or {}},
            "split_seed": config["split_seed"],
        }
        return dict(flatten(relevant))

    groups = ("dataset", "model", "protocol")
    unresolved = {group: OmegaConf.to_container(preset[group], resolve=False) for group in groups}
    actual, expected = values(dict(job)), values({**unresolved, "split_seed": preset.split_seed})
    # A preset has no value of its own where it asks for one (???) or refers to another key.
    open_keys = {key for key, value in expected.items() if str(value).startswith(("???", "${"))}
    return {
        key: actual.get(key)
        for key in sorted((actual.keys() | expected.keys()) - open_keys - PLACES)
        # By repr, since 1 and 1.0 can mean different things, as for max_features.
        if repr(actual.get(key)) != repr(expected.get(key))
    }
