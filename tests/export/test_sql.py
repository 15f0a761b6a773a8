from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from nsdt.errors import InputError
from nsdt.limits import MAX_RULES
from nsdt.rules.conditions import BinTable, Ramp
from nsdt.rules.rule import Rule, per_output
from nsdt.ruleset import RuleSet
from nsdt.table.columns import NumericColumn
from nsdt.table.objectives import Gamma, Softmax
from tests.export.databases import (
    DATABASES,
    DIALECT_OF,
    ENGINES,
    FAILURES,
    assert_agrees,
    in_postgres,
    in_sqlite,
    sql_for,
)
from tests.rules.hand_built import (
    OBJECTIVES,
    customers,
    random_rules,
    with_objective,
    with_special_codes,
)

# For tests of the link. It has no date, whose reading Spark takes long to plan.
X = customers()[["age", "plan"]]


@pytest.fixture(params=ENGINES)
def run(request):
    return request.param


def column_of(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def one_rule(condition):
    return RuleSet((condition.column,), "y", (0, 1), -1.0, (Rule(2.0, (condition,)),))


def staircase(edges, is_date=False):
    column = NumericColumn("x", tuple(edges), edges[0], edges[-1], edges[0], is_date=is_date)
    return one_rule(BinTable(column, "gt", tuple(np.linspace(0.1, 1, len(edges) + 1)), 0.0, 0))


def test_a_known_answer(run):
    ramp = Ramp(NumericColumn("x", (), 0, 100), "above", 10, 20, 0.25)
    result = run(sql_for(run, one_rule(ramp)), column_of([0, 15, 18, 99, None], "Int64"))
    assert result.columns.tolist() == ["prediction", "p_0", "p_1", "unseen"]
    assert np.log(result["p_1"] / result["p_0"]).tolist() == pytest.approx([-1, 0, 0.6, 1, -0.5])
    assert result["prediction"].tolist() == [0, 0, 1, 1, 0]
    assert result["unseen"].fillna("").tolist() == ["", "", "", "", "x"]


def test_every_kind_of_condition_on_missing_infinite_and_unseen_values(run):
    frame = customers()
    rules = random_rules(frame, 30)
    kinds = {c.kind for rule in rules for c in rule.conditions}
    assert kinds == {"bins", "levels", "ramp", "set", "missing"}
    frame.loc[:3, "balance"] = [np.inf, -np.inf, np.nan, 1e308]
    frame.loc[4:5, "plan"] = ["never seen", "BASIC"]
    assert_agrees(run, rules, frame)
    assert_agrees(run, rules.crisp(), frame)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_on_and_next_to_an_edge(run, dtype):
    rng = np.random.default_rng(0)
    rounded = [float(f"{x:.6g}") for x in rng.normal(size=200) * 10.0 ** rng.integers(-9, 9, 200)]
    edges = sorted({*rounded, 0.1, 0.35, 2.0, 1 / 3, 0.002877, 1e22})
    on = np.array(edges, dtype)
    values = np.concatenate([on, np.nextafter(on, dtype(np.inf)), np.nextafter(on, -dtype(np.inf))])
    assert_agrees(run, staircase(edges), column_of(values))


@pytest.mark.parametrize("operator", ["above", "below"])
def test_a_step_is_false_at_its_value(run, operator):
    step = Ramp(NumericColumn("x", (), -9, 9), operator, -2, -2, 1.0)
    assert_agrees(run, one_rule(step), column_of([-3, -2, -1]))


def test_numbers_stored_as_text_or_booleans(run):
    rules = staircase([0.5, 7.0, 10.0])
    texts = ["5", " 9.5 ", "10", "1e2", "-.5", "", "NA", "nan", "-inf", None]
    numbers = [5, 9.5, 10, 100, -0.5, np.nan, np.nan, np.nan, -np.inf, np.nan]
    assert_agrees(run, rules, column_of(numbers), stored=column_of(texts))
    assert_agrees(run, rules, column_of([True, False, None], "boolean"))
    assert_agrees(run, rules, column_of([2**63 - 2, 1 - 2**63]))


@pytest.mark.parametrize(
    ("trained", "stored"),
    [
        ([0, 1, 2], column_of([0, 1, 2, 3, None], "Int64")),
        ([0, 1, 2], column_of([0.0, -0.0, 1.0, 2.0, 2.5, np.nan])),
        ([0, 1, 2], column_of(["0", "1", "01", None])),
        ([0.1, 1e-7, 1 / 3, 1e20, np.inf], column_of([0.1, 1e-7, 1 / 3, 1e20, np.inf, 0.2])),
        ([True, False], column_of([True, False, None], "boolean")),
        (["1", "1.0", "true", "True", "nan"], column_of(["1", "1.0", "true", "True", "nan"])),
    ],
)
def test_levels_stored_as_numbers_or_booleans(run, trained, stored):
    assert_agrees(run, random_rules(column_of(trained, "category"), 4, 1), stored)


def test_whole_levels_stored_as_decimals_or_as_text_with_a_point(run):
    rules, frame = random_rules(column_of([1, 2], "category"), 2, 1), column_of([1, 2])
    assert_agrees(run, rules, frame, stored=column_of(["1.0", "2.0"]))
    if run is not in_sqlite:  # which has no such type
        assert_agrees(run, rules, frame, stored=column_of([Decimal("1.00"), Decimal("2.00")]))
        amounts = column_of([Decimal("0.10"), Decimal("0.35"), Decimal("7.01"), None])
        assert_agrees(run, staircase([0.1, 0.35, 7.0]), amounts.astype(float), stored=amounts)


def test_dates_on_an_edge_in_every_form(run):
    texts = [
        "1900-03-01",
        "1969-12-31 23:59:59.5",
        "2000-02-29 09:30",
        "2024-01-31T23:00:00.000123",
    ]
    moments = pd.to_datetime(pd.Series([*texts, "2100-12-01", None]), format="ISO8601")
    rules = staircase(NumericColumn("x", (), 0, 0, is_date=True).read(moments)[:-1].tolist(), True)
    tick = pd.Timedelta(1, "us")
    around = column_of(pd.concat([moments, moments + tick, moments - tick], ignore_index=True))
    assert_agrees(run, rules, around)
    assert_agrees(run, rules, column_of(moments.dt.date))
    assert_agrees(run, rules, column_of(texts))
    zoned = ["2000-02-29T15:00:00+05:30", "2000-02-29 04:30:01-05", "2000-02-29T09:30:00Z"]
    assert_agrees(run, rules, column_of(zoned))
    assert_agrees(run, rules, column_of(moments[2:].dt.tz_localize("Asia/Kolkata")))


def test_awkward_names_stay_names(run):
    names = ['a "b" `C`', "it's", "x\n; DROP TABLE t --", "select", "t", "log_odds", "keep_1", "x1"]
    names += ["Доход", "расход", "a.b", "{step}", "? $1 :p", "prediction", "0"]
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.normal(size=40) for name in names})
    frame["*/"] = rng.choice(
        [
            *names,
            "back\\slash",
            "end\\",
            "\\' OR 1=1 --",
            "${env:HOME}",
            "$${x}",
            "\U000e0001",
            "no\u00a0break",
            "",
        ],
        40,
    )
    rules = random_rules(frame, 16, labels=("o'k", 'say "no"'))
    assert_agrees(run, rules, frame)
    for table in ('my "table"', "nsdt_inputs", "t"):
        result = run(sql_for(run, rules, table, keep=names[:8]), frame, table)
        assert result.columns.tolist() == [
            *names[:8],
            "prediction",
            "p_o'k",
            'p_say "no"',
            "unseen",
        ]
        pd.testing.assert_frame_equal(result[names[:8]], frame[names[:8]])


