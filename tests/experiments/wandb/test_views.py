"""What the runs hold, read back from real offline runs."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import wandb

from nsdt.errors import InputError
from nsdt.experiments.wandb.views import fit_view
from nsdt.experiments.wandb.writer import upload_results
from nsdt.records.store import read_records, rules_path
from tests.experiments.wandb import fakes
from tests.experiments.wandb.fakes import (
    AUTO,
    log_fit,
    notices,
    offline_runs,
    save_record,
    save_rules,
    save_table,
)

project = fakes.project
pytestmark = pytest.mark.usefixtures("project")

OFFLINE = AUTO | {"mode": "offline"}


def test_a_run_holds_the_config_the_curves_and_the_scores(tmp_path):
    history = [
        {"epoch": epoch, "train_loss": 1 / (epoch + 1), "val_loss": 0.5, "penalty/ranking": 0.1}
        for epoch in range(400)
    ]
    record = save_record(tmp_path, model="gnsdt", history=history, overrides={"model.n_bins": 4})
    log_fit(record, tmp_path, OFFLINE | {"project": "study", "entity": "lab"})

    (run,) = offline_runs(tmp_path / "wandb")
    assert (run.info.entity, run.info.project, run.info.job_type) == ("lab", "study", "fit")
    assert run.info.display_name == "credit/gnsdt/default/cpu model.n_bins=4 seed=0"
    assert list(run.info.tags) == ["credit", "gnsdt", "default", "cpu", "custom"]
    assert run.config["settings"] == record.settings
    assert (run.config["dataset"], run.config["seed"]) == ("credit", 0)
    assert [{name: row[name] for name in history[0]} for row in run.history[:-1]] == history
    assert {(metric.glob_name, metric.step_metric) for metric in run.of_kind("metric")} == {
        ("train_*", "epoch"),
        ("val_*", "epoch"),
        ("penalty/*", "epoch"),
    }
    scores = {"val/balanced_accuracy": 0.75, "val/auc": 0.8, "fit_seconds": 1.5}
    scores |= {"test/balanced_accuracy": 0.7, "test/auc": 0.78}
    assert scores.items() <= run.summary.items()
    assert [ending.exit_code for ending in run.of_kind("exit")] == [0]


def test_two_fits_in_one_process_are_two_runs(tmp_path):
    for seed in (0, 1):
        log_fit(save_record(tmp_path, seed=seed, fit_seconds=10 + seed), tmp_path, OFFLINE)
    first, second = offline_runs(tmp_path)
    assert first.info.run_id != second.info.run_id
    assert first.info.run_group == second.info.run_group
    assert [run.summary["fit_seconds"] for run in (first, second)] == [10, 11]


def test_only_seeds_share_a_group(tmp_path):
    base = save_record(tmp_path)
    changes = [
        {},
        {"dataset": "census"},
        {"model": "knn"},
        {"variant": "tune"},
        {"budget": "smoke"},
        {"settings": {"max_leaves": 9}},
        {"overrides": {"a" * 200: 1}},
        {"overrides": {"a" * 200: 2}},
        {"noise": {"seed": 0, "feature_share": 0.5, "cell_share": 0.1, "features": []}},
        {"noise": {"seed": 0, "feature_share": 0.5, "cell_share": 0.2, "features": []}},
        {"data": base.data.model_copy(update={"fingerprint": "other"})},
        {"data": base.data.model_copy(update={"split_seed": 1})},
    ]
    groups = {fit_view(save_record(tmp_path, **change), tmp_path).group for change in changes}
    assert len(groups) == len(changes)
    assert max(map(len, groups)) <= 128


def test_samples_and_generated_data_are_tagged(tmp_path):
    data = save_record(tmp_path).data.model_copy(update={"partial": True, "generated": True})
    assert {"sample", "generated"} <= set(fit_view(save_record(tmp_path, data=data), tmp_path).tags)


def test_a_tuning_trial_has_no_test_scores(tmp_path):
    record = save_record(tmp_path, metrics={"val": {"balanced_accuracy": 0.5, "auc": 0.6}})
    log_fit(record, tmp_path, OFFLINE)
    (run,) = offline_runs(tmp_path)
    assert {name for name in run.summary if "/" in name} == {"val/balanced_accuracy", "val/auc"}


def test_a_refit_replaces_its_offline_run_under_a_new_id(tmp_path):
    log_fit(save_record(tmp_path), tmp_path, OFFLINE)
    (before,) = offline_runs(tmp_path)
    log_fit(save_record(tmp_path, fit_seconds=9), tmp_path, OFFLINE)
    (after,) = offline_runs(tmp_path)
    assert after.info.run_id != before.info.run_id
    assert after.summary["fit_seconds"] == 9


def test_the_rules_are_a_table(tmp_path):
    record = save_record(tmp_path, model="gnsdt")
    young, clerk = save_rules(tmp_path, record).rules[0].conditions
    log_fit(record, tmp_path, OFFLINE)

    (run,) = offline_runs(tmp_path)
    table = run.table("rules")
    columns = dict(zip(table["columns"], zip(*table["data"], strict=True), strict=True))
    assert columns["rule"] == (1, 1, 2)
    assert columns["weight"] == (2, 2, -1)
    assert columns["positive_rate"] == (0.9, 0.9, None)
    assert columns["condition"] == (young.reading, clerk.reading, young.reading)
    assert columns["decoded"] == ("40", "a, b", "40")


def test_a_trained_model_logs_its_validation_curves_best_epoch_and_file(lab):
    line = "dataset=planted model=gnsdt budget=smoke fold=2 logger=wandb logger.mode=offline"
    assert lab.run(line).status == 0
    [record], [run] = lab.records(), offline_runs(Path("out"))
    for curve in ("val_auc", "val_balanced_accuracy"):
        in_float32 = [float(np.float32(row[curve])) for row in record.history]  # as Lightning logs
        assert [row[curve] for row in run.history[:-1]] == in_float32
    assert run.summary["best_epoch"] == record.best_epoch
    assert run.info.display_name == "planted/gnsdt/default/smoke seed=0 fold=2"
    assert run.config["fold"] == 2
    [artifact] = [artifact for artifact in run.of_kind("artifact") if artifact.type == "model"]
    [file] = artifact.manifest.contents
    assert file.path == "model.json"
    assert Path(file.local_path).is_relative_to(Path("out").resolve())
    assert Path(file.local_path).read_bytes() == rules_path("out", record).read_bytes()


def test_a_forced_fit_gets_a_new_id_even_without_the_earlier_files(lab):
    line = "dataset=planted model=dtree logger=wandb logger.mode=offline"
    lab.run(line)
    [first] = offline_runs(Path("out"))
    shutil.rmtree("out/wandb")
    lab.run(f"{line} force=true")
    [second] = offline_runs(Path("out"))
    assert second.info.run_id.startswith(f"{first.info.run_id}-")


def test_folds_and_noise_patterns_have_their_own_names_and_share_a_group(tmp_path):
    def view(fold, pattern, **changes):
        noise = {"seed": pattern, "feature_share": 0.5, "cell_share": 0.1, "features": []}
        record = save_record(tmp_path, seed=fold or 0, fold=fold, noise=noise, **changes)
        return fit_view(record, tmp_path)

    views = [view(0, 0), view(1, 1), view(1, 6)]
    assert [view.name.partition(" ")[2] for view in views] == [
        "seed=0 fold=0",
        "seed=1 fold=1",
        "seed=1 fold=1 noise_seed=6",
    ]
    assert [view.config["noise"]["seed"] for view in views] == [0, 1, 6]
    [group] = {view.group for view in views}
    assert view(None, 0).group != group
    long = view(1, 2**32 - 1, overrides={"a" * 200: 1})
    assert long.name.endswith("noise_seed=4294967295")
    assert max(len(long.name), len(long.group)) <= 128


@pytest.mark.parametrize("release", ["ea1474b", "e069679"])
def test_released_records_keep_the_id_revision_name_and_group_that_the_release_gave(release):
    released = json.loads(Path(__file__).with_name("released_runs.json").read_bytes())[release]
    folder = Path(__file__).parents[2] / "golden" / release / "records"
    views = {record.key: fit_view(record, folder) for record in read_records(folder)[0]}
    assert {key: [v.id, v.revision, v.name, v.group] for key, v in views.items()} == released


@pytest.mark.parametrize("setting", [None, "true"])
def test_error_reporting_is_off_while_logging_unless_the_user_set_it(
    tmp_path, monkeypatch, setting
):
    def note_and_stop(*arguments, **keywords):
        seen.append(os.environ["WANDB_ERROR_REPORTING"])
        raise InputError("stopped before W&B starts")

    seen = []
    monkeypatch.delenv("WANDB_ERROR_REPORTING")
    if setting:
        monkeypatch.setenv("WANDB_ERROR_REPORTING", setting)
    monkeypatch.setattr(wandb, "setup", note_and_stop)
    log_fit(save_record(tmp_path), tmp_path, OFFLINE)
    with pytest.raises(InputError, match="stopped"):
        upload_results(tmp_path, OFFLINE)
    assert seen == [setting or "false"] * 2
    assert os.environ.get("WANDB_ERROR_REPORTING") == setting


def test_damaged_rules_cost_only_their_table(tmp_path, caplog):
    record = save_record(tmp_path)
    rules_path(tmp_path, record).write_text("{")
    log_fit(record, tmp_path, OFFLINE)
    (run,) = offline_runs(tmp_path)
    assert run.summary["test/auc"] == 0.78
    assert run.of_kind("artifact") == []
    assert "without its rules" in notices(caplog)[0]


def test_the_tables_are_one_summary_run_whose_files_lie_in_the_folder(tmp_path):
    save_record(tmp_path)
    upload_results(tmp_path, OFFLINE)
    assert len(offline_runs(tmp_path)) == 1
    save_table(tmp_path)
    upload_results(tmp_path, OFFLINE)
    (run,) = (run for run in offline_runs(tmp_path) if "test/auc" not in run.summary)
    assert run.table("tables/table2") == {
        "columns": ["model", "credit"],
        "data": [["dtree", 0.7], ["knn", None]],
    }
    (artifact,) = run.of_kind("artifact")
    (staged,) = artifact.manifest.contents
    assert staged.local_path.startswith(str(tmp_path))


def test_a_run_says_nothing_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "my-laptop")
    log_fit(save_record(tmp_path), tmp_path, OFFLINE)
    (run,) = offline_runs(tmp_path)
    content = run.path.read_bytes()
    assert not any(text.encode() in content for text in ("my-laptop", str(tmp_path), sys.prefix))
    assert list((run.path.parent / "files").iterdir()) == []


@pytest.mark.parametrize(
    ("change", "cause"), [({"mode": "sometimes"}, "'sometimes'"), ({"project": "a/b"}, "'a/b'")]
)
def test_a_bad_config_is_a_warning(tmp_path, caplog, change, cause):
    log_fit(save_record(tmp_path), tmp_path, OFFLINE | change)
    (message,) = notices(caplog)
    assert cause in message


def test_a_failure_spares_the_record_and_the_next_run(tmp_path, monkeypatch, caplog):
    def fail(*arguments, **options):
        raise OSError("No space left on device")

    record = save_record(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(wandb.Run, "log", fail)
        log_fit(record, tmp_path, OFFLINE)
    assert "No space left on device" in notices(caplog)[0]
    assert read_records(tmp_path) == ([record], [])

    log_fit(record, tmp_path, OFFLINE)
    (run,) = offline_runs(tmp_path)
    assert run.summary["test/auc"] == 0.78


def test_wandb_is_imported_only_for_a_logger_and_changes_no_variable(tmp_path):
    save_record(tmp_path)
    script = """
import os, sys
from pathlib import Path
del os.environ["WANDB_ERROR_REPORTING"]
before = dict(os.environ)
from nsdt.experiments.wandb.tracking import Tracker
from nsdt.records.store import read_records
Tracker(Path(), {}, Path(), is_refit=False).finish(read_records(".")[0][0])
assert "wandb" not in sys.modules
import nsdt.experiments.wandb.writer
assert os.environ == before
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
