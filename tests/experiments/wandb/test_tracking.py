"""When a run goes online. The server is always a stand-in on the loopback."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest
import wandb

from nsdt.experiments import plan
from nsdt.experiments.wandb import tracking, writer
from tests.experiments.wandb import fakes
from tests.experiments.wandb.fakes import (
    AUTO,
    log_fit,
    notices,
    offline_runs,
    save_record,
    save_rules,
)

project, logged_out = fakes.project, fakes.logged_out


def log_seeds(results_dir, n_seeds=2, logger=AUTO, **changes):
    for seed in range(n_seeds):
        log_fit(save_record(results_dir, seed=seed, **changes), results_dir, logger)


def test_a_key_and_a_server_send_each_fit(project, tmp_path, caplog):
    log_seeds(tmp_path)
    assert {name: run["test/auc"] for name, run in project.summaries().items()} == {
        "credit/dtree/default/cpu seed=0": 0.78,
        "credit/dtree/default/cpu seed=1": 0.78,
    }
    assert offline_runs(tmp_path) == []
    assert notices(caplog) == []


@pytest.mark.parametrize("mode", ["auto", "online"])
def test_without_a_key_it_stays_offline_and_says_once_how_to_sync(
    logged_out, tmp_path, caplog, mode
):
    log_seeds(tmp_path, logger=AUTO | {"mode": mode})
    assert len(offline_runs(tmp_path)) == 2
    assert logged_out.queries == []
    (message,) = notices(caplog)
    assert "not logged in" in message
    assert f"`nsdt upload {tmp_path}`" in message


@pytest.mark.parametrize("fault", ["stall", "bad_key"])
def test_a_server_that_does_not_let_us_in_is_asked_once(project, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(writer, "PROBE_SECONDS", 1)
    project.fault = fault
    log_seeds(tmp_path)
    assert len(offline_runs(tmp_path)) == 2
    assert len(project.queries) == 1


def test_a_closed_port_means_offline(project, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PROBE_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        log_seeds(tmp_path)
    assert len(offline_runs(tmp_path)) == 2


def test_refused_runs_are_kept_offline_and_the_server_is_given_up(project, tmp_path):
    project.fault = "refuse_runs"
    log_seeds(tmp_path, n_seeds=5)
    assert len(offline_runs(tmp_path)) == 5
    assert sum("upsertBucket" in query for query in project.queries) == 3


def test_the_users_own_file_is_sent_only_on_request(project, tmp_path, caplog):
    log_seeds(tmp_path, n_seeds=1, dataset="file")
    assert len(offline_runs(tmp_path)) == 1
    assert project.queries == []
    assert "--online" in caplog.text

    log_seeds(tmp_path, n_seeds=1, dataset="file", logger=AUTO | {"mode": "online"})
    assert list(project.summaries()) == ["file/dtree/default/cpu seed=0"]
    assert offline_runs(tmp_path) == []


@pytest.mark.parametrize(("dataset", "is_sent"), [("credit", True), ("file", False)])
def test_the_model_file_goes_where_its_run_goes(project, tmp_path, dataset, is_sent):
    record = save_record(tmp_path, dataset=dataset)
    save_rules(tmp_path, record)
    log_fit(record, tmp_path, AUTO)
    sent = [kind for kind, _ in project.artifacts]
    kept = [artifact.type for run in offline_runs(tmp_path) for artifact in run.of_kind("artifact")]
    assert ("model" in sent, "model" in kept) == (is_sent, not is_sent)
    assert bool(project.queries) == is_sent


def test_the_same_fit_in_a_new_folder_leaves_the_first_run_as_it_was(project, tmp_path, caplog):
    log_seeds(tmp_path / "first", n_seeds=1, fit_seconds=1)
    log_seeds(tmp_path / "second", n_seeds=1, fit_seconds=2)
    runs = project.runs.values()
    assert [json.loads(run["summaryMetrics"])["fit_seconds"] for run in runs] == [1, 2]
    assert notices(caplog) == []


@pytest.mark.parametrize(
    ("mode", "wandb_mode", "n_offline"),
    [("offline", "online", 2), ("online", "offline", 2), ("auto", "disabled", 0)],
)
def test_either_mode_keeps_runs_at_home(
    project, tmp_path, monkeypatch, mode, wandb_mode, n_offline
):
    monkeypatch.setenv("WANDB_MODE", wandb_mode)
    log_seeds(tmp_path, logger=AUTO | {"mode": mode})
    assert len(offline_runs(tmp_path)) == n_offline
    assert project.queries == []


NETWORK = "dataset=planted model=gnsdt budget=smoke model.max_epochs=4 logger=wandb"
HOLD_IN_EPOCH_2 = """
import time
from nsdt.experiments.wandb import tracking, writer
writer.SETTINGS["x_file_stream_transmit_interval"] = 0.1
log_epoch = tracking.Tracker._log_epoch
def hold(self, metrics):
    log_epoch(self, metrics)
    if metrics["epoch"] == 2:
        time.sleep(600)
