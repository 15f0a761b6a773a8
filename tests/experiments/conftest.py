import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from hydra import compose, initialize_config_module
from hydra.core.hydra_config import HydraConfig

from nsdt.experiments import config, plan
from nsdt.experiments.app import main
from nsdt.records.store import read_records
from tests.conftest import Outcome

OWN_CONFIGS = {
    "model/cut.yaml": "_target_: own_code.Cut\ncut: 0.0\nfate: live\n",
    "dataset/line.yaml": "_target_: own_code.load\n",
    "protocol/cuts.yaml": "_target_: own_code.cuts\nvalues: [0, 1]\n",
    "search/cut.yaml": "n_trials: 4\nspace:\n  cut: [-1.0, 0.0, 0.5, 2.0]\n",
}


_composed_with = {}


def clear_compositions_if_changed(own_configs):
    """Composing is most of a test's time, so tests with the same conf/ share the results."""
    if own_configs != _composed_with:
        config._compose.cache_clear()
        _composed_with.clear()
        _composed_with.update(own_configs)


class Lab:
    """A user's working folder, with configs of their own in conf/."""

    def __init__(self, monkeypatch, capsys):
        self.monkeypatch, self.capsys, self.processes = monkeypatch, capsys, []
        for name, text in OWN_CONFIGS.items():
            self.write(name, text)

    def write(self, name, text):
        path = Path("conf", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def arguments(self, line):
        """Flags come first in `line`. Its keys replace these defaults."""
        words = line.split()
        defaults = ["dataset=line", "model=cut", "logger=none", "results_dir=out"]
        given = {word.partition("=")[0] for word in words}
        return ["-cd", "conf", *words, *(d for d in defaults if d.partition("=")[0] not in given)]

    def run(self, line="", *more):
        """Run nsdt-experiment in this process. The arguments in `more` may hold spaces."""
        clear_compositions_if_changed(
            {path: path.read_bytes() for path in Path("conf").rglob("*.yaml")}
        )
        plan._load.cache_clear()
        self.monkeypatch.setattr(sys, "argv", ["nsdt-experiment", *self.arguments(line), *more])
        code = 0
        try:
            main()
        except SystemExit as stop:
            code = stop.code
        HydraConfig.instance().cfg = None
        out, err = self.capsys.readouterr()
        return Outcome(1, out, err + code) if isinstance(code, str) else Outcome(code, out, err)

    def start(self, line, before=""):
        """Start nsdt-experiment as a process group of its own."""
        program = f"{before}\nfrom nsdt.experiments.app import main\nmain()"
        with Path(f"output{len(self.processes)}.txt").open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-c", program, *self.arguments(line)],
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        process.output = lambda: Path(output.name).read_text(encoding="utf-8")
        self.processes.append(process)
        return process

    def wait_for(self, condition, process):
        deadline = time.monotonic() + 300
        while not condition():
            assert process.poll() is None, process.output()
            assert time.monotonic() < deadline, process.output()
            time.sleep(0.02)

    def records(self, folder="out"):
        records, problems = read_records(folder)
        assert problems == []
        return records

    def fits(self):
        """A (fate, seed, threads, pid) for each fit of the model `cut` that began."""
        path = Path("fits.txt")
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture
def lab(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    lab = Lab(monkeypatch, capsys)
    yield lab
    for process in lab.processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def planned(*overrides):
    """The runs of a job, on planted unless it names a dataset, by name."""
    clear_compositions_if_changed({})
    with initialize_config_module("nsdt.configs", version_base="1.3"):
        composed = compose("config", ["dataset=planted", *overrides], return_hydra_config=True)
        with mock.patch.object(HydraConfig.instance(), "cfg", composed):  # as in a running job
            runs = plan.plan_runs(config.read_job(composed, composed.hydra))
    return {run.fit.name: run for run in runs}
