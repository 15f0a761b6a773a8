"""From a composed Hydra config to a `Job`.

configs/config.yaml selects a model's tuned values, budget and search space by the names of the
chosen config files. Two cases need other files, and so a second composition: a dataset that is
named after its source, and a variant of a model, which falls back on that model's files.
"""

import re
from functools import cache
from importlib.resources import files
from typing import Any

from hydra import compose
from hydra.conf import HydraConf
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, OmegaConf
from pydantic import ValidationError

from nsdt.datasets.file import name_of
from nsdt.datasets.splits import N_FOLDS
from nsdt.errors import InputError
from nsdt.experiments.job import Job, build_model, flatten

RESUMING_SWEEPER = "hydra_plugins.nsdt_sweeper.ResumingSweeper"
CHOICES = ("dataset", "model", "budget", "protocol")
PRESET_KEYS = ("dataset", "model", "protocol", "regression", "split_seed")
LAYERED_KEYS = ("model", "protocol", "regression", "search")
# The optional entries in the defaults list of configs/config.yaml.
LAYERS = {
    "tuned@model": "{dataset}/{model}",
    "budget@model": "{budget}/{model}",
    "regression": "{model}",
    "search": "{model}",
    "tuned@protocol.tuned": "{dataset}/{model}_{protocol}",
    "budget@protocol.tuned": "{budget}/{model}_{protocol}",
}
# Overrides that change none of PRESET_KEYS. With braces, model={...} would set values.
KEEPS_PRESET = re.compile(rf"({'|'.join(CHOICES)}|logger|results_dir|data_dir|seed|only)=[^{{]*")


def read_job(config: DictConfig, hydra: HydraConf) -> Job:
    """Validate a composed config. `hydra` says how it was composed."""
    choices, overrides = dict(hydra.runtime.choices), list(hydra.overrides.task)
    values = _resolved(config)
    dataset = _dataset_name(choices["dataset"], values["dataset"])
    variant = _Variant(choices["model"], values["model"])

    layered = variant.layered(config, hydra.job.config_name, overrides, choices, dataset)
    preset = layered
    if hydra.job.config_name != "config" or not all(map(KEEPS_PRESET.fullmatch, overrides)):
        chosen = [f"{group}={choices[group]}" for group in CHOICES]
        plain = _compose("config", *chosen)
        preset = variant.layered(plain, "config", chosen, plain.hydra.runtime.choices, dataset)

    if layered is not config:
        values = _resolved(layered)
    values |= {f"{group}_name": choices[group] for group in CHOICES}
    values |= {"dataset_name": dataset, "dataset_choice": choices["dataset"]}
    values |= {"base_models": variant.bases, "preset": _plain(preset, PRESET_KEYS)}
    if choices["dataset"] == "file":
        values["tuned_on"] = _tuned_on(choices, dataset, [variant.name, *variant.bases])
    return _validated(values)


def read_config_file(path: str) -> dict[str, Any] | None:
    """Return one file of the search path as it is written, or None if there is none."""
    file = _find(path)
    content: Any = file and OmegaConf.to_container(file.config)
    return None if file is None else dict(content)


def _find(path: str) -> ConfigResult | None:
    sources = GlobalHydra.instance().config_loader().get_sources()
    return next((source.load_config(path) for source in sources if source.is_config(path)), None)


def _dataset_name(choice: str, dataset: dict[str, Any]) -> str:
    if choice == "file":
        return name_of(str(dataset["path"]))
    return f"openml_{dataset['id']}" if choice == "openml" else choice


