"""The nsdt-experiment command."""

import signal
import sys
from contextlib import nullcontext
from typing import Any

import hydra
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.experimental.callback import Callback
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from nsdt.experiments.failures import exit_on_error
from nsdt.experiments.job import Job, Skip
from nsdt.experiments.plan import plan_runs
from nsdt.experiments.runner import RunError, execute
from nsdt.experiments.summary import other_code_warning, skip_notice, summarize
from nsdt.experiments.sweep.sweeper import sweep


def run_job(config: DictConfig) -> None:
    """Do the fits of one job. Within a sweep it is quiet, and leaves errors to the sweep."""
    hydra_config = HydraConfig.get()
    alone = hydra_config.mode == RunMode.RUN
    with exit_on_error() if alone else nullcontext():
        _run_fits(Job.from_config(config, hydra_config.runtime.choices), alone)


def _run_fits(job: Job, alone: bool) -> None:
    try:
        runs = plan_runs(job)
    except Skip as reason:
        print(skip_notice(job, reason))
        return
    failures = []
    for run in runs:
        try:
            record, is_new = execute(run, verbose=alone and sys.stderr.isatty())
        except RunError as error:
            failures.append(str(error))
            continue
        if alone:
            print(summarize(run, record, is_new=is_new, show_rules=len(runs) == 1), flush=True)
        if record.environment.source_hash != run.source_hash:
            print(other_code_warning(1), file=sys.stderr)
    if failures:
        raise RunError("\nerror: ".join(failures))


class ResumingSweep(Callback):
    """Runs the grid in place of Hydra's basic sweeper, which would launch finished runs too.

    It is a callback because Hydra takes sweepers only from the hydra_plugins package.
    """

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        if not config.hydra.sweeper._target_.endswith(".BasicSweeper"):
            return
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
        with exit_on_error():
            sweep(context, config, run_job)
        context.callbacks.on_multirun_end(config=config, **kwargs)
        sys.exit(0)


def main() -> None:
    app = hydra.main("pkg://nsdt.configs", "config", version_base="1.3")(run_job)
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        # With this variable Hydra raises its errors instead of printing them at length.
        with exit_on_error(), env_override({"HYDRA_FULL_ERROR": "1"}):
            app()
    except KeyboardInterrupt:
        print("interrupted; the same command resumes", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous)
