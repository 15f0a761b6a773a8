"""Turn a job into its runs, each with a key. Nothing here imports torch or builds a model."""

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
from nsdt.records.store import read_record, rules_path, run_name
from nsdt.ruleset import RuleSet

EXTRAS = {"lightgbm": "peers", "interpret": "peers", "imodels": "figs"}  # by package
PATH_KEYS = {"dataset.data_dir", "dataset.path"}  # the data's fingerprint stands for these
CLASSIFIER_ARGUMENTS = ("class_weight", "majority_ratio", "set_per_branch")  # no regressor has them

# Arguments that a model gained after records were released, each with the value that behaves as
# before. At that value an argument is left out of a run's settings, so the old keys still hold.
ADDED_ARGUMENTS: dict[str, dict[str, Any]] = {
    "nsdt.models.nsdt.NSDTClassifier": {"set_per_branch": False, "set_shift": 2.0},
    "nsdt.models.nsdt.GNSDTClassifier": {"set_per_branch": False, "set_shift": 2.0},
}


@dataclass(frozen=True)
class Run:
    """One fit of one job: it ends in one record."""

    job: Job
    fit: Fit
    settings: dict[str, Any]
    overrides: dict[str, Any]
    key: str
    n_rows: int
    fold: int | None = None  # the job's, unless the dataset has a given test set
    noise_seed: int | None = None  # set only for a noisy fit whose pattern is not its seed's

    def __str__(self) -> str:
        job = self.job
        words = [job.dataset_name, job.model_name, self.fit.name, f"seed={job.seed}"]
        if self.fold is not None:
            words.append(f"fold={self.fold}")
        if self.noise_seed is not None:
            words.append(f"noise_seed={self.noise_seed}")
        words += [f"{key}={value}" for key, value in self.overrides.items()]
        return " ".join(words)

    @property
    def record_path(self) -> Path:
        return self._path("runs", ".json")

    @property
    def lock_path(self) -> Path:
        return self._path(".work", ".lock")

    @property
    def work_dir(self) -> Path:
        """The checkpoint's folder. It exists from the start of the fit until the record does."""
        return self._path(".work", "")

    @property
    def failure_log(self) -> Path:
        return self._path("logs/failed", ".log")

    @property
    def failure_note(self) -> Path:
        return self._path("logs/failed", ".json")

    @property
    def source_hash(self) -> str:
        return source_hash(*_targets(self.settings))

    def existing_record(self) -> Record | None:
        """Return the run's record, or None if it or its model file is missing or damaged.

        Published and format 1 records may come without their model file.
        """
        try:
            record = read_record(self.record_path)
            model_file = rules_path(self.job.results_dir, record)
            if record.rules and (record.rules.file_required or model_file.exists()):
                RuleSet.load(model_file)
        except (FileNotFoundError, InputError):
            return None
        return record

    def _path(self, folder: str, suffix: str) -> Path:
        name = run_name(
            dataset=self.job.dataset_name,
            model=self.job.model_name,
            variant=self.fit.variant,
            seed=self.job.seed,
            key=self.key,
            fold=self.fold,
            noise_seed=self.noise_seed,
        )
        return self.job.results_dir / folder / f"{name}{suffix}"


def plan_runs(job: Job, preset_config: DictConfig | None = None) -> list[Run]:
    """List the runs that the job's protocol asks for, or raise Skip.

    `preset_config` is the config of the job's dataset, model, budget and protocol with no other
    override. Passing it saves composing it again.
    """
    _check_installed(job)
    fits = _call(job.protocol, job)
    if job.only is not None:
        names = [fit.name for fit in fits]
        if job.only not in names:
            raise InputError(f"only={job.only!r} is not a fit of this job; choose from {names}")
        fits = [fits[names.index(job.only)]]
    return plan_fits(job, fits, preset_config)


