"""The sweeper is an ordinary Hydra plug-in, so the rest of Hydra works beside it."""

import re
import subprocess
import sys

import pytest
from omegaconf import OmegaConf

from nsdt.experiments.sweep.sweeper import Dispatcher
from nsdt.models.training import devices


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


def test_optuna_maximizes_the_validation_score_also_of_finished_runs(lab):
    pytest.importorskip("optuna")
    lab.write(
        "experiment/own.yaml",
        "# @package _global_\ndefaults: [override /hydra/sweeper: optuna]\n"
        "hydra: {sweeper: {n_trials: 3, sampler: {seed: 0}}}",
    )
    for _ in range(2):
        outcome = lab.run("-m experiment=own model.cut=interval(-1,2)")
        assert outcome.status == 0, outcome.err
        found = OmegaConf.load("out/logs/optimization_results.yaml")
        scores = {r.settings["cut"]: r.metrics.val.balanced_accuracy for r in lab.records()}
        assert found.best_value == scores[found.best_params["model.cut"]] == max(scores.values())
        assert found.best_value > min(scores.values())
        assert len(lab.fits()) == len(scores) == 3
    assert "chooses another sweeper" in lab.run("-m experiment=own,table2").err


def test_a_users_callback_sees_each_event_once(lab):
    outcome = lab.run("-m seed=0,1 +hydra.callbacks.own._target_=own_code.Events")
    events = re.findall(r"event: (sweep starts|sweep ends|seed \d ends)", outcome.out)
    assert events == ["sweep starts", "seed 0 ends", "seed 1 ends", "sweep ends"]


def test_max_batch_size_limits_what_the_launcher_is_given(lab, monkeypatch):
    sizes, launch = [], Dispatcher.launch

    def counting(self, runs):
        sizes.append(len(runs))
        launch(self, runs)

    monkeypatch.setattr(Dispatcher, "launch", counting)
    lab.run("-m seed=range(3) hydra.sweeper.max_batch_size=2")
    assert sizes == [2, 1]
    assert seeds(lab) == [0, 1, 2]


@pytest.fixture
def launches(lab, monkeypatch):
    """Plan a sweep on 32 cores; return the models and joblib's n_jobs of each launch."""

    def plan(line, *, gpu):
        seen = []

        def note(self, runs):
            n_jobs = self.launcher.config.hydra.launcher.get("n_jobs")
            seen.append((sorted(run.job.model_name for run in runs), n_jobs))

        monkeypatch.setattr("joblib.cpu_count", lambda: 32)
        monkeypatch.setattr(devices, "choose_device", lambda _: "cuda" if gpu else "cpu")
        monkeypatch.setattr(Dispatcher, "launch", note)
        assert lab.run(f"-m {line}").status == 0
        return seen

    return plan


@pytest.mark.parametrize(
    ("more", "gpu", "expected"),
    [
        ("", True, [(["dtree"], 32), (["gnsdt"], 4)]),
        ("", False, [(["dtree", "gnsdt"], 32)]),
        ("threads=3", False, [(["dtree", "gnsdt"], 10)]),
        ("threads=16", True, [(["dtree", "gnsdt"], 2)]),
        ("accelerator=cpu", True, [(["dtree", "gnsdt"], 32)]),
        ("hydra.launcher.n_jobs=12", True, [(["dtree", "gnsdt"], 12)]),
    ],
)
def test_workers_fill_the_cores_but_few_share_a_gpu(launches, more, gpu, expected):
    assert launches(f"hydra/launcher=joblib model=dtree,gnsdt {more}", gpu=gpu) == expected


@pytest.mark.parametrize(
    ("more", "sizes"),
    [("", [5]), ("threads=16", [2, 2, 1]), ("hydra.launcher.gpus_per_node=1", [4, 1])],
)
def test_local_submitit_gets_only_as_many_runs_as_fit(launches, more, sizes):
    seen = launches(f"hydra/launcher=submitit_local model=gnsdt seed=range(5) {more}", gpu=True)
    assert [len(models) for models, _ in seen] == sizes


def test_ramp_rules_are_cpu_jobs(launches):
    seen = launches("hydra/launcher=joblib model=ramp_rules,gnsdt", gpu=True)
    assert seen == [(["ramp_rules"], 32), (["gnsdt"], 4)]


def test_each_preset_gets_the_launcher_that_it_names(lab, launches):
    for name, n_jobs in [("one", 3), ("two", 5)]:
        lab.write(
            f"experiment/{name}.yaml",
            f"# @package _global_\ndefaults: [override /hydra/launcher: joblib]\n"
            f"hydra: {{launcher: {{n_jobs: {n_jobs}}}, sweeper: {{params: {{seed: {n_jobs}}}}}}}",
        )
    line = "experiment=one,two,table2 model=dtree"
    assert [(len(runs), n) for runs, n in launches(line, gpu=False)] == [(1, 3), (1, 5), (4, None)]


@pytest.mark.parametrize("sweeper", ["resuming", "basic", "optuna"])
def test_a_sweep_that_skips_every_job_fails_under_any_sweeper(lab, sweeper):
    if sweeper == "optuna":
        pytest.importorskip("optuna")
    outcome = lab.run(f"-m hydra/sweeper={sweeper} protocol=ablation")
    assert outcome.status == 1
    assert "skipped" in outcome.err.splitlines()[-1]
    assert "it has no regularizers" in outcome.out + outcome.err


def test_the_basic_sweeper_goes_on_after_a_skipped_job(lab):
    assert lab.run("-m hydra/sweeper=basic protocol=ablation,performance").status == 0
    assert len(lab.records()) == 1
