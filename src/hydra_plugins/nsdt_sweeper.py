"""The sweeper behind `hydra/sweeper=resuming`.

Hydra imports this module in every Hydra application of the environment, so it imports nsdt only
when a sweep starts.
"""

from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class ResumingSweeper(Sweeper):
    """A grid sweep, like Hydra's basic one, that launches only the runs without a record.

    Parameters
    ----------
    max_batch_size : int or None
        The most runs that the launcher is given at a time. None gives it all of them.
    params : dict of str to str, or None
        The grid. It is read from each preset's own config, since a sweep may name several.
    """

    def __init__(self, max_batch_size: int | None, params: dict[str, str] | None) -> None:
        self.max_batch_size = max_batch_size

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.hydra_context = hydra_context
        self.task_function = task_function
        self.config = config

    def sweep(self, arguments: list[str]) -> None:
        from nsdt.experiments.sweep.sweeper import sweep

        assert self.hydra_context is not None, "Hydra calls setup first"
        assert self.config is not None, "Hydra calls setup first"
        sweep(self.hydra_context, self.config, self.task_function, arguments, self.max_batch_size)
