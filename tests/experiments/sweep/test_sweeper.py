import os
import signal
import subprocess
from pathlib import Path

import pytest
from hydra._internal.config_loader_impl import ConfigLoaderImpl

from nsdt.records.environment import source_hash

ROOT = Path(__file__).parents[3]


def test_a_repeated_sweep_fits_nothing_and_imports_no_model(lab):
    first = lab.run("-m seed=0,1 model=cut,dtree")
    assert first.out.startswith("4 runs: 0 done, 4 left, about ")
    assert "[4 done, 0 left]" in first.out
    assert [record.model for record in sorted(lab.records(), key=lambda r: r.finished_at)] == [
        *["dtree"] * 2,  # the cheap ones first
        *["cut"] * 2,
    ]
    heavy = "{'torch', 'sklearn', 'pytorch_lightning', 'wandb'}"
    report = f"import atexit, sys; atexit.register(lambda: print({heavy} & set(sys.modules)))"
    again = lab.start("-m seed=0,1 model=dtree logger=wandb", before=report)
    assert again.wait() == 0
    assert again.output().endswith("2 runs: 2 done, 0 left\nset()\n")


def test_one_bad_job_leaves_its_traceback_and_the_others_finish(lab):
    outcome = lab.run("-m model.fate=live,raise,thrive")
    assert outcome.status == 1
    assert sorted(record.settings["fate"] for record in lab.records()) == ["live", "thrive"]
    [log] = Path("out").rglob("*.log")
    assert str(log) in outcome.err
    assert 'raise RuntimeError("this fit was told to fail")' in log.read_text()


def test_a_dataset_that_cannot_be_had_is_named_first_and_the_others_run(lab):
    lab.write("dataset/bad.yaml", "_target_: nsdt.datasets.planted.load\nn_rows: 0\n")
    outcome = lab.run("-m dataset=bad,line seed=0,1")
    assert outcome.status == 1
    assert outcome.err.startswith("error: leaving out bad:")
    assert [record.dataset for record in lab.records()] == ["line", "line"]


def test_presets_combine_and_a_fit_that_two_need_happens_once(lab):
    outcome = lab.run("-m experiment=table2,table3,table4 seed=0 force=true")
    assert outcome.status == 0
    assert "skipped model=cut protocol=ablation" in outcome.out
    assert [record.variant for record in lab.records()] == ["default", "noise"]
    assert len(lab.fits()) == 2


def test_a_preset_is_a_sweep(lab):
    lab.run("experiment=table2")
    assert [(r.seed, r.overrides) for r in lab.records()] == [(seed, {}) for seed in range(5)]


def test_a_killed_joblib_worker_stops_no_other_run(lab):
    sweep = lab.start("-m hydra/launcher=joblib hydra.launcher.n_jobs=2 model.fate=die,live")
    assert sweep.wait() == 1
    assert "model.fate=die: its process died" in sweep.output()
    assert [record.settings["fate"] for record in lab.records()] == ["live"]


