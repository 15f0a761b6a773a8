"""The leaderboard from its preset to its report, at the smoke budget."""

import importlib.util
import os
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf

from nsdt.datasets import openml
from nsdt.datasets.catalog import OPENML_TABLES
from nsdt.experiments.fitting import model_size
from nsdt.experiments.wandb.views import fit_view, tables_view
from nsdt.reports.report import write_report
from tests.experiments.conftest import planned

CONFIGS = files("nsdt.configs")
GRID = OmegaConf.load(CONFIGS / "experiment/leaderboard.yaml").hydra.sweeper.params
SUITE = [name.strip() for name in GRID.dataset.split(",")]
PEERS = {
    "lightgbm": "lightgbm",
    "ebm_defaults": "interpret",
    "catboost": "catboost",
    "aplr": "aplr",
}
MODELS = [name.strip() for name in GRID.model.split(",")]
MODELS = [name for name in MODELS if importlib.util.find_spec(PEERS.get(name, "nsdt"))]
SWEEP = "-m experiment=leaderboard budget=smoke data_dir=data"


@pytest.fixture
def copies(lab):
    """Generated tables, in the place of the copies of three tables of the suite."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=500), "town": rng.choice(list("abc"), 500)})
    amount = X["size"] + (X["town"] == "a") + rng.normal(scale=0.1, size=500)
    targets = {"heloc": amount > 0, "splice": np.digitize(amount, [0, 1]), "airfoil": amount}
    Path("data/benchmark").mkdir(parents=True)
    for name, y in targets.items():
        X.assign(y=y).to_parquet(f"data/benchmark/{name}.parquet")


def test_every_model_is_ranked_on_each_task(lab, copies):
    line = f"{SWEEP} dataset=heloc,splice,airfoil model={','.join(MODELS)} seed=1"
    outcome = lab.run(line)
    assert outcome.status == 0, outcome.err
    records = lab.records()
    assert len(records) == 3 * (len(MODELS) + 2)
    for record in records:
        assert (record.fold, record.data.n_train, record.overrides) == (1, 300, {})
        assert record.data.source.startswith("local copy of OpenML 469")
        assert record.settings.get("class_weight") is None
        assert record.size > 0
        if record.model in ("ft_transformer", "tabm", "gnsdt"):
            assert len(record.history) == 2
    report = write_report(Path("out"))
    assert report.left_out == []
    for task in ("binary", "multiclass", "regression"):
        ranks = report.tables[f"ranks_{task}"]
        assert len(ranks.rows) == len(MODELS) + 2
        assert "Ramp rules, 256 rules †" in ranks.column(0)
    assert f"{len(records)} done, 0 left" in lab.run(line).out


def test_the_paper_budget_lifts_the_caps_and_a_new_cap_trains_again(lab, copies):
    line = "protocol=leaderboard dataset=heloc data_dir=data model=dtree fold=0"
    for more in ("budget=paper", "protocol.max_train_rows=200", "protocol.max_train_rows=250"):
        lab.run(f"{line} {more}")
    assert sorted(record.data.n_train for record in lab.records()) == [200, 250, 359]
    assert "give a whole number" in lab.run(f"{line} protocol.max_train_rows=0.5").err


def test_sizes_are_counted_in_each_models_unit(lab, copies):
    lab.run(f"{SWEEP} dataset=heloc model=linear,dtree,gnsdt seed=0")
    by_model = {record.model: record for record in lab.records()}
    assert by_model["linear"].size == 1 + 3
    assert by_model["dtree"].size == by_model["dtree"].n_splits
    assert by_model["gnsdt"].size == by_model["gnsdt"].rules.n_conditions


def test_aplr_counts_each_factor_of_a_term_and_catboost_each_split():
    aplr, catboost = pytest.importorskip("aplr"), pytest.importorskip("catboost")
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = (X > 0).all(axis=1)
    amounts = aplr.APLRRegressor(m=40, n_jobs=1, cv_folds=2).fit(X, y.astype(float))
    terms = amounts.get_term_names()  # such as max(X1-0.2,0) * I(min(X2+0.1,0)!=0)
    assert model_size(amounts) == "".join(terms).count("X") > len(terms)
    classes = aplr.APLRClassifier(m=40, n_jobs=1, cv_folds=2).fit(X, y)
    assert model_size(classes) == model_size(classes.get_logit_model("True"))
    stumps = catboost.CatBoostClassifier(7, depth=1, verbose=False, allow_writing_files=False)
    assert model_size(stumps.fit(X, y)) == 7


def test_a_fit_that_fails_reaches_the_report(lab, copies):
    lab.write(
        "model/broken.yaml",
        "_target_: nsdt.models.baselines.adapter.Adapter\n"
        "estimator: {_target_: sklearn.tree.DecisionTreeClassifier, max_depth: -1}\n",
    )
    assert lab.run(f"{SWEEP} dataset=heloc model=broken,dtree seed=0").status == 1
    tables = write_report(Path("out")).tables
    assert tables["ranks_binary"].column(0) == ["DTree", "broken"]
    assert "max_depth" in tables["failures"].rows[0][-1]


def test_only_runs_on_openmls_own_tables_are_sent_unasked(lab, copies, monkeypatch):
    table = pd.read_parquet("data/benchmark/heloc.parquet")
    description = {"default_target_attribute": "y"}
    monkeypatch.setattr(openml, "fetch_table", lambda *_: (table, description))
    for dataset, is_private in [("openml dataset.id=3", False), ("heloc", True)]:
        lab.run(f"protocol=leaderboard dataset={dataset} data_dir=data model=dtree")
        write_report(Path("out"))
        newest = max(lab.records(), key=lambda record: record.finished_at)
        assert fit_view(newest, Path("out")).private == is_private
        assert tables_view(Path("out")).private == is_private


def test_the_suites_real_copies_load_as_their_tasks():
    data_dir = Path(os.environ.get("NSDT_DATA_DIR", "data"))
    tables = {name: (i, task) for task, ids in OPENML_TABLES.items() for name, i in ids.items()}
    if not all((data_dir / f"benchmark/{name}.parquet").exists() for name in SUITE):
        pytest.skip("NSDT_DATA_DIR holds no copies of the suite's tables")
    tasks = [
        openml.load(
            tables[name][0], data_dir, None, tables[name][1], f"benchmark/{name}.parquet"
        ).task
        for name in SUITE
    ]
    assert tasks == ["binary"] * 18 + ["multiclass"] * 5 + ["regression"] * 7
    assert len({tables[name][0] for name in SUITE}) == 30


def test_the_study_of_ingredients_changes_one_at_a_time_on_the_binary_tables():
    grid = OmegaConf.load(CONFIGS / "experiment/ingredients.yaml").hydra.sweeper.params
    assert [name.strip() for name in grid.dataset.split(",")] == SUITE[:18]
    runs = planned("experiment=ingredients", "protocol=leaderboard")
    default = runs.pop("leaderboard").settings
    changes = [[k for k, v in run.settings.items() if v != default[k]] for run in runs.values()]
    assert {key for [key] in changes} == {"start", "tnorm", "operator", "regularizer_weight"}
    assert all(run.overrides == {} for run in runs.values())
