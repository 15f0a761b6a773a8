"""The sweeper is an ordinary Hydra plug-in, so the rest of Hydra works beside it."""

import re
import subprocess
import sys
from types import ModuleType

import pytest
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper

from nsdt.experiments.sweep.launching import Dispatcher


def seeds(lab):
    return sorted(record.seed for record in lab.records())


def test_hydra_finds_the_sweeper_without_importing_nsdt():
    script = (
        "import sys; from hydra.core.plugins import Plugins\n"
        "assert 'ResumingSweeper' in [p.__name__ for p in Plugins.instance().discover()]\n"
        "assert 'nsdt' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("sweeper", ["resuming", "basic"])
def test_either_sweeper_takes_params_and_trains_each_run_once(lab, sweeper):
    lab.write("own.yaml", "defaults: [config, _self_]\nhydra: {sweeper: {params: {seed: '3,4'}}}")
    line = f"-m -cn own hydra/sweeper={sweeper}"
    for _ in range(2):
        outcome = lab.run(line)
        assert outcome.status == 0
    assert seeds(lab) == [3, 4]
    assert len(lab.fits()) == 2
    assert outcome.out.count("already finished") == {"resuming": 0, "basic": 2}[sweeper]


def test_the_basic_sweeper_runs_a_preset(lab):
    assert lab.run("hydra/sweeper=basic experiment=table2 seed=0,1").status == 0
    assert seeds(lab) == [0, 1]


class SeedSeven(Sweeper):
    """Stands for a search such as Optuna's, which chooses the jobs itself."""

    __module__ = "hydra_plugins.test_sweeper"

    def setup(self, *, hydra_context, task_function, config):
        self.launcher = Plugins.instance().instantiate_launcher(
            hydra_context, task_function, config
        )

    def sweep(self, arguments):
        self.launcher.launch([[*arguments, "seed=7"]], initial_job_idx=0)


def test_a_preset_can_choose_another_sweeper(lab, monkeypatch):
    plugin = ModuleType(SeedSeven.__module__)
    plugin.SeedSeven = SeedSeven
    monkeypatch.setitem(sys.modules, plugin.__name__, plugin)
    Plugins.instance().register(SeedSeven)
    lab.write("hydra/sweeper/seven.yaml", "_target_: hydra_plugins.test_sweeper.SeedSeven\n")
    lab.write(
        "experiment/own.yaml", "# @package _global_\ndefaults: [override /hydra/sweeper: seven]"
    )
    assert lab.run("-m experiment=own").status == 0
    assert seeds(lab) == [7]


def test_a_users_callback_sees_each_event_once(lab):
    outcome = lab.run("-m seed=0,1 +hydra.callbacks.own._target_=own_code.Events")
    events = re.findall(r"event: (sweep starts|sweep ends|seed \d ends)", outcome.out)
    assert events == ["sweep starts", "seed 0 ends", "seed 1 ends", "sweep ends"]


@pytest.mark.parametrize("sweeper", ["resuming", "basic"])
def test_a_config_that_names_the_released_callback_still_resumes(lab, sweeper):
    callback = "+hydra.callbacks.sweep._target_=nsdt.experiments.app.ResumingSweep"
    lab.run("seed=0")
    outcome = lab.run(f"-m seed=0,1 hydra/sweeper={sweeper} {callback}")
    assert outcome.status == 0
    assert outcome.out.startswith("2 runs: 1 done, 1 left")
    assert len(lab.fits()) == 2


def test_max_batch_size_limits_what_the_launcher_is_given(lab, monkeypatch):
    sizes, launch = [], Dispatcher.launch

    def counting(self, runs):
        sizes.append(len(runs))
        launch(self, runs)

    monkeypatch.setattr(Dispatcher, "launch", counting)
    lab.run("-m seed=range(3) hydra.sweeper.max_batch_size=2")
    assert sizes == [2, 1]
    assert seeds(lab) == [0, 1, 2]