@pytest.mark.parametrize("run", [*DATABASES, in_postgres])
def test_a_table_in_a_schema_and_an_id_with_leading_zeros(run):
    frame = customers(20).assign(id=[f"{i:04}" for i in range(20)])
    result = run(sql_for(run, random_rules(customers()), "main.customers", keep=["id"]), frame)
    assert result["id"].tolist() == frame["id"].tolist()


@pytest.mark.parametrize("labels", [(2, 7), (False, True), (0.0, 1.0), ("yes", "Yes")])
def test_labels_keep_their_values(run, labels):
    frame = column_of([-1.0, 1.0])
    rules = replace(staircase([0.0]), labels=labels)
    assert rules.predict(frame).tolist() == list(labels)
    assert_agrees(run, rules, frame)


@pytest.mark.parametrize("absent", ["age", "plan", "joined", "id"])
def test_a_missing_column_is_an_error(run, absent):
    query = sql_for(run, random_rules(customers()), keep=["id"])
    with pytest.raises(FAILURES, match=absent):
        run(query, customers().assign(id=1).drop(columns=absent))


@pytest.mark.parametrize(
    ("names", "table", "keep", "message"),
    [
        (["age", "Age"], "t", [], "'age', 'Age' apart"),
        (["age"], "t", ["Prediction"], "cannot keep 'Prediction'"),
        (["age"], "t", ["unseen"], "cannot keep 'unseen'"),
        ([""], "t", [], "cannot name"),
        (["age"], "", [], "cannot name"),
    ],
)
def test_names_that_sql_cannot_express_are_refused(names, table, keep, message):
    rules = random_rules(pd.DataFrame({name: [1.0, 2.0] for name in names}))
    with pytest.raises(InputError, match=message):
        rules.to_sql(table, keep=keep)


