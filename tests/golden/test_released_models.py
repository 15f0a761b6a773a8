"""A released model file is loaded, never trained again, and must score as it did."""

import json
from pathlib import Path

import pandas as pd
import pytest

from nsdt import RuleSet
from tests.export.databases import DATABASES
from tests.golden.scoring import command_predictions, python_scores, sql_predictions

MODELS = sorted(Path(__file__).parent.glob("*/models/*/model.json"))


@pytest.fixture(params=MODELS, ids=lambda path: f"{path.parents[2].name}-{path.parent.name}")
def model(request):
    return request.param


@pytest.fixture(params=["as released", "saved again"])
def stored(request, model, tmp_path):
    if request.param == "as released":
        return model
    RuleSet.load(model).save(tmp_path / "model.json")
    return tmp_path / "model.json"


def new_rows(model):
    return model.parents[1] / "new.csv"


def assert_as_pinned(result, path):
    """The pinned columns come first, as they were. A later release may add columns after them."""
    pinned = pd.read_csv(path)
    first = result.iloc[:, : pinned.shape[1]]
    pd.testing.assert_frame_equal(first, pinned, rtol=0, atol=1e-9, check_dtype=False)


def test_the_golden_models_use_every_kind_of_condition():
    rules = [rule for path in MODELS for rule in RuleSet.load(path)]
    kinds = {condition.kind for rule in rules for condition in rule.conditions}
    assert kinds >= {"bins", "levels", "ramp", "set", "missing"}


def test_the_command_gives_the_same_predictions_and_reasons(model, stored, tmp_path):
    result = command_predictions(stored, new_rows(model), tmp_path / "out.csv")
    assert_as_pinned(result, model.with_name("predict.csv"))


def test_python_gives_the_same_scores(model, stored):
    assert_as_pinned(python_scores(stored, new_rows(model)), model.with_name("python.csv"))


@pytest.mark.parametrize("database", DATABASES)
def test_sql_gives_the_same_results(model, database):
    result = sql_predictions(model, new_rows(model), database)
    assert_as_pinned(result, model.with_name(f"{database.__name__}.csv"))


def test_the_notes_are_kept(model, stored):
    assert RuleSet.load(stored).notes == json.loads(model.read_text(encoding="utf-8"))["notes"]