tracking.Tracker._log_epoch = hold
"""


def sent_epochs(project):
    rows = [json.loads(row) for rows in list(project.histories.values()) for row in rows]
    return [row["epoch"] for row in rows if "train_loss" in row]


def test_curves_arrive_during_the_fit_and_a_killed_fit_goes_on_in_its_run(lab, nsdt, project):
    job = lab.start(NETWORK, before=HOLD_IN_EPOCH_2)
    lab.wait_for(lambda: sent_epochs(project) == [0, 1, 2], job)
    os.killpg(job.pid, signal.SIGKILL)
    job.wait()
    assert lab.records() == []

    assert lab.run(NETWORK).status == 0
    [record], [summary] = lab.records(), project.summaries().values()
    assert record.resumed
    assert sent_epochs(project) == [0, 1, 2, 3]
    assert summary["test/auc"] == record.metrics.test.auc
    assert "0 sent, 1 there already" in nsdt("upload", "out").out
    assert len(project.runs) == 1


def test_an_offline_run_of_a_resumed_fit_has_every_epoch_once(lab, project, monkeypatch):
    log_epoch = tracking.Tracker._log_epoch

    def stop(self, metrics):
        log_epoch(self, metrics)
        if metrics["epoch"] == 2:
            raise RuntimeError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(tracking.Tracker, "_log_epoch", stop)
        assert lab.run(f"{NETWORK} logger.mode=offline").status == 1
    [first] = offline_runs(Path("out"))
    assert lab.run(f"{NETWORK} logger.mode=offline").status == 0
    [second] = offline_runs(Path("out"))
    assert second.info.run_id == first.info.run_id
    assert [row["epoch"] for row in second.history[:-1]] == [0, 1, 2, 3]


def test_code_that_was_edited_after_a_stop_gets_its_own_curves(lab, project, monkeypatch):
    log_epoch = tracking.Tracker._log_epoch

    def stop(self, metrics):
        log_epoch(self, metrics | {"train_loss": -1.0})
        raise RuntimeError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(tracking.Tracker, "_log_epoch", stop)
        patch.setattr(plan, "source_hash", lambda *targets: "before the edit")
        assert lab.run(f"{NETWORK} logger.mode=offline").status == 1
    assert lab.run(f"{NETWORK} logger.mode=offline").status == 0
    [run], [record] = offline_runs(Path("out")), lab.records()
    losses = [epoch["train_loss"] for epoch in record.history]
    assert [row["train_loss"] for row in run.history[:-1]] == pytest.approx(losses)


def test_a_failure_during_the_fit_costs_no_fit_and_upload_completes_the_same_run(
    lab, nsdt, project, monkeypatch
):
    log = wandb.Run.log

    def fail_from_epoch_1(self, row, **options):
        if row.get("epoch") != 0:
            raise OSError("the service is gone")
        log(self, row, **options)

    with monkeypatch.context() as patch:
        patch.setattr(wandb.Run, "log", fail_from_epoch_1)
        assert lab.run(NETWORK).status == 0
    assert len(lab.records()[0].history) == 4
    assert "1 sent" in nsdt("upload", "out").out
    assert len(project.runs) == 1
    assert sent_epochs(project) == [0, 1, 2, 3]


def test_the_curves_of_a_fit_on_ones_own_data_stay_offline(lab, project):
    assert lab.run("dataset=line model=gnsdt budget=smoke logger=wandb").status == 0
    assert (len(offline_runs(Path("out"))), project.queries) == (1, [])