def test_a_model_without_rules_scores_every_row(run):
    assert_agrees(run, replace(random_rules(customers()), rules=()), customers(7))


@pytest.mark.parametrize("run", [*DATABASES, in_postgres])  # Spark's is in the benchmark
def test_the_rule_limit(run):
    assert_agrees(run, random_rules(customers(), MAX_RULES, 1, n_bins=2), customers(30))


def test_as_many_columns_as_sqlite_allows_in_one_rule():
    # Reading a column takes two of a step's 2,000.
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 1000))).add_prefix("x")
    columns = tuple(NumericColumn(name, (0.0,), -9, 9) for name in frame)
    rule = Rule(1.0, tuple(BinTable(column, "le", (1.0, 0.999), 0.0, 0) for column in columns * 2))
    rules = RuleSet(columns, "y", (0, 1), 0.0, (rule,))
    assert_agrees(in_sqlite, rules, frame)

    with pytest.raises(InputError, match="2,001 columns at once, and sqlite allows 2,000"):
        rules.to_sql("customers", keep=["id"])
    with pytest.raises(InputError, match="2,000 columns at once, and postgres allows 1,664"):
        rules.to_sql("customers", dialect="postgres")
    assert "keep_1" in rules.to_sql("customers", keep=["id"], dialect="duckdb")


@pytest.mark.parametrize("run", [*DATABASES, in_postgres])
def test_names_that_differ_in_case_outside_ascii_stay_apart(run):
    frame = pd.DataFrame({"Доход": [1.0, 2.0, 3.0], "доход": [3.0, 1.0, 2.0]})
    assert_agrees(run, random_rules(frame, 4), frame)


def test_postgres_tells_names_apart_by_case():
    frame = pd.DataFrame({"age": [1.0, 2.0, 3.0], "Age": [3.0, 1.0, 2.0]})
    assert_agrees(in_postgres, random_rules(frame, 4), frame)


