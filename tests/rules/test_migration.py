"""Model files of earlier versions. tests/golden has real ones."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nsdt import RuleSet
from nsdt.errors import InputError
from nsdt.explain.reasons import feature_effects
from nsdt.table.cells import CellFormat

GOLDEN = Path(__file__).parents[1] / "golden/ea1474b/models"


@pytest.fixture
def document():
    return json.loads((GOLDEN / "command-ramp_rules/model.json").read_text("utf-8"))


@pytest.fixture
def load(tmp_path):
    def load(document):
        (tmp_path / "old.json").write_text(json.dumps(document))
        return RuleSet.load(tmp_path / "old.json")

    return load


def test_the_settings_become_fields(document, load):
    assert document["format_version"] == 1
    number = next(c for c in document["columns"] if c["type"] == "numeric" and not c["is_date"])
    codes = {number["name"]: ["-9"], document["target"]: ["open"]}
    document["notes"]["reading"] = {"decimal": ",", "day_first": True, "missing": codes}
    document["notes"]["refitting"]["class_ratio"] = 3.0
    rules = load(document)

    column = next(c for c in rules.columns if c.name == number["name"])
    assert column.cell_format == CellFormat(("-9",), decimal=",", is_recorded=False)
    np.testing.assert_array_equal(column.read(pd.Series(["1.200", "-9"])), [1200, np.nan])
    assert list(column.shares) == document["notes"]["training_shares"][column.name]
    assert {c.cell_format.day_first for c in rules.columns if getattr(c, "is_date", 0)} == {True}
    assert (rules.target_missing_codes, rules.refitting.class_weights) == (("open",), (1, 3))
    assert rules.notes == document["notes"]


def test_it_saves_as_the_current_version_and_needs_no_notes(document, load, tmp_path):
    rules, path = load(document), tmp_path / "new.json"
    replace(rules, notes={}).save(path)
    assert json.loads(path.read_text("utf-8"))["format_version"] == 3
    saved = RuleSet.load(path)
    assert replace(saved, notes=rules.notes) == rules
    rows = pd.read_csv(GOLDEN / "new.csv")
    pd.testing.assert_frame_equal(feature_effects(saved, rows), feature_effects(rules, rows))


@pytest.mark.parametrize(
    "notes", [[], {"reading": 1}, {"reading": {"decimal": ";"}}, {"refitting": {"l2": -1}}]
)
def test_malformed_settings_are_refused(document, load, notes):
    with pytest.raises(InputError, match="is not a valid model"):
        load(document | {"notes": notes})


@pytest.mark.parametrize(("has_weights", "name"), [(True, "sample_weight"), (False, None)])
def test_version_2_did_not_name_its_weights(load, has_weights, name):
    path = GOLDEN.parents[1] / "e069679/models/command-ramp_rules/model.json"
    document = json.loads(path.read_text("utf-8"))
    document["refitting"]["has_sample_weight"] = has_weights
    assert load(document).sample_weight == name
