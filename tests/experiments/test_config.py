"""Variants of a model, and datasets that are named after their files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nsdt.experiments.choose_tuned import choose_tuned
from nsdt.experiments.job import build_model
from nsdt.experiments.sweep.sweeper import Dispatcher
from nsdt.records.store import read_probabilities, record_path, write_record

PROTOCOLS = "protocol=performance,ablation,noise,explainability,simplify"
CODE = """
from nsdt import GNSDTClassifier

class Subclass(GNSDTClassifier):
    pass

def sparsity(operators):
    return operators.weights.abs().sum()

def recipe():
    return GNSDTClassifier(regularizers={sparsity: 0.05}, n_bins=7)
"""
VARIANTS = {
    "by_defaults": "defaults: [gnsdt, _self_]\nn_bins: 7\n",
    "of_a_variant": "defaults: [by_defaults, _self_]\n",
    "subclass": "_target_: own_variants.Subclass\nn_bins: 7\n",
    "recipe": "_target_: own_variants.recipe\n",
}


@pytest.fixture
def variants(lab, monkeypatch):
    Path("own_variants.py").write_text(CODE)
    monkeypatch.syspath_prepend(Path.cwd())
    for name, text in VARIANTS.items():
        lab.write(f"model/{name}.yaml", text)
    lab.write("tuned/line/gnsdt.yaml", "# @package model\nn_bins: 5\nlearning_rate: 0.02\n")


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gets_every_protocol_and_the_tuned_values_that_it_does_not_set(
    lab, variants, monkeypatch, name
):
    launched = []
    monkeypatch.setattr(Dispatcher, "launch", lambda self, runs: launched.extend(runs))
    outcome = lab.run(f"-m model={name} budget=smoke {PROTOCOLS}")
    assert "skipped" not in outcome.out
    assert {"default", "noise", "no_regularizers", "simplified_72"} <= {
        run.fit.variant for run in launched
    }
    for run in launched:
        model = build_model(run.settings, name)
        assert (run.job.model_name, run.overrides) == (name, {})
        assert (model.learning_rate, model.max_leaves, model.n_bins) == (0.02, 8, 7)
        assert model.class_weight == "balanced"  # as in gnsdt.yaml; the class's default is None
        assert (model.regularizer_weight == 0) == ("no_regularizers" in run.fit.variant)


def test_a_variant_has_the_leaderboards_cap_on_epochs_and_no_class_weights(lab, variants):
    lab.run("model=subclass budget=smoke protocol=leaderboard protocol.max_epochs=1")
    [record] = lab.records()
    assert (len(record.history), record.settings["class_weight"]) == (1, None)


def test_a_function_keeps_its_regularizer_when_another_is_left_out(lab, variants):
    line = "model=recipe budget=smoke protocol=ablation protocol.leave_out_on=[line]"
    assert lab.run(f"{line} only=without_ranking").status == 0
    [record] = lab.records()
    assert (record.model, record.settings["regularizers"]) == ("recipe", {"ranking": 0})
    assert "penalty/sparsity" in record.history[-1]


def test_the_command_line_and_a_variants_own_tuned_values_beat_the_inherited_ones(lab, variants):
    line = "model=by_defaults budget=smoke"
    lab.run(f"{line} model.learning_rate=0.01")  # the untuned value
    [record] = lab.records()
    assert record.settings["learning_rate"] == record.overrides["model.learning_rate"] == 0.01

    lab.run(f"{line} protocol=tune search.n_trials=1 results_dir=search")
    [trial] = lab.records("search")
    assert (trial.trial.values["learning_rate"], trial.trial.values["n_bins"]) == (0.01, 7)

    lab.write("tuned/line/by_defaults.yaml", "# @package model\nn_bins: 9\n")
    lab.run(f"{line} results_dir=own")
    assert lab.records("own")[0].settings["n_bins"] == 9


def write_table(name, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=300), "b": rng.choice(list("uvw"), 300)})
    table["amount"] = 10 * table["a"] + rng.normal(size=300)
    table["kind"] = np.array(["low", "mid", "high"])[np.digitize(table["a"], [-0.5, 0.5])]
    table["y"] = (table["a"] + rng.normal(size=300) > 0).astype(int)
    table.assign(w=rng.uniform(0.1, 3, 300)).to_csv(name, index=False)
    return pd.read_csv(name)


def test_each_file_has_its_own_name_and_tuned_values(lab):
    line = "dataset=file dataset.target=y dataset.drop=[kind] model=dtree"
    for seed, name in enumerate(["a.csv", "b.csv", "credit.csv"]):
        write_table(name, seed)
    lab.run(f"{line} dataset.path=a.csv protocol=tune only=trial_1 results_dir=search")
    choose_tuned(Path("search"), Path("conf/tuned"), budget="cpu", metric=None)
    assert lab.run(f"-m {line} dataset.path=a.csv,b.csv,credit.csv").status == 0
    settings = {record.dataset: record.settings for record in lab.records()}
    assert settings["a"] == lab.records("search")[0].settings != settings["b"]
    assert settings["b"] == settings["credit.csv"]
    assert [list(record.overrides) for record in lab.records()] == [["dataset.drop"]] * 3

    Path("other").mkdir()
    write_table("other/a.csv", seed=9)
    outcome = lab.run(f"{line} dataset.path=other/a.csv")
    assert outcome.status == 1
    assert "tuned/a/dtree.yaml was tuned on other data" in outcome.err
    tuned = Path("conf/tuned/a/dtree.yaml")
    tuned.write_text(re.sub(r"# @data .*\n", "", tuned.read_text()))
    assert lab.run(f"{line} dataset.path=other/a.csv results_dir=anyway").status == 0
    assert lab.records("anyway")[0].settings == settings["a"]


def test_a_run_that_was_recorded_under_the_name_file_stays_finished(lab):
    write_table("a.csv")
    line = "dataset=file dataset.path=a.csv dataset.target=y model=dtree"
    lab.run(line)
    [record] = lab.records()
    record_path("out", record).unlink()
    write_record("out", record.model_copy(update={"dataset": "file", "key": "0" * 16}))
    assert "already finished" in lab.run(line).out


@pytest.mark.parametrize(
    ("target", "task", "model", "n_fits"),
    [("kind", "multiclass", "gnsdt", 7), ("amount", "regression", "nsdt", 4)],
)
def test_a_file_passes_every_protocol_whatever_its_target(lab, target, task, model, n_fits):
    write_table("a.csv")
    line = f"dataset=file dataset.path=a.csv dataset.target={target} model={model} budget=smoke"
    outcome = lab.run(f"-m {line} {PROTOCOLS}")
    assert outcome.status == 0, outcome.err
    assert len(lab.records()) == n_fits
    assert {(record.dataset, record.data.task) for record in lab.records()} == {("a", task)}


def test_a_files_weights_count_in_the_scores(lab):
    table = write_table("a.csv")
    lab.run("dataset=file dataset.path=a.csv dataset.target=y dataset.sample_weight=w model=dtree")
    [record] = lab.records()
    test = read_probabilities("out", record)
    is_right = test.y_proba.argmax(axis=1) == test.y_true
    expected = np.average(is_right, weights=table["w"].iloc[test.rows])
    assert record.metrics.test.accuracy == pytest.approx(expected)
