"""The nsdt-experiment command."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import hydra
from hydra.conf import HydraConf
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import RunMode
from omegaconf import DictConfig

from nsdt.console import use_utf8_output
from nsdt.errors import InputError
from nsdt.experiments.config import RESUMING_SWEEPER, read_job
from nsdt.experiments.job import Skip
from nsdt.experiments.messages import exit_on_error, other_code_warning, skip_notice, summarize
from nsdt.experiments.plan import plan_runs
from nsdt.experiments.runner import ALL_SKIPPED, RunError, execute

# For each job that ran in this process. Hydra does not return a sweep's results to `main`.
_was_skipped: list[bool] = []


def main() -> None:
    use_utf8_output()
    _make_optuna_maximize()
    app = hydra.main("pkg://nsdt.configs", "config", version_base="1.3")(run_job)
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors instead of printing them
    try:
        with exit_on_error(), _allow_lazy_help():
            _was_skipped.clear()
            app()
            if _was_skipped and all(_was_skipped):
                raise RunError(ALL_SKIPPED)
    except KeyboardInterrupt:
        print("interrupted; the same command resumes", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def run_job(config: DictConfig) -> float | None:
    """Do one job for Hydra, and return the validation score of its first fit, for a search."""
    hydra_config = HydraConfig.get()
    if hydra_config.mode == RunMode.RUN:
        with exit_on_error():  # exit before Hydra adds its own lines to the message
            return _run_fits(config, in_sweep=False, print_results=True)
    if hydra_config.sweeper._target_ == RESUMING_SWEEPER:  # which prints the results itself
        return _run_fits(config, in_sweep=True, print_results=False)
    with exit_on_error():
        _check_grid_was_swept(hydra_config)
    return _run_fits(config, in_sweep=True, print_results=True)


def _run_fits(config: DictConfig, *, in_sweep: bool, print_results: bool) -> float | None:
    """Do the fits of one job. If one fails, do the others and then raise RunError."""
    job = read_job(config, HydraConfig.get())
    try:
        runs = plan_runs(job)
    except Skip as reason:
        is_search = hasattr(HydraConfig.get().sweeper, "direction")  # it needs every job's score
        if not in_sweep or is_search:
            raise RunError(skip_notice(job, reason)) from None
        print(skip_notice(job, reason))
        _was_skipped.append(True)
        return None
    _was_skipped.append(False)
    scores, failures = [], []
    for run in runs:
        try:
            # On a terminal, a sweep shows its own progress.
            record, is_new = execute(run, verbose=not (in_sweep and sys.stderr.isatty()))
        except RunError as error:
            failures.append(str(error))
            continue
        scores.append(record.metrics.val.main()[1])
        if print_results:
            show_rules = not in_sweep and len(runs) == 1
            print(summarize(run, record, is_new=is_new, show_rules=show_rules), flush=True)
        if record.environment.source_hash != run.source_hash:
            print(other_code_warning(1), file=sys.stderr)
    if failures:
        raise RunError("\nerror: ".join(failures))
    return scores[0] if scores else None


def _check_grid_was_swept(hydra_config: HydraConf) -> None:
    """Refuse several presets under Hydra's own sweepers, which would ignore their grids."""
    grid = hydra_config.sweeper.get("params") or {}
    overrides = [*hydra_config.overrides.task, *hydra_config.overrides.hydra]
    given = [override.partition("=")[0] for override in overrides]
    if any(key not in given for key in grid):
        raise InputError("this sweeper takes one preset at a time; use hydra/sweeper=resuming")


def _make_optuna_maximize() -> None:
    """Change the default of Hydra's Optuna sweeper, which would look for the lowest score."""
    Plugins.instance()  # registers the sweeper's own config, if it is installed
    with suppress(ImportError):
        from hydra_plugins.hydra_optuna_sweeper.config import OptunaSweeperConf

        config = OptunaSweeperConf(direction="maximize")
        ConfigStore.instance().store("optuna", config, group="hydra/sweeper")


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
