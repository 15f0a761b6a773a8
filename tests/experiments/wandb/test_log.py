"""What the runs hold, read back from real offline runs."""

import socket
import subprocess
import sys

import pytest
import wandb

from nsdt.experiments.wandb.log import log_fit
from nsdt.experiments.wandb.upload import upload_results
from nsdt.experiments.wandb.views import fit_view
from nsdt.records.store import read_records, rules_path
from nsdt.rules.conditions import BinTable, LevelTable
from nsdt.rules.rule import Rule
from nsdt.rules.ruleset import RuleSet
from nsdt.tabular.columns import CategoricalColumn, NumericColumn
from tests.experiments.wandb import fakes
from tests.experiments.wandb.fakes import (
    AUTO,
    notices,
    offline_runs,
    save_record,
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
    assert {(metric.name, metric.step_metric) for metric in run.of_kind("metric")} == {
        ("train_loss", "epoch"),
        ("val_loss", "epoch"),
        ("penalty/ranking", "epoch"),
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


def test_a_refit_replaces_its_run(tmp_path):
    log_fit(save_record(tmp_path), tmp_path, OFFLINE)
    (before,) = offline_runs(tmp_path)
    log_fit(save_record(tmp_path, fit_seconds=9), tmp_path, OFFLINE)
    (after,) = offline_runs(tmp_path)
    assert after.info.run_id == before.info.run_id
    assert after.summary["fit_seconds"] == 9


def test_the_rules_are_a_table(tmp_path):
    age, job = NumericColumn("age", (30.0, 40.0), 18, 90), CategoricalColumn("job", ("a", "b", "c"))
    young = BinTable(age, "le", (1.0, 0.6, 0.0), missing=0.0, node=0)
    clerk = LevelTable(job, (1.0, 1.0, 0.0), other=0.0, missing=0.0, node=1)
    both = (Rule(2.0, (young, clerk), positive_rate=0.9), Rule(-1.0, (young,)))
    rules = RuleSet((age, job), "y", (0, 1), 0.0, both)
    record = save_record(tmp_path, model="gnsdt")
    rules.save(rules_path(tmp_path, record))
    log_fit(record, tmp_path, OFFLINE)

    (run,) = offline_runs(tmp_path)
    table = run.table("rules")
    columns = dict(zip(table["columns"], zip(*table["data"], strict=True), strict=True))
    assert columns["rule"] == (1, 1, 2)
    assert columns["weight"] == (2, 2, -1)
    assert columns["positive_rate"] == (0.9, 0.9, None)
    assert columns["condition"] == (young.reading, clerk.reading, young.reading)
    assert columns["decoded"] == ("40", "a, b", "40")


def test_damaged_rules_cost_only_their_table(tmp_path, caplog):
    record = save_record(tmp_path)
    rules_path(tmp_path, record).write_text("{")
    log_fit(record, tmp_path, OFFLINE)
    (run,) = offline_runs(tmp_path)
    assert run.summary["test/auc"] == 0.78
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
    def fail(*arguments):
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


def test_without_a_logger_wandb_is_not_imported(tmp_path):
    save_record(tmp_path)
    script = """
import sys
from nsdt.experiments.wandb.log import log_fit
from nsdt.records.store import read_records
log_fit(read_records(".")[0][0], ".", {})
assert "wandb" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
