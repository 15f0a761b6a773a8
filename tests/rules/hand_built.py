"""Rule sets with every kind of condition, made without training."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nsdt.rules.conditions import BinTable, LevelSet, LevelTable, MissingTest, Ramp, SpecialTest
from nsdt.rules.rule import Rule, per_output
from nsdt.rules.statistics import described
from nsdt.ruleset import RuleSet
from nsdt.table.cells import CellFormat
from nsdt.table.frames import as_frame
from nsdt.table.objectives import Gamma, Logistic, Poisson, Softmax, SquaredError
from nsdt.table.rows import Rows
from nsdt.table.schema import learn_columns

OBJECTIVES = [Logistic(), Softmax(3), SquaredError(), Poisson(), Gamma()]


def with_formats(rules, **formats):
    """Give columns, by name, the conventions that a training file would have given them."""
    changed = [replace(c, cell_format=formats[c.name]) for c in rules.columns if c.name in formats]
    return rules.with_columns(changed)


def with_codes(rules, **codes):
    return with_formats(rules, **{name: CellFormat(tuple(given)) for name, given in codes.items()})


def customers(n_rows=300):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n_rows).astype(float),
            "balance": rng.normal(0, 1000, n_rows),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 1500, n_rows), "D"),
            "plan": rng.choice(["basic", "plus", "it's <b>big</b>", "Семья"], n_rows),
            "autopay": rng.random(n_rows) < 0.5,
        }
    )
    for name in ("age", "joined", "plan"):
        frame[name] = frame[name].mask(rng.random(n_rows) < 0.1)
    return frame


def conditions_on(column, rng, node=0):
    """Return a table of random truths, and a ramp, a set or a test for missing."""
    truths = tuple(rng.uniform(0.05, 1, column.n_codes).tolist())
    if column.type == "numeric":
        low, high = sorted(rng.choice([column.low, *column.edges, column.high], 2).tolist())
        operator = ["above", "below"][rng.integers(2)]
        return [
            BinTable(column, "le", truths[:-1], truths[-1], node),
            Ramp(column, operator, low, high, truths[-1])
            if node % 7
            else MissingTest(column, float(node % 2)),
        ]
    listed = tuple(level for level in column.levels if rng.random() < 0.5)
    return [
        LevelTable(column, truths[:-2], truths[-2], truths[-1], node),
        LevelSet(column, ["in", "not in"][rng.integers(2)], listed, float(rng.integers(2))),
    ]


def random_rules(
    frame, n_rules=12, n_conditions=2, *, kinds=(0, 1), labels=("no", "yes"), n_bins=6
):
    """Conditions take the columns in turn. `kinds` has 0 for tables, 1 for ramps and sets."""
    rng = np.random.default_rng(0)
    frame = as_frame(frame)
    columns = learn_columns(frame, n_bins=n_bins)
    conditions = []
    for node in range(n_rules * n_conditions):
        lap, place = divmod(node, len(columns))
        conditions.append(conditions_on(columns[place], rng, node)[kinds[lap % len(kinds)]])
    rules = [
        Rule(rng.normal(0, 3 / n_rules**0.5), tuple(conditions[start : start + n_conditions]))
        for start in range(0, len(conditions), n_conditions)
    ]
    model = RuleSet(columns, "churn", labels, -0.25, tuple(rules))
    return replace(model, rules=measured(model, frame, rng.random(len(frame)) < 0.3).rules)


def draw_y(objective, scores, rng):
    """Draw class indices or amounts, given (n_outputs, n_rows) scores."""
    means = objective.predictions(scores)
    if objective.task != "regression":
        return (rng.random((len(means), 1)) > means.cumsum(axis=1)[:, :-1]).sum(axis=1)
    draws = {"squared_error": rng.normal, "poisson": rng.poisson, "gamma": rng.exponential}
    return draws[objective.name](means).astype(float)


def with_objective(rules, objective, frame):
    """Return these conditions as a model of another task, and a target drawn from that model."""
    rng = np.random.default_rng(0)
    names = {"binary": ("no", "yes"), "multiclass": ("high", "low", "mid"), "regression": ()}
    intercept, *weights = rng.normal(0, 0.8, (1 + len(rules), objective.n_outputs)).round(2)
    model = replace(
        rules,
        objective=objective,
        labels=names[objective.task],
        intercept=per_output(intercept),
        rules=tuple(Rule(per_output(w), r.conditions) for r, w in zip(rules, weights, strict=True)),
    )
    y = draw_y(objective, model.decision_function(frame).T, rng)
    return measured(model, as_frame(frame), y), np.array(model.labels)[y] if model.labels else y


def with_special_codes():
    """Return a model whose column `late` has the special values 96 and 98, and some rows."""
    frame = pd.DataFrame({"late": [0, 1, 2, 4, 96, 98, np.nan, 97]})
    (late,) = learn_columns(frame[:7], n_bins=4, special={"late": [96.0, 98.0]})
    rules = (
        Rule(2.0, (Ramp(late, "above", 0, 4, 0.25),)),
        Rule(-1.0, (SpecialTest(late, 96.0),)),
        Rule(0.125, (MissingTest(late, 0.0),)),
    )
    return measured(RuleSet((late,), "bad", (0, 1), 0.0, rules), frame, np.arange(8) % 2), frame


def measured(model, frame, y):
    """Return the model with its statistics from these rows. `y` has class indices or amounts."""
    return described(model, Rows(frame, model.response, np.asarray(y)))
