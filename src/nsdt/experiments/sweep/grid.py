"""The jobs of a sweep: the product of its swept values, for each preset that it names."""

import re
from collections.abc import Iterator
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from nsdt.experiments.job import Job

# These leave a job its preset's settings. With braces, model={...} would set values.
PLAIN = re.compile(r"(dataset|model|budget|protocol|logger|results_dir|data_dir)=[^{]*")


def sweep_jobs(
    loader: ConfigLoader, master: DictConfig
) -> Iterator[tuple[list[str], Job, DictConfig | None]]:
    """Yield each job's overrides, the job, and its config if that is also its preset's.

    Composing is slow, so seeds share a config, and so do presets that hold only a grid.
    """
    parser = OverridesParser.create(config_loader=loader)
    arguments: Any = OmegaConf.to_container(master.hydra.overrides.task, resolve=False)
    given = parser.parse_overrides(arguments)
    composed: dict[tuple[str, ...], DictConfig] = {}
    for preset in _product([item for item in given if item.key_or_group == "experiment"]):
        source = loader.load_sweep_config(master, preset) if preset else master
        idle = preset if _holds_only_a_grid(loader, preset) else []
        grid = [f"{key}={values}" for key, values in (source.hydra.sweeper.params or {}).items()]
        # Of two overrides of one key the later counts, so the command line beats the preset.
        for overrides in _product(
            parser.parse_overrides(grid) + given + parser.parse_overrides(preset)
        ):
            seeds = [item for item in overrides if item.startswith("seed=")]
            others = tuple(item for item in overrides if item not in seeds + idle)
            if others not in composed:
                composed[others] = loader.load_sweep_config(master, list(others))
            config = composed[others]
            config.merge_with_dotlist(seeds)
            HydraConfig.instance().set_config(config)
            job = Job.from_config(config, config.hydra.runtime.choices)
            yield overrides, job, config if all(map(PLAIN.fullmatch, others)) else None


def _holds_only_a_grid(loader: Any, preset: list[str]) -> bool:
    name = "".join(preset).partition("=")[2]
    file = loader.repository.load_config(f"experiment/{name}") if name else None
    return file is not None and not file.defaults_list and set(file.config) == {"hydra"}


def _product(overrides: list[Override]) -> list[list[str]]:
    return BasicSweeper.split_arguments(overrides, max_batch_size=None)[0]
