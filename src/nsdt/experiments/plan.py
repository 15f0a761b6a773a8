"""Turn a job into its runs, each with a key. Nothing here trains, or imports torch."""

import importlib.util
import inspect
import json
import os
import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra.utils import get_object
from omegaconf import OmegaConf

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.splits import Split, split_rows, with_fewer_training_rows
from nsdt.errors import InputError
from nsdt.experiments.job import Fit, Job, Skip, flatten, with_changes
from nsdt.records import store
from nsdt.records.environment import source_hash
from nsdt.records.key import file_label, make_key, stored_key
from nsdt.records.migration import current_settings
from nsdt.records.record import Record
from nsdt.ruleset import RuleSet

EXTRAS = {  # by package
    "lightgbm": "peers",
    "interpret": "peers",
    "catboost": "leaderboard",
    "aplr": "leaderboard",
    "imodels": "figs",
}
PATH_KEYS = {"dataset.data_dir", "dataset.path"}  # the data's fingerprint stands for these
CLASSIFIER_ARGUMENTS = ("class_weight", "majority_ratio")  # no regressor has them
ADAPTER = "nsdt.models.baselines.adapter.Adapter"


@dataclass(frozen=True)
class Run:
    """One fit of one job: it ends in one record."""

    job: Job
    fit: Fit
    settings: dict[str, Any]  # the model's config
    overrides: dict[str, Any]
    key: str
    n_rows: int
    fold: int | None  # the job's, unless the dataset has a given test set
    noise_seed: int | None  # None for a fit without noise
    max_train_rows: int | None

    def __str__(self) -> str:
        job = self.job
        words = [job.dataset_name, job.model_name, self.fit.name, f"seed={job.seed}"]
        if self.fold is not None:
            words.append(f"fold={self.fold}")
        if self.noise_seed not in (None, job.seed):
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
        return source_hash(*_dotted_names(self.settings))

    @property
    def recorded_settings(self) -> dict[str, Any]:
        return _recorded(self.settings)

    def existing_record(self) -> Record | None:
        """Return the run's record, or None if it or a file that it needs is missing or damaged.

        Published records come without probabilities, and most without their model file.
        """
        folder = self.job.results_dir
        try:
            record = store.read_record(self.record_path)
            model_file = store.rules_path(folder, record)
            if record.rules and (record.rules.file_required or model_file.exists()):
                RuleSet.load(model_file)
            if store.probabilities_path(folder, record).exists():
                store.read_probabilities(folder, record)
        except (FileNotFoundError, InputError):
            return None
        needs_network = self.job.save_network and record.has_network
        return None if needs_network and not store.network_path(folder, record).exists() else record

    def _path(self, folder: str, suffix: str) -> Path:
        name = store.run_name(
            dataset=self.job.dataset_name,
            model=self.job.model_name,
            variant=self.fit.variant,
            seed=self.job.seed,
            key=self.key,
            fold=self.fold,
            noise_seed=self.noise_seed,
        )
        return self.job.results_dir / folder / f"{name}{suffix}"


def plan_runs(job: Job) -> list[Run]:
    """List the runs that the job's protocol asks for, or raise Skip."""
    _check_installed(job)
    _check_tuned_values(job)
    if load_dataset(job).task == "regression":
        preset = job.preset | {"model": _regressor(job.preset["model"], job.preset["regression"])}
        job = job.model_copy(
            update={"model": _regressor(job.model, job.regression), "preset": preset}
        )
    fits = _call(job.protocol, job)
    if job.only is not None:
        names = [fit.name for fit in fits]
        if job.only not in names:
            raise InputError(f"only={job.only!r} is not a fit of this job; choose from {names}")
        fits = [fits[names.index(job.only)]]
    return plan_fits(job, fits)


def plan_fits(job: Job, fits: list[Fit]) -> list[Run]:
    """Return a run for each of these fits of the job."""
    return [_with_stored_key(_plan_fit(job, fit, load_dataset(job))) for fit in fits]


