"""Handing runs to Hydra's launchers, and making up for where each falls short."""

import sys
from dataclasses import dataclass
from pathlib import Path

from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from nsdt.experiments.plan import Run
from nsdt.experiments.runner import RunError, first_line
from nsdt.experiments.sweep.progress import Progress

JOBLIB, LOCAL, SLURM = "JoblibLauncher", "LocalLauncher", "SlurmLauncher"


def share_cores(launcher: DictConfig, threads: int) -> int:
    """Return how many jobs run at once; locally, by default, no more threads than cores."""
    from joblib import cpu_count

    kind = launcher._target_.rpartition(".")[2]
    n_fitting = max(1, cpu_count() // threads)
    if kind == JOBLIB:
        launcher.batch_size = "1"  # else one worker may be handed several runs while others idle
        if launcher.n_jobs < 1:
            launcher.n_jobs = n_fitting
        return int(launcher.n_jobs)
    if kind == SLURM:
        return int(launcher.array_parallelism)
    return n_fitting if kind == LOCAL else 1


@dataclass
class Dispatcher:
    launcher: Launcher
    commands: dict[Path, list[str]]  # each run's overrides, by its record's path
    progress: Progress
    n_launched: int = 0

    def launch_all(self, runs: list[Run]) -> None:
        # submitit's local launcher starts at once all the jobs that it is given.
        size = self.progress.n_workers if type(self.launcher).__name__ == LOCAL else len(runs)
        for start in range(0, len(runs), size):
            self._launch(runs[start : start + size])

    def _launch(self, runs: list[Run]) -> None:
        commands = [self.commands[run.record_path] for run in runs]
        first, self.n_launched = self.n_launched, self.n_launched + len(runs)
        try:
            results = self.launcher.launch(commands, initial_job_idx=first)
        except Exception as error:  # a job that is killed takes the launcher with it
            self._recover(runs, error)
            return
        self.progress.poll()
        for run, result in zip(runs, results, strict=True):
            if self.progress.is_waiting(run):  # it could not even leave a failure log
                try:
                    result.return_value  # noqa: B018  (raises what the job raised)
                    message = f"{run}: its job left no record at {run.record_path}"
                except Exception as error:
                    message = str(error)
                self.progress.fail(run, message)

    def _recover(self, runs: list[Run], error: Exception) -> None:
        self.progress.poll()
        cause = first_line(error)
        left = [run for run in runs if self.progress.is_waiting(run)]
        started = [run for run in left if run.work_dir.exists()]
        # On a cluster the other jobs are still in the queue, and must not be submitted twice.
        if type(self.launcher).__name__ == SLURM or (left and not started):
            raise RunError(f"the launcher stopped ({cause}); the same command resumes") from error
        if len(runs) == 1:
            self.progress.fail(
                runs[0], f"{runs[0]}: its process died, for memory perhaps ({cause})"
            )
            return
        print("a process died; the runs that were cut short are tried last, alone", file=sys.stderr)
        if untouched := [run for run in left if not run.work_dir.exists()]:
            self._launch(untouched)
        for run in started:
            self._launch([run])