def plan_fits(job: Job, fits: list[Fit], preset_config: DictConfig | None = None) -> list[Run]:
    """Return a run for each of these fits of the job."""
    dataset = load_dataset(job)
    config = preset_config or _preset(
        job.dataset_name, job.model_name, job.budget_name, job.protocol_name
    )
    preset: dict[str, Any] = {"split_seed": config.split_seed}
    for group in ("dataset", "model", "protocol"):
        preset[group] = OmegaConf.to_container(config[group], resolve=False)
    if dataset.task == "regression":
        changes: Any = OmegaConf.to_container(config.regression, resolve=False)
        preset["model"] = _regressor(preset["model"], changes)
        job = job.model_copy(update={"model": _regressor(job.model, job.regression)})
    return [_plan_fit(job, fit, dataset, preset) for fit in fits]


def _regressor(model: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Apply the model's file in configs/regression. Without one, the model is left as it is."""
    if not changes:
        return model
    kept = {name: value for name, value in model.items() if name not in CLASSIFIER_ARGUMENTS}
    return with_changes(kept, dict(flatten(changes)))


def _plan_fit(job: Job, fit: Fit, dataset: Dataset, preset: dict[str, Any]) -> Run:
    tuned = {
        name: value
        for name, value in fit.tuned.items()
        if job.model.get(name) == preset["model"].get(name)  # not set on the command line
    }
    settings = with_changes(job.model, tuned | fit.model)
    for name, value in ADDED_ARGUMENTS.get(settings["_target_"], {}).items():
        if settings.get(name) == value:
            del settings[name]

    fold = job.fold if dataset.is_test is None else None
    noise_seed = job.noise_seed if fit.noise and job.noise_seed != job.seed else None
    # Hashed only when set, so that the runs without them keep their released keys.
    optional: dict[str, Any] = {
        "fold": fold,
        "noise_seed": noise_seed,
        "max_train_rows": fit.max_train_rows,
    }
    if fit.trial and fit.train_share < 1:
        optional["train_share"] = fit.train_share
    overrides = _overrides(dict(job), preset, fit)
    key = make_key(
        fingerprint=dataset.fingerprint,
        split_seed=job.split_seed,
        variant=fit.name,
        noise=fit.noise,
        settings=settings,
        seed=job.seed,
        # Tables select records by these two, so a record must not be reused under other values.
        budget=job.budget_name,
        overrides=overrides,
        **{name: value for name, value in optional.items() if value is not None},
    )
    return Run(job, fit, settings, overrides, key, len(dataset.y), fold, noise_seed)


def load_dataset(job: Job) -> Dataset:
    """Load the job's dataset. The last few are cached."""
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
        if package == "lightgbm":
            _check_lightgbm_loads()


def _check_lightgbm_loads() -> None:
    """LightGBM's wheels need an OpenMP library from the system, and macOS comes without one."""
    try:
        importlib.import_module("lightgbm")
    except (OSError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise Skip(
            f"lightgbm is installed but cannot load ({cause}); it needs OpenMP: "
            "`brew install libomp` on macOS, `apt install libgomp1` on Debian or Ubuntu"
        ) from None


@cache
def _preset(dataset: str, model: str, budget: str, protocol: str) -> DictConfig:
    """Compose the config that these four choices give when nothing else is set."""
    choices = [f"dataset={dataset}", f"model={model}", f"budget={budget}", f"protocol={protocol}"]
    return compose("config", choices)


def _overrides(config: dict[str, Any], preset: dict[str, Any], fit: Fit) -> dict[str, Any]:
    """Return the config keys that affect this fit, and whose value is not the preset's."""
    actual, expected = _keys_that_affect(fit, config), _keys_that_affect(fit, preset)
    # A preset has no value of its own where it asks for one (???) or refers to another key.
    open_keys = {key for key, value in expected.items() if str(value).startswith(("???", "${"))}
    return {
        key: actual.get(key)
        for key in sorted((actual.keys() | expected.keys()) - open_keys - PATH_KEYS)
        # By repr, since 1 and 1.0 can mean different things, as for max_features.
        if repr(actual.get(key)) != repr(expected.get(key))
    }


def _keys_that_affect(fit: Fit, config: dict[str, Any]) -> dict[str, Any]:
    protocol_keys = list(fit.noise or {})
    if fit.tuned:
        protocol_keys.append("tuned")
    relevant = {
        "dataset": config["dataset"],
        "model": with_changes(config["model"], fit.model),
        "protocol": {key: config["protocol"].get(key) for key in protocol_keys},
        "split_seed": config["split_seed"],
    }
    return dict(flatten(relevant))