def _plan_fit(job: Job, fit: Fit, dataset: Dataset) -> Run:
    tuned = {
        name: value
        for name, value in fit.tuned.items()
        if job.model.get(name) == job.preset["model"].get(name)  # not set on the command line
    }
    settings = with_changes(job.model, tuned | fit.model)
    overrides = _overrides(job, fit)
    fold = job.fold if dataset.is_test is None else None
    noise, noise_seed = None, None
    if fit.noise is not None:
        noise_seed = job.seed if job.noise_seed is None else job.noise_seed
        noise = {"seed": noise_seed, **fit.noise}
    max_train_rows = fit.max_train_rows
    if fit.train_share < 1:
        max_train_rows = len(split_dataset(job, fit, fold).train)
    key = make_key(
        fingerprint=dataset.fingerprint,
        split_seed=job.split_seed,
        fold=fold,
        max_train_rows=max_train_rows,
        noise=noise,
        variant=fit.variant,
        trial=fit.trial.number if fit.trial else None,
        seed=job.seed,
        settings=_recorded(settings),
        budget=job.budget_name,
        overrides=overrides,
    )
    return Run(job, fit, settings, overrides, key, len(dataset.y), fold, noise_seed, max_train_rows)


def _with_stored_key(run: Run) -> Run:
    """Use the key of the run's existing record. Older releases named a dataset by its config."""
    for name in dict.fromkeys([run.job.dataset_name, run.job.dataset_choice]):
        named = replace(run, job=run.job.model_copy(update={"dataset_name": name}))
        if key := stored_key(named.record_path, run.key):
            return replace(named, key=key)
    return run


def _recorded(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings as a record holds them: complete, and with a rules file's hash."""
    start = settings.get("start")
    if isinstance(start, str) and os.path.isfile(start):  # noqa: PTH113  (it may be a long text)
        settings = settings | {"start": file_label(Path(start))}
    return current_settings(settings)


def _overrides(job: Job, fit: Fit) -> dict[str, Any]:
    """Return the config keys that affect this fit, and whose value is not the preset's."""
    actual, expected = _keys_that_affect(fit, dict(job)), _keys_that_affect(fit, job.preset)
    # Mandatory values (???) and interpolations have no preset value to compare with.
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
        "model": _recorded(with_changes(config["model"], fit.model)),
        "protocol": {key: config["protocol"].get(key) for key in protocol_keys},
        "split_seed": config["split_seed"],
    }
    return dict(flatten(relevant))


def _regressor(model: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return the config of a classifier's counterpart for amounts.

    `changes` is the config's key `regression`. If it names no `_target_`, each XClassifier
    becomes XRegressor, and configs/regressors.yaml says what else changes.
    """
    changes = dict(flatten(changes))
    if "_target_" not in changes:
        renamed = {
            key: target.removesuffix("Classifier") + "Regressor"
            for key, target in flatten(model)
            if key.endswith("_target_") and (target.endswith("Classifier") or target == ADAPTER)
        }
        special = _regressors().get(dict(flatten(model)).get("estimator._target_"), {})
        changes = renamed | dict(flatten(special)) | changes
    if not changes:
        return model
    return with_changes({k: v for k, v in model.items() if k not in CLASSIFIER_ARGUMENTS}, changes)


@cache
def _regressors() -> Any:
    text = (files("nsdt.configs") / "regressors.yaml").read_text("utf-8")
    return OmegaConf.to_container(OmegaConf.create(text))


def split_dataset(job: Job, fit: Fit, fold: int | None) -> Split:
    """Split the job's dataset, and keep the training rows that the fit asks for."""
    split = split_rows(load_dataset(job), job.split_seed, fold)
    split = with_fewer_training_rows(split, fit.train_share, job.split_seed)
    if fit.max_train_rows is None:
        return split
    share = min(fit.max_train_rows / len(split.train), 1)
    return with_fewer_training_rows(split, share, job.split_seed)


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


def _dotted_names(settings: dict[str, Any]) -> list[str]:
    """The code that the settings name: each `_target_`, an operator, a regularizer."""
    keys = [key for key, _ in flatten(settings.get("regularizers") or {})]
    names = [*keys, *(str(value) for _, value in flatten(settings))]
    return [name for name in names if re.fullmatch(r"[^\W\d]\w*(\.\w+)+", name)]


def _check_tuned_values(job: Job) -> None:
    """Tuned values are found by the file's name, which another table or target may share."""
    for path, fingerprint in job.tuned_on.items():
        if fingerprint != load_dataset(job).fingerprint:
            raise InputError(
                f"{path} was tuned on other data with the name {job.dataset_name}; rename "
                "your table, or tune again, or delete the line `@data` to use those values"
            )


def _check_installed(job: Job) -> None:
    if "_target_" not in job.model:
        raise InputError(f"model/{job.model_name}.yaml has no _target_; name a classifier there")
    targets = [value for key, value in flatten(job.model) if key.endswith("_target_")]
    for package in {target.partition(".")[0] for target in targets}:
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
