"""When a run goes online. The server is always a stand-in on the loopback."""

import json
import socket

import pytest

from nsdt.experiments.wandb import server as wandb_server
from nsdt.experiments.wandb.log import log_fit
from tests.experiments.wandb import fakes
from tests.experiments.wandb.fakes import AUTO, notices, offline_runs, save_record, save_rules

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
    monkeypatch.setattr(wandb_server, "PROBE_SECONDS", 1)
    project.fault = fault
    log_seeds(tmp_path)
    assert len(offline_runs(tmp_path)) == 2
    assert len(project.queries) == 1


def test_a_closed_port_means_offline(project, tmp_path, monkeypatch):
    monkeypatch.setattr(wandb_server, "PROBE_SECONDS", 1)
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
