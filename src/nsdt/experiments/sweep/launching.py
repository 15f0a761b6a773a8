"""Giving runs to a Hydra launcher, and carrying on when one of its processes is killed."""

import sys
from dataclasses import dataclass
from pathlib import Path

from hydra.plugins.launcher import Launcher

from nsdt.experiments.plan import Run
from nsdt.experiments.runner import RunError, first_line
from nsdt.experiments.sweep.progress import Progress


@dataclass
class Dispatcher:
    launcher: Launcher
    commands: dict[Path, list[str]]  # each run's overrides, by its record's path
    progress: Progress

    def launch(self, runs: list[Run]) -> None:
        """Return when each of the runs has finished or failed."""
        commands = [self.commands[run.record_path] for run in runs]
        try:
            results = self.launcher.launch(commands, self.progress.number_jobs(len(runs)))
        except Exception as error:  # the launcher raises when a job is killed
            self._recover(runs, error)
            return
        self.progress.poll()
        for run, result in zip(runs, results, strict=True):
            if self.progress.is_waiting(run):  # it left neither a record nor a failure log
                try:
                    result.return_value  # noqa: B018  (raises what the job raised)
                    message = f"{run}: its job left no record at {run.record_path}"
                except Exception as error:
                    message = str(error)
                self.progress.fail(run, message)

    def _recover(self, runs: list[Run], error: Exception) -> None:
        self.progress.poll()
        cause = first_line(error)
        unfinished = [run for run in runs if self.progress.is_waiting(run)]
        started = [run for run in unfinished if run.work_dir.exists()]
        not_started = [run for run in unfinished if not run.work_dir.exists()]
        if not_started and not started:
            raise RunError(f"the launcher stopped ({cause}); the same command resumes") from error
        if len(runs) == 1:
            self.progress.fail(
                runs[0], f"{runs[0]}: its process died, perhaps for lack of memory ({cause})"
            )
            return
        print("a process died; the runs that were cut short are tried last, alone", file=sys.stderr)
        if not_started:
            self.launch(not_started)
        for run in started:
            self.launch([run])