def test_submitit_jobs_keep_to_their_threads_and_report_failure(lab, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    outcome = lab.run("-m hydra/launcher=submitit_local model.fate=raise,live")
    assert outcome.status == 1
    assert "RuntimeError: this fit was told to fail" in outcome.err
    assert [record.settings["fate"] for record in lab.records()] == ["live"]
    assert {threads for _, _, threads, _ in lab.fits()} == {"1"}


def test_a_second_sweep_waits_for_the_lock_and_kill_9_frees_it(lab):
    Path("hold").touch()
    first = lab.start("-m model.fate=wait,live")
    lab.wait_for(lab.fits, first)
    second = lab.start("-m model.fate=wait,live")
    lab.wait_for(lambda: "waiting: another process" in second.output(), second)
    # The run in progress went last, as one that killed its process would.
    assert [fate for fate, *_ in lab.fits()] == ["wait", "live"]
    first.kill()
    first.wait()
    Path("hold").unlink()
    assert second.wait() == 0
    assert len(lab.records()) == 2


def test_two_sweeps_share_a_folder(lab):
    Path("hold").touch()
    sweeps = [lab.start("-m model.fate=wait seed=0") for _ in range(2)]
    lab.wait_for(lambda: any("waiting:" in sweep.output() for sweep in sweeps), sweeps[0])
    Path("hold").unlink()
    assert [sweep.wait() for sweep in sweeps] == [0, 0]
    assert len(lab.fits()) == len(lab.records()) == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_sweep_and_its_workers(lab, stop):
    Path("hold").touch()
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    sweep = lab.start("-m hydra/launcher=joblib hydra.launcher.n_jobs=2 model.fate=wait", restore)
    lab.wait_for(lab.fits, sweep)
    sweep.send_signal(stop)
    assert sweep.wait() == 128 + stop
    with pytest.raises(ProcessLookupError):
        os.kill(int(lab.fits()[0][-1]), 0)
    assert lab.records() == []


def test_a_network_stopped_on_slurm_resumes_to_the_result_of_an_unbroken_run(lab, monkeypatch):
    for name, value in {"JOB_ID": 7, "NTASKS": 4, "PROCID": 2, "JOB_NAME": "nsdt"}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    line = "-m dataset=planted model=gnsdt budget=smoke model.max_epochs=12 model.patience=12"
    sweep = lab.start(line)
    lab.wait_for(lambda: list(Path("out").rglob("*.ckpt")), sweep)
    sweep.terminate()
    assert sweep.wait() == 128 + signal.SIGTERM
    assert lab.records() == []
    source_hash.cache_clear()
    lab.run(line)
    lab.run(f"{line} results_dir=unbroken")
    [resumed], [unbroken] = lab.records(), lab.records("unbroken")
    assert (resumed.resumed, unbroken.resumed) == (True, False)
    assert (resumed.metrics, resumed.history) == (unbroken.metrics, unbroken.history)
    assert not list(Path("out").rglob("*.ckpt"))


def test_the_slurm_preset_submits_only_unfinished_runs(lab, monkeypatch):
    """A stand-in for sbatch keeps the script and refuses it."""
    Path("bin").mkdir()
    for name in ("sbatch", "srun"):
        Path("bin", name).write_text('#!/bin/sh\ncp "$1" submitted.sh\nexit 1\n')
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=os.pathsep)
    lab.run("seed=0")
    outcome = lab.run("-m hydra/launcher=slurm threads=3 seed=0,1,2")
    assert outcome.status == 1
    assert "SLURM refused the jobs" in outcome.err
    options = Path("submitted.sh").read_text().split()
    wanted = ["--array=0-1%2", "--gpus-per-node=1", "--cpus-per-task=3", "--time=240", "--requeue"]
    assert set(wanted) <= set(options)


def test_make_steers_the_sweep_and_renders_even_after_a_failure(tmp_path):
    (tmp_path / "bin").mkdir()
    for name, status in [("nsdt-experiment", 1), ("nsdt", 0)]:
        program = tmp_path / "bin" / name
        program.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexit {status}\n')
        program.chmod(0o755)
    choices = ["DATASETS=credit, census", "SEEDS=0 1", "JOBS=3", "BUDGET=smoke", "LOGGER=none"]
    make = ["make", "-C", ROOT, "-o", "setup", "reproduce-tables", f"VENV={tmp_path}", *choices]
    assert subprocess.run(make, capture_output=True).returncode != 0
    sweep, tables = (line.split() for line in (tmp_path / "calls").read_text().splitlines())
    wanted = ["dataset=credit,census", "seed=0,1", "hydra.launcher.n_jobs=3", "budget=smoke"]
    assert set(wanted) <= set(sweep)
    presets = sorted(path.stem for path in ROOT.glob("configs/experiment/table*.yaml"))
    assert f"experiment={','.join(presets)}" in sweep
    assert tables[:2] == ["tables", "results/smoke"]


def test_a_sweep_composes_each_combination_once(lab, monkeypatch):
    composed, load = [], ConfigLoaderImpl.load_configuration

    def counting(self, config_name, overrides, *args, **kwargs):
        composed.extend(item for item in overrides if item.startswith("protocol="))
        return load(self, config_name, overrides, *args, **kwargs)

    line = "-m experiment=table1,table2,table4,table5 seed=0,1"
    lab.run(line)
    monkeypatch.setattr(ConfigLoaderImpl, "load_configuration", counting)
    assert lab.run(line).out == "4 runs: 4 done, 0 left\n"
    assert composed == ["protocol=performance", "protocol=noise"]


@pytest.mark.parametrize(
    ("text", "overrides"),
    [("model: {cut: 0.5}", {"model.cut": 0.5}), ("defaults: [other]", {"split_seed": 1})],
)
def test_a_preset_that_sets_more_than_a_grid_is_obeyed(lab, text, overrides):
    lab.write("experiment/other.yaml", "# @package _global_\nsplit_seed: 1\n")
    lab.write("experiment/own.yaml", f"# @package _global_\n{text}\nhydra: {{mode: MULTIRUN}}\n")
    assert lab.run("experiment=own").status == 0
    assert [record.overrides for record in lab.records()] == [overrides]
