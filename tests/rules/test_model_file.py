import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.limits import MAX_MODEL_BYTES, MAX_RULES
from nsdt.ruleset import RuleSet
from nsdt.table.cells import CellFormat
from tests.rules.hand_built import customers, measured, random_rules, with_formats

GUIDE = Path(__file__).parents[2] / "docs/reference/model-file.md"
EXAMPLE = GUIDE.read_text(encoding="utf-8").split("```json")[1].split("```")[0]


def score_by_the_guide(text, row):
    """docs/reference/model-file.md, step by step, with nothing from nsdt or numpy."""
    model = json.loads(text)
    columns = {column["name"]: column for column in model["columns"]}

    def truth(c):
        column, x = columns[c["column"]], row[c["column"]]
        if x is None:
            return c["missing"]
        if c["kind"] == "bins":
            return c["truths"][sum(edge < x for edge in column["edges"])]
        if c["kind"] == "levels":
            return dict(zip(column["levels"], c["truths"], strict=True)).get(str(x), c["other"])
        if c["kind"] == "missing":
            return 1 - c["missing"]
        if c["kind"] == "set":
            return (str(x) in c["levels"]) == (c["operator"] == "in")
        rise = x - c["low"] if c["operator"] == "above" else c["high"] - x
        return rise > 0 if c["low"] == c["high"] else min(max(rise / (c["high"] - c["low"]), 0), 1)

    terms = [rule["weight"] * math.prod(map(truth, rule["conditions"])) for rule in model["rules"]]
    return 1 / (1 + math.exp(-model["intercept"] - sum(terms)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def refusal(path):
    with pytest.raises(InputError) as caught:
        RuleSet.load(path)
    assert len(str(caught.value).splitlines()) == 1
    assert path.name in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("labels", [("no", "yes"), ("0", "1"), (2, 7), (0.0, 1.0), (False, True)])
def test_a_model_loads_back_exactly(path, labels):
    rules = replace(random_rules(customers(), labels=labels), notes={"a": [1, 0.1, None, "é"]})
    rules = with_formats(rules, age=CellFormat(("-9",), ",", unit="€"))
    rules = measured(rules, customers(), np.zeros(300))
    rules.save(path)
    loaded = RuleSet.load(path)
    assert loaded == rules
    assert [c.shares for c in loaded.columns] == [c.shares for c in rules.columns]
    assert list(map(type, loaded.labels)) == list(map(type, labels))


def test_the_guide_is_enough_to_score_a_model(path):
    frame = customers()
    trained = random_rules(frame, 30)
    frame.loc[:1, "balance"] = [math.inf, trained.columns[1].edges[0]]
    frame.loc[2, "plan"] = "never seen"
    plain = frame.assign(joined=frame["joined"].map(pd.Timestamp.timestamp, na_action="ignore"))
    rows = plain.astype(object).where(plain.notna(), None).to_dict("records")
    for rules in (trained, trained.crisp()):
        rules.save(path)
        text = path.read_text(encoding="utf-8")
        scores = [score_by_the_guide(text, row) for row in rows]
        assert scores == pytest.approx(rules.predict_proba(frame)[:, 1], abs=1e-12)


def test_the_guides_example_gives_its_stated_answer(path):
    path.write_text(EXAMPLE, encoding="utf-8-sig")  # as Notepad may save it
    row = pd.DataFrame({"age": [50], "plan": ["basic"]})
    assert RuleSet.load(path).decision_function(row).tolist() == [0.25]


@pytest.mark.parametrize(
    "content",
    [b"", b"\x80\x04\x95", b"[]", b"{}", b"a,b\n1,2", b"[" * 100_000, EXAMPLE[:300].encode()],
    ids=range(7),
)
def test_a_damaged_file_gives_one_line(path, content):
    path.write_bytes(content)
    assert "damaged or not an nsdt model" in refusal(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 3', '"format_version": 4', "version 4.*upgrade"),
        ('"logistic"', '"quantile"', "objective.*upgrade"),
        ('"is_date": false', '"shares": [1, 0]', "one share"),
        ('"is_date": false', '"cell_format": {"decimal": ";"}', "cell_format.decimal"),
        ('"is_date": false', '"cell_format": {"scale": 100}', "cell_format.scale.*upgrade"),
        ('"intercept": -1.0', '"intercept": NaN', "damaged"),
        ('"intercept": -1.0', '"intercept": 1e999', "intercept"),
        ('"weight": 2.0', '"weight": 1e300', "rules.0: a rule needs"),
        ('"weight": 2.0', '"weight": 2.0, "support": 7', "rule 1 has statistics"),
        ('"weight": 2.0', '"weight": 2.0, "a\\nb": 7', "rules.0.a"),
        ('"churn"', '"\\ud800"', "damaged"),
        ('"no", "yes"', '"no", "no"', "labels"),
        ("[30, 50]", "[50, 30]", "rising order"),
        ("[30, 50]", "[30, 1e999]", "finite"),
        ("[1.0, 0.75, 0.0]", "[1.0, 0.75]", "one truth"),
        ('"other": 0.25', '"other": 1.25', "rules.0.conditions.1: 'plan' needs one truth"),
        ('"low": 40', '"low": 90', "rules.1.conditions.0: a ramp needs"),
        ('"not in"', '"is"', "rules.1.conditions.1.operator"),
        ('"kind": "ramp"', '"kind": "set"', "'age' takes the kinds"),
        ('"name": "age"', '"name": "height"', "one of the columns"),
        ('"name": "age"', '"name": "plan"', "same name"),
    ],
)
def test_an_invalid_or_newer_file_names_its_fault(path, old, new, message):
    path.write_text(EXAMPLE.replace(old, new), encoding="utf-8")
    refusal(path)
    with pytest.raises(InputError, match=message):
        RuleSet.load(path)


def test_limits(path):
    document = json.loads(EXAMPLE)
    document["rules"] = document["rules"][:1] * MAX_RULES
    path.write_text(json.dumps(document))
    assert len(RuleSet.load(path)) == MAX_RULES
    document["rules"].append(document["rules"][0])
    path.write_text(json.dumps(document))
    assert f"at most {MAX_RULES}" in refusal(path)
    with path.open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    assert "past the limit" in refusal(path)


@pytest.mark.parametrize("note", [object(), "\ud800"], ids=["object", "surrogate"])
def test_a_failed_save_leaves_the_old_file(path, note):
    path.write_text("old")
    with pytest.raises(InputError, match="plain JSON"):
        replace(random_rules(customers()), notes={"note": note}).save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
