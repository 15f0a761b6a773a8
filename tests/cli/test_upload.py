import os
import shutil
import subprocess
from pathlib import Path

import pytest

from nsdt.experiments.wandb import writer
from nsdt.records.store import record_path
from tests.experiments.wandb import fakes
from tests.experiments.wandb.fakes import AUTO, log_fit, offline_runs, save_record, save_table

project, logged_out = fakes.project, fakes.logged_out
pytestmark = pytest.mark.usefixtures("project")


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.suffix != ".log"}


def test_each_fit_is_sent_once_however_it_was_logged(nsdt, project, tmp_path):
    log_fit(save_record(tmp_path, seed=0), tmp_path, AUTO)
    log_fit(save_record(tmp_path, seed=1), tmp_path, AUTO | {"mode": "offline"})
    save_record(tmp_path, seed=2)
    save_table(tmp_path)

    assert "3 sent, 1 there already" in nsdt("upload", tmp_path).out
    assert "0 sent, 4 there already" in nsdt("upload", tmp_path).out
    assert len(project.runs) == project.n_finishes == 4
    assert project.summaries()[f"tables/{tmp_path.name}"]["tables/table2"]["nrows"] == 2
    assert offline_runs(tmp_path) == []  # nothing is left for `wandb sync` to send again


def test_a_refit_and_new_tables_get_new_runs_once(nsdt, project, tmp_path):
    save_record(tmp_path)
    save_table(tmp_path)
    nsdt("upload", tmp_path)
    shutil.rmtree(tmp_path / "wandb")
    save_record(tmp_path, fit_seconds=9)
    save_table(tmp_path, "model,credit\ndtree,0.9\n")

    assert "2 sent, 0 there already" in nsdt("upload", tmp_path).out
    assert "0 sent, 2 there already" in nsdt("upload", tmp_path).out
    summaries = project.summaries()  # of the latest run of each name
    assert len(project.runs) == project.n_finishes == 4
    assert summaries["credit/dtree/default/cpu seed=0"]["fit_seconds"] == 9
    assert summaries[f"tables/{tmp_path.name}"]["tables/table2"]["nrows"] == 1


def test_deleted_runs_are_sent_again_under_new_ids_once(nsdt, project, tmp_path, monkeypatch):
    for seed in range(4):  # three failures in a row would end the upload
        save_record(tmp_path, seed=seed)
    nsdt("upload", tmp_path)
    project.delete_runs()
    monkeypatch.setitem(writer.SETTINGS, "init_timeout", 4)  # W&B retries a 409 for this long

    assert "4 sent, 0 there already" in nsdt("upload", tmp_path, "--online").out
    shutil.rmtree(tmp_path / "wandb")
    assert "0 sent, 4 there already" in nsdt("upload", tmp_path).out
    assert len(project.runs) == 4
    assert not project.deleted & set(project.runs)


def test_another_copy_of_the_folder_sends_nothing_new(nsdt, tmp_path):
    save_record(tmp_path / "mine")
    shutil.copytree(tmp_path / "mine", tmp_path / "yours")
    nsdt("upload", tmp_path / "mine")
    assert "0 sent, 1 there already" in nsdt("upload", tmp_path / "yours").out


def test_logged_out_it_adds_only_the_missing_offline_runs(nsdt, logged_out, tmp_path):
    log_fit(save_record(tmp_path, seed=0), tmp_path, AUTO)
    save_record(tmp_path, seed=1)
    save_table(tmp_path)
    before = snapshot(offline_runs(tmp_path)[0].path.parent)

    outcome = nsdt("upload", tmp_path)
    assert outcome.status == 0
    assert "not logged in" in outcome.out
    assert len(offline_runs(tmp_path)) == 3
    assert snapshot(offline_runs(tmp_path)[0].path.parent) == before

    before = snapshot(tmp_path)
    nsdt("upload", tmp_path)
    assert snapshot(tmp_path) == before


def test_offline_runs_go_to_the_project_named_last(nsdt, project, tmp_path):
    save_record(tmp_path)
    nsdt("upload", tmp_path, "--offline")
    nsdt("upload", tmp_path, "--offline", "--project", "study", "--entity", "lab")
    (run,) = offline_runs(tmp_path)
    assert (run.info.entity, run.info.project) == ("lab", "study")
    assert project.queries == []


@pytest.mark.parametrize("dataset", ["file", "churn"])
def test_the_users_own_data_and_its_tables_need_the_online_flag(nsdt, project, tmp_path, dataset):
    save_record(tmp_path, dataset=dataset)
    save_table(tmp_path)
    assert f"nsdt upload {tmp_path} --online" in nsdt("upload", tmp_path).out
    assert project.queries == []
    assert "2 sent" in nsdt("upload", tmp_path, "--online").out


def test_a_committed_folder_is_left_as_it_was(nsdt, tmp_path):
    save_record(tmp_path / "published")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(["git", "add", "published"], cwd=tmp_path, check=True)
    before = snapshot(tmp_path)
    for _ in range(2):
        outcome = nsdt("upload", tmp_path / "published", "--offline")
    assert snapshot(tmp_path) == before
    (run,) = offline_runs(Path.home() / ".cache" / "nsdt")
    assert str(run.path.parents[1]) in outcome.out


def test_a_read_only_folder_is_left_as_it_was(nsdt, tmp_path, monkeypatch):
    save_record(tmp_path)
    access = os.access  # chmod would not bind a test that runs as root
    denied = (tmp_path, os.W_OK)
    monkeypatch.setattr(os, "access", lambda *request: request != denied and access(*request))
    before = snapshot(tmp_path)
    assert nsdt("upload", tmp_path, "--offline").status == 0
    assert snapshot(tmp_path) == before
    assert len(offline_runs(Path.home() / ".cache" / "nsdt")) == 1


def test_a_damaged_record_is_named_and_the_others_go(nsdt, tmp_path):
    save_record(tmp_path, seed=0)
    damaged = record_path(tmp_path, save_record(tmp_path, seed=1))
    damaged.write_text("{")
    outcome = nsdt("upload", tmp_path)
    assert damaged.name in outcome.err
    assert "1 sent" in outcome.out


@pytest.mark.parametrize("fault", ["bad_key", "refuse_listing", "refuse_runs"])
def test_a_failing_server_is_an_error_only_with_the_online_flag(nsdt, project, tmp_path, fault):
    save_record(tmp_path)
    project.fault = fault
    assert nsdt("upload", tmp_path, "--online").status == 1
    assert nsdt("upload", tmp_path).status == 0
    assert len(offline_runs(tmp_path)) == 1


def test_bad_input_is_one_line(nsdt, tmp_path):
    outcome = nsdt("upload", tmp_path / "missing")
    assert (outcome.status, outcome.err.count("\n")) == (1, 0)
    assert "no records in" in outcome.err
    save_record(tmp_path)
    assert "'a/b'" in nsdt("upload", tmp_path, "--project", "a/b").err
    save_table(tmp_path, "")
    assert "table2.csv is not a table" in nsdt("upload", tmp_path, "--offline").err
