"""What programs can rely on: Python names, commands and their flags, and config keys."""

import inspect
import pkgutil
from importlib import import_module, resources

import typer
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

from nsdt.cli.app import app
from nsdt.experiments.job import flatten

CONFIG_GROUPS = ("dataset", "model", "budget", "protocol", "logger", "experiment")
PUBLIC_PACKAGES = ("nsdt.datasets", "nsdt.experiments.protocols", "nsdt.models.baselines")
PUBLIC_MODULES = (
    "nsdt.errors",
    "nsdt.experiments.choose_tuned",
    "nsdt.experiments.job",
    "nsdt.models.nsdt",
    "nsdt.models.ramp_rules",
    "nsdt.models.regularizers",
    "nsdt.records.store",
    "nsdt.reports.report",
)


def public_names():
    """Map each public function, class and method to its parameters, or to None for a property."""
    modules = list(PUBLIC_MODULES)
    for package in PUBLIC_PACKAGES:
        found = pkgutil.iter_modules(import_module(package).__path__, f"{package}.")
        modules += [module.name for module in found]
    top = import_module("nsdt")
    objects = {f"nsdt:{name}": getattr(top, name) for name in top.__all__}
    for module in modules:
        for name, value in vars(import_module(module)).items():
            if _is_public(name, value) and value.__module__ == module:
                objects[f"{module}:{name}"] = value
    for path, value in list(objects.items()):
        if inspect.isclass(value):
            for name, member in inspect.getmembers(value):
                if _is_public(name, getattr(member, "fget", member)):
                    objects[f"{path}.{name}"] = member
    return {path: parameters(value) for path, value in sorted(objects.items())}


def parameters(value):
    """Return `name`, or `name=` if it has a default, with `*` before the keyword-only ones."""
    try:
        signature = inspect.signature(value)
    except (TypeError, ValueError):
        return None
    by_kind = {inspect.Parameter.KEYWORD_ONLY: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return " ".join(
        f"{by_kind.get(p.kind, '')}{p.name}{'' if p.default is p.empty else '='}"
        for p in signature.parameters.values()
    )


def command_parameters():
    """Map each command to its arguments and flags, and each of those to whether it is required."""
    return {
        name: {
            flag: parameter.required
            for parameter in command.params
            for flag in (*parameter.opts, *parameter.secondary_opts)
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def compose_config(overrides):
    with initialize_config_module("nsdt.configs", version_base="1.3"):
        return compose("config", overrides)


def keys_of(choice):
    config = OmegaConf.to_container(compose_config([choice]), resolve=False)
    group = choice.partition("=")[0]
    # The default job has every key outside the group.
    return [key for key, _ in flatten(config) if key.startswith(f"{group}.") or "." not in key]


def config_keys():
    """Map each choice of a config group, such as `model=gnsdt`, to its keys."""
    choices = [
        f"{group}={file.name.removesuffix('.yaml')}"
        for group in CONFIG_GROUPS
        for file in resources.files("nsdt.configs").joinpath(group).iterdir()
        if file.name.endswith(".yaml")
    ]
    return {choice: " ".join(keys_of(choice)) for choice in sorted(choices)}


def _is_public(name, value):
    is_ours = getattr(value, "__module__", None) and value.__module__.startswith("nsdt")
    return not name.startswith("_") and is_ours and callable(value)
