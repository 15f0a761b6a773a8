"""How many runs go at once, on imitated machines with many cores."""

import pytest

from nsdt.experiments.sweep.launching import Dispatcher
from nsdt.models.training import devices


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
