"""The jobs of a sweep: every combination of its swept values, for each preset that it names."""

import itertools
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from nsdt.errors import InputError
from nsdt.experiments.job import Job

# Composing a config is slow. These keys choose no config file, so jobs that differ only in them
# share one composed config.
SEED_KEYS = ("seed", "fold", "noise_seed")

# Overrides that change none of a preset's settings. With braces, model={...} would set values.
KEEPS_PRESET = re.compile(r"(dataset|model|budget|protocol|logger|results_dir|data_dir)=[^{]*")


def sweep_jobs(
    loader: ConfigLoader, sweep_config: DictConfig, arguments: list[str]
) -> Iterator[tuple[list[str], Job, DictConfig | None]]:
    """Yield each job's overrides, the job, and its config if that has the preset's settings."""
    composed: dict[tuple[str, ...], DictConfig] = {}
    for overrides, preset_sets_values in _grid(loader, sweep_config, arguments):
        seeds = [item for item in overrides if _key(item) in SEED_KEYS]
        others = [item for item in overrides if item not in seeds]
        if not preset_sets_values:
            others = [item for item in others if _key(item) != "experiment"]

        # Jobs that share a config must set the same keys, or one would inherit another's value.
        cache_key = (*others, *sorted(map(_key, seeds)))
        if cache_key not in composed:
            composed[cache_key] = loader.load_sweep_config(sweep_config, others)
        config = composed[cache_key]
        for item in seeds:
            OmegaConf.update(config, _key(item), _value(item))

        HydraConfig.instance().set_config(config)  # for ${hydra:...} in a user's config
        job = Job.from_config(config, config.hydra.runtime.choices)
        keeps_preset = all(KEEPS_PRESET.fullmatch(item) for item in others)
        yield overrides, job, config if keeps_preset else None


def _grid(
    loader: ConfigLoader, sweep_config: DictConfig, arguments: list[str]
) -> Iterator[tuple[list[str], bool]]:
    """Yield each job's overrides, and whether its preset sets anything but a grid."""
    parser = OverridesParser.create(config_loader=loader)
    command_line = parser.parse_overrides(arguments)
    presets = [item for item in command_line if item.key_or_group == "experiment"]
    for preset in _combinations(presets):  # ["experiment=table2"], or [] without a preset
        config = loader.load_sweep_config(sweep_config, preset) if preset else sweep_config
        params = [f"{key}={values}" for key, values in (config.hydra.sweeper.params or {}).items()]
        sets_values = not preset or _sets_values(loader, preset[0].partition("=")[2])
        in_order = parser.parse_overrides(params) + command_line + parser.parse_overrides(preset)
        for overrides in _combinations(in_order):
            yield overrides, sets_values


def _combinations(overrides: list[Override]) -> list[list[str]]:
    """The Cartesian product of the values. Of two overrides of one key, the later one counts."""
    choices = {}
    for override in overrides:
        key = override.get_key_element()
        if not override.is_sweep_override():
            values = [override.get_value_element_as_str()]
        elif override.is_discrete_sweep():
            values = list(override.sweep_string_iterator())
        else:
            raise InputError(f"{override.input_line} is not a grid; list values, or use range()")
        choices[key] = [f"{key}={value}" for value in values]
    return [list(combination) for combination in itertools.product(*choices.values())]


def _sets_values(loader: ConfigLoader, preset: str) -> bool:
    path = f"experiment/{preset}"
    for source in loader.get_sources():
        if source.is_config(path):
            return set(source.load_config(path).config) != {"hydra"}
    return True


def _key(override: str) -> str:
    return override.partition("=")[0]


@cache
def _value(override: str) -> Any:
    return OverridesParser.create().parse_override(override).value()
