import copy
import json
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsdt import GNSDTClassifier, RampRulesClassifier
from nsdt.errors import InputError
from nsdt.explain.html.page import build_page, render
from nsdt.ruleset import RuleSet
from tests.export.databases import DATABASES, assert_agrees, in_sqlite
from tests.rules.hand_built import customers, random_rules

TEXT = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=4)
CELLS = {
    "float64": st.floats(),
    "float32": st.floats(width=32),
    "Float64": st.floats(-10, 10),
    "Int64": st.integers(-(2**63) + 1, 2**63 - 1),
    "boolean": st.booleans(),
    "str": TEXT | st.sampled_from(["1", "NA", "True", "'"]),
    "category": st.integers(-3, 3),
    "datetime64[us]": st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)),
}
JSON_VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 0.5, 1e308, -1e308, 10**400, "age", "plan", "set", "\n"])
    | st.floats()
    | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)


@st.composite
def tables(draw):
    """Each column draws its rows from a few odd values, and the first one decides the label."""
    rng, n_rows = np.random.default_rng(draw(st.integers(0, 99))), draw(st.sampled_from([60, 3, 1]))
    columns, picks = {}, []
    for name in draw(st.lists(TEXT | st.sampled_from("aAt"), min_size=1, max_size=4, unique=True)):
        dtype = draw(st.sampled_from(list(CELLS)))
        pool = draw(st.lists(CELLS[dtype], min_size=2, max_size=6)) + [None] * draw(st.booleans())
        picks.append(rng.integers(len(pool), size=n_rows))
        columns[name] = pd.Series([pool[pick] for pick in picks[-1]], dtype=dtype)
    return pd.DataFrame(columns), picks[0] % 2


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "model.json"


def assert_survives(rules, X, path):
    rules.save(path)
    loaded = RuleSet.load(path)
    assert loaded == rules
    if "" in X.columns or len({name.encode().lower() for name in X.columns}) < X.shape[1]:
        return  # no database can hold this table
    for run in DATABASES:
        assert_agrees(run, loaded, X)


@pytest.mark.parametrize(
    "model",
    [
        GNSDTClassifier(max_leaves=4, min_leaf_rows=1, max_epochs=1, random_state=0),
        RampRulesClassifier(random_state=0),
    ],
    ids=["gnsdt", "ramp_rules"],
)
@settings(max_examples=25)
@given(table=tables())
def test_any_table_fits_saves_and_agrees_with_its_sql_or_is_refused(path, model, table):
    X, y = table
    if len(set(y)) == 1:
        with pytest.raises(InputError, match="only one class"):
            model.fit(X, y)
    else:
        assert_survives(model.fit(X, y).rules_, X, path)


@pytest.mark.parametrize("values", [[0, 1.7976931348623157e308], [-1.7e308, -1, 1, 1.7e308]])
def test_ramp_rules_survive_the_largest_numbers(path, values):
    X = pd.DataFrame({"x": np.repeat(values, 50)})
    assert_survives(RampRulesClassifier(random_state=0).fit(X, X["x"] > 0).rules_, X, path)


@given(tables())
def test_tables_of_truths_on_any_column_agree_with_their_sql_and_can_be_reported(path, table):
    X, y = table
    rules = random_rules(X, X.shape[1], 1, kinds=[0])
    assert_survives(rules, X, path)
    assert f"{len(X)} row" in render(
        build_page(rules, X, np.array(rules.labels)[np.asarray(y, int)])
    )


def places_in(node):
    """Yield each container with each of its keys."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


@pytest.fixture(scope="module")
def document(path):
    random_rules(customers(), 5, n_bins=3).save(path)
    return json.loads(path.read_bytes())


def loaded_or_none(path):
    """Load a model, or check that the refusal is one line that names the file."""
    try:
        return RuleSet.load(path)
    except InputError as error:
        message = str(error)
    assert len(message.splitlines()) == 1
    assert path.name in message
    return None


def assert_refused_or_usable(path):
    """A file that loads must work in full: only `load` may refuse it."""
    rules = loaded_or_none(path)
    if rules is None:
        return
    frame = customers(10).set_axis([c.name for c in rules.columns], axis="columns")
    for column in rules.columns:  # the change may have turned dates into numbers, or the reverse
        if column.type == "numeric" and column.is_date != (frame[column.name].dtype.kind == "M"):
            frame[column.name] = None
    probabilities = rules.predict_proba(frame)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert str(rules).startswith("Log-odds")
    assert rules.to_frame().shape[0] == sum(len(rule.conditions) for rule in rules)
    assert_agrees(in_sqlite, rules, frame)
    rules.save(path)
    assert RuleSet.load(path) == rules


def test_a_harmless_change_loads_and_takes_effect(path, document):
    path.write_text(json.dumps(document))
    before = RuleSet.load(path).decision_function(customers())
    path.write_text(json.dumps({**document, "intercept": document["intercept"] + 1}))
    np.testing.assert_allclose(RuleSet.load(path).decision_function(customers()), before + 1)
    assert_refused_or_usable(path)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), "text", [0.5]], ids=str)
def test_no_number_of_a_model_can_be_replaced_by_something_else(path, document, value):
    changed = copy.deepcopy(document)
    numbers = [(node, key) for node, key in places_in(changed) if type(node[key]) is float]
    assert len(numbers) > 50
    for node, key in numbers:
        number, node[key] = node[key], value
        path.write_text(json.dumps(changed))
        assert loaded_or_none(path) is None, key
        node[key] = number


@settings(max_examples=300)
@given(data=st.data())
def test_a_model_with_a_changed_value_is_refused_or_usable(path, document, data):
    changed = copy.deepcopy(document)
    places = list(places_in(changed))
    node, key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.integers(0, 4)) == 4:
        del node[key]
    else:
        node[key] = data.draw(JSON_VALUES)
    path.write_text(json.dumps(changed))
    assert_refused_or_usable(path)


@settings(max_examples=150)
@given(where=st.floats(0, 1), n_cut=st.integers(0, 3), noise=st.binary(max_size=2))
def test_a_model_with_changed_bytes_is_refused_or_usable(path, document, where, n_cut, noise):
    content = json.dumps(document).encode()
    start = int(where * len(content))
    path.write_bytes(content[:start] + noise + content[start + n_cut :])
    assert_refused_or_usable(path)
