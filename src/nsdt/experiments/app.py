"""The nsdt-experiment command."""

import argparse
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from nsdt.console import use_utf8_output
from nsdt.errors import InputError
from nsdt.experiments.failures import exit_on_error
from nsdt.experiments.job import Job, Skip
from nsdt.experiments.plan import plan_runs
from nsdt.experiments.runner import RunError, execute
from nsdt.experiments.summary import other_code_warning, skip_notice, summarize
from nsdt.experiments.variables import environment_variable

RESUMING_SWEEPER = "hydra_plugins.nsdt_sweeper.ResumingSweeper"


def main() -> None:
    use_utf8_output()
    app = hydra.main("pkg://nsdt.configs", "config", version_base="1.3")(run_job)
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        # With this variable Hydra raises its errors instead of printing them at length.
        with exit_on_error(), environment_variable("HYDRA_FULL_ERROR", "1"), _allow_lazy_help():
            app()
    except KeyboardInterrupt:
        print("interrupted; the same command resumes", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def run_job(config: DictConfig) -> None:
    """The function that Hydra calls for each job."""
    hydra_config = HydraConfig.get()
    if hydra_config.mode == RunMode.RUN:
        with exit_on_error():  # or Hydra adds lines of its own to the message
            _run_fits(config, in_sweep=False, print_results=True)
    elif hydra_config.sweeper._target_ == RESUMING_SWEEPER:  # which prints the results itself
        _run_fits(config, in_sweep=True, print_results=False)
    else:
        with exit_on_error():
            _check_grid_was_swept(hydra_config)
        _run_fits(config, in_sweep=True, print_results=True)


def _run_fits(config: DictConfig, *, in_sweep: bool, print_results: bool) -> None:
    """Do the fits of one job. If one fails, do the others and then raise RunError."""
    job = Job.from_config(config, HydraConfig.get().runtime.choices)
    try:
        runs = plan_runs(job)
    except Skip as reason:
        print(skip_notice(job, reason))
        return
    failures = []
    for run in runs:
        try:
            record, is_new = execute(run, verbose=not in_sweep and sys.stderr.isatty())
        except RunError as error:
            failures.append(str(error))
            continue
        if print_results:
            show_rules = not in_sweep and len(runs) == 1
            print(summarize(run, record, is_new=is_new, show_rules=show_rules), flush=True)
        if record.environment.source_hash != run.source_hash:
            print(other_code_warning(1), file=sys.stderr)
    if failures:
        raise RunError("\nerror: ".join(failures))


class ResumingSweep(Callback):
    """Selects the resuming sweeper in place of the basic one, for configs that name this callback.

    A new config does not need it: `hydra/sweeper=resuming` is the default.
    """

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        if config.hydra.sweeper._target_.endswith(".BasicSweeper"):
            config.hydra.sweeper._target_ = RESUMING_SWEEPER


def _check_grid_was_swept(hydra_config: HydraConf) -> None:
    """Given several presets, Hydra's own sweepers would ignore the grid of each without a word."""
    grid = hydra_config.sweeper.get("params") or {}
    overrides = [*hydra_config.overrides.task, *hydra_config.overrides.hydra]
    given = [override.partition("=")[0] for override in overrides]
    if any(key not in given for key in grid):
        raise InputError("this sweeper takes one preset at a time; use hydra/sweeper=resuming")


@contextmanager
def _allow_lazy_help() -> Iterator[None]:
    """Let Hydra build its command line on Python 3.14.

    From 3.14, argparse checks that every help text is a string, and one of Hydra 1.3's is not.
    Neither library has a setting for this, so the check is turned off for the moment.
    """
    parser_class: Any = argparse.ArgumentParser
    parser_class._check_help = lambda parser, action: None
    try:
        yield
    finally:
        del parser_class._check_help  # the real one is inherited