def test_tiny_truths_and_values_do_not_underflow(run):
    column = NumericColumn("x", (0.0,), -9, 9)
    tables = [BinTable(column, "le", (truth, 0.9), 1e-200, 0) for truth in [1e-25] * 20 + [1e-300]]
    ramp = Ramp(column, "above", 0, 8, 0.0)
    rules = RuleSet(
        (column,), "y", (0, 1), 0.0, (Rule(3.0, tuple(tables[:20])), Rule(0.1, (ramp, tables[-1])))
    )
    assert_agrees(run, rules, column_of([-1.0, 5e-324, 1e-300, 4.0, np.nan]))


def test_postgres_takes_more_shared_rules_than_it_has_columns():
    rules, _ = with_objective(random_rules(customers(), 1700, 1, n_bins=2), Softmax(3), customers())
    assert_agrees(in_postgres, rules, customers(10))


@pytest.mark.parametrize("dialect", ["sqlite", "postgres", "spark"])
def test_the_query_carries_the_digest_and_has_a_part_with_the_rules_alone(dialect):
    rules = random_rules(customers(), 3, kinds=(1,))
    query = rules.to_sql("t", dialect=dialect)
    part = query.partition("PART 2: ")[2].partition("PART 3: ")[0]
    assert rules.digest in query
    assert all(c.reading in part for rule in rules for c in rule.conditions)
    assert len(part) < 2000
    assert "trim" not in part


def test_a_t_norm_other_than_the_product_is_refused(tmp_path):
    rules = replace(random_rules(X), tnorm="minimum")
    with pytest.raises(InputError, match="minimum t-norm, and SQL"):
        rules.to_sql("t")
    with pytest.raises(InputError, match="minimum t-norm, and ONNX"):
        rules.to_onnx(tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("name", "labels", "dialect", "message"),
    [
        ("${env:HOME}", (0, 1), "spark", "Spark would replace"),
        ("x", ("a", "${b}"), "spark", "Spark would replace"),
        ("x", ("a", "b" * 62), "postgres", "at 63 bytes"),
        ("x", (0, 1), "oracle", "choose from sqlite, duckdb, postgres, spark"),
    ],
)
def test_what_a_dialect_cannot_express_is_refused(name, labels, dialect, message):
    rules = random_rules(pd.DataFrame({name: [1.0, 2.0]}), labels=labels)
    with pytest.raises(InputError, match=message):
        rules.to_sql("t", dialect=dialect)


@pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda o: o.name)
def test_the_query_predicts_as_the_model_with_rules_and_without(run, objective):
    rules, _ = with_objective(random_rules(X), objective, X)
    assert_agrees(run, rules, X)
    assert_agrees(run, replace(rules, rules=()), X)


@pytest.mark.parametrize("objective", [Softmax(3), Gamma()], ids=lambda o: o.name)
def test_huge_scores_do_not_overflow(run, objective):
    rules, _ = with_objective(random_rules(X), objective, X)
    huge = tuple(replace(rule, weight=per_output(rule.weights * 5000)) for rule in rules)
    assert_agrees(run, replace(rules, rules=huge), X)


def test_of_equal_classes_the_first_is_predicted(run):
    rules, _ = with_objective(random_rules(X), Softmax(3), X)
    tied = replace(rules, rules=(), intercept=(0.0, 1.0, 1.0))
    assert set(run(sql_for(run, tied), X)["prediction"]) == set(tied.predict(X)) == {"low"}


def test_the_most_classes_fit_in_a_query(run):
    rules, rng = random_rules(X, 4), np.random.default_rng(0)
    many = replace(
        rules,
        objective=Softmax(100),
        labels=tuple(range(100)),
        intercept=(0.0,) * 100,
        rules=tuple(replace(rule, weight=per_output(rng.normal(size=100))) for rule in rules),
    )
    assert_agrees(run, many, X[:20])
    if run in DIALECT_OF:  # these need not compare each pair of classes
        assert sql_for(run, many).count(">=") < 100


def test_special_values_are_off_the_ramps(run):
    assert_agrees(run, *with_special_codes())