class _Variant:
    """A model's base models, if any, and the settings that it inherits from them.

    A variant names another model in its `defaults`, or builds an instance of that model's class.
    """

    def __init__(self, name: str, settings: dict[str, Any]) -> None:
        self.name = name
        self.bases: list[str] = []  # nearest first
        self.own_keys: set[str] = set()  # what the variant sets itself, and so does not inherit
        self.base_values: dict[str, Any] = {}  # the base's config, where not its class's default
        content = read_config_file(f"model/{name}") or {}
        while base := _included_model(content):
            self.bases.append(base)
            self.own_keys |= dict(flatten(content)).keys()
            content = read_config_file(f"model/{base}") or {}
        root = [name, *self.bases][-1]
        if "_target_" in settings and root not in _packaged_models():
            self._find_base_class(settings, content)

    def _find_base_class(self, settings: dict[str, Any], content: dict[str, Any]) -> None:
        try:
            model = build_model(settings, self.name)
        except InputError:  # reported when the job is planned or run
            return
        # Several files may name one class. Its base model is the one that is named after it.
        packaged = _packaged_models().items()
        names = {c: name for name, c in packaged if c.lower().startswith(name.replace("_", ""))}
        for cls in type(model).__mro__:
            if cls.__module__.startswith("nsdt.") and cls.__name__ in names:
                self.bases.append(names[cls.__name__])
                given, defaults = model.get_params(), cls().get_params()
                changed = {k for k, v in defaults.items() if k not in given or given[k] != v}
                self.own_keys |= changed | dict(flatten(content)).keys()
                base = read_config_file(f"model/{self.bases[-1]}") or {}
                self.base_values = {k: v for k, v in base.items() if defaults.get(k, v) != v}
                return

    def layered(
        self, config: DictConfig, name: Any, overrides: list[str], choices: Any, dataset: str
    ) -> DictConfig:
        """Return the config with the files of `dataset`, and with those of the base models."""
        if dataset == choices["dataset"] and not self.bases:
            return config
        # A key that the command line adds may be there already, from a base model's file.
        overrides = [re.sub(r"^\+(?=\w+\.)", "++", item) for item in overrides]
        # These change no layered key. Without them, the runs of a job share one composition.
        overrides = [item for item in overrides if not re.match("(only|seed|fold)=", item)]

        def composed(models: list[str]) -> dict[str, Any]:
            layers = _choose_layers(choices, dataset, models)
            return _plain(_compose(name, *overrides, *layers) if layers else config, LAYERED_KEYS)

        own, layered = composed([self.name]), composed([self.name, *self.bases])
        layered["model"] = self.base_values | layered["model"]
        self._restore(layered["model"], own["model"])
        self._restore(layered["protocol"].get("tuned", {}), own["protocol"].get("tuned", {}))
        return OmegaConf.create(_plain(config, [key for key in config if key != "hydra"]) | layered)

    def _restore(self, settings: dict[str, Any], own: dict[str, Any], prefix: str = "") -> None:
        """Reset the keys that the variant sets itself to their values in `own`."""
        for key, value in list(settings.items()):
            if prefix + key not in self.own_keys:
                if isinstance(value, dict):
                    self._restore(value, own.get(key) or {}, f"{prefix}{key}.")
            elif key in own:
                settings[key] = own[key]
            else:
                del settings[key]


def _included_model(content: dict[str, Any]) -> str | None:
    """The other model that a model's file names in its defaults list."""
    for entry in content.get("defaults", []):
        name = str(entry).removeprefix("/model/").partition("@")[0]
        if isinstance(entry, str) and read_config_file(f"model/{name}") is not None:
            return name
    return None


@cache
def _packaged_models() -> dict[str, str]:
    """Map each packaged model that names one of our classes to the name of that class."""
    models = {}
    for file in sorted((files("nsdt.configs") / "model").iterdir(), key=str):
        if file.name.endswith(".yaml"):
            target = DictConfig(OmegaConf.create(file.read_text("utf-8"))).get("_target_", "")
            if target.startswith("nsdt."):
                models[file.name.removesuffix(".yaml")] = target.rpartition(".")[2]
    return models


def _layer_files(choices: Any, dataset: str, models: list[str]) -> dict[str, str | None]:
    """Map each layer to the file of the first model that has one, or to None.

    Layers that the protocol or the user has chosen are left out.
    """
    names = {group: choices[group] for group in CHOICES}
    chosen = {}
    for layer, pattern in LAYERS.items():
        if choices.get(layer) == pattern.format(**names):
            options = (pattern.format(**names | {"dataset": dataset, "model": m}) for m in models)
            chosen[layer] = next((option for option in options if _file_of(layer, option)), None)
    return chosen


def _file_of(layer: str, option: str) -> ConfigResult | None:
    return _find(f"{layer.partition('@')[0]}/{option}")


def _choose_layers(choices: Any, dataset: str, models: list[str]) -> list[str]:
    """Return the overrides that select `_layer_files`, where Hydra would select others."""
    overrides = []
    for layer, option in _layer_files(choices, dataset, models).items():
        if option is None and _file_of(layer, choices[layer]):  # for a dataset of another name
            overrides.append(f"{layer}=null")
        elif option not in (None, choices[layer]):
            overrides.append(f"{layer}={QuotedString(str(option), Quote.single).with_quotes()}")
    return overrides


def _tuned_on(choices: Any, dataset: str, models: list[str]) -> dict[str, str]:
    """Map the job's files of tuned values to the fingerprints in their `@data` lines."""
    fingerprints = {}
    for layer, option in _layer_files(choices, dataset, models).items():
        if (file := option and _file_of(layer, option)) and (data := file.header.get("data")):
            fingerprints[f"tuned/{option}.yaml"] = data
    return fingerprints


@cache
def _compose(name: str, *overrides: str) -> DictConfig:
    return compose(name, list(overrides), return_hydra_config=True)


def _plain(config: DictConfig, keys: Any, **options: Any) -> dict[str, Any]:
    """Return these keys of the config as plain containers. `options` are OmegaConf's."""
    values = {key: config[key] for key in keys if key in config}
    return {
        key: OmegaConf.to_container(value, **options) if OmegaConf.is_config(value) else value
        for key, value in values.items()
    }


def _resolved(config: DictConfig) -> dict[str, Any]:
    return _plain(config, Job.model_fields, resolve=True, throw_on_missing=True)


def _validated(values: dict[str, Any]) -> Job:
    try:
        return Job(**_resolve_fold_and_seed(values))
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
