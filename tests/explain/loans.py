"""A generated table, and models of it whose rules are typed by hand so that answers are known."""

import numpy as np
import pandas as pd
from scipy.special import expit

from nsdt import RuleSet
from nsdt.rules.card import curve
from nsdt.rules.statistics import with_intervals
from nsdt.table.schema import learn_columns
from tests.rules.hand_built import measured


def draw(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, n_rows),
            "income": rng.lognormal(8, 0.5, n_rows),
            "plan": rng.choice(["basic", "plus"], n_rows),
        }
    )
    log_odds = (X["age"] - 50) / 15 + (X["plan"] == "basic") - np.log(X["income"] / 3000)
    return X, np.where(rng.random(n_rows) < expit(log_odds), "bad", "fine")


X, Y = draw(2000, 0)
PLAIN = "-2 age above 40…60\n-1 plan in {basic}\n+1 income above 2000…4000"
# `senior` follows `age`, so the mean of their truths' product is not the product of the means.
RELATED = X.assign(senior=np.where(X["age"] + X["income"] / 300 > 70, "yes", "no"))
JOINED = """
+2 age above 40…60
  and senior in {yes}
-1.5 income above 2000…4000
  and senior in {no}
  and age below 30…70
-1 plan in {basic}
"""
WEIGHTS = np.where(X["age"] > 60, 4.5, 0.5)


def typed(text, frame=X):
    bare = RuleSet(learn_columns(frame, n_bins=32), "loan", ("bad", "fine"), 0.0, ())
    bare = measured(bare, frame, (Y == "fine").astype(int))
    return bare.refit(frame, Y, rules=f"intercept 0.5\n{text}", keep_weights=True)


def with_bands(model):
    """Give each effect of the card an interval from half of it to twice it, and 0.1 beyond."""

    def around(effects):
        return np.minimum(effects / 2, 2 * effects) - 0.1, np.maximum(
            effects / 2, 2 * effects
        ) + 0.1

    def of_column(column, values, base):
        return around(
            curve(model, column.name, values) - curve(model, column.name, np.array([base]))
        )

    return with_intervals(model, 0.9, of_column, lambda rule: around(rule.weights))


def moved(model, frame, name, value, weights=None):
    """The slow twin of an effect: the change in the mean score when every row gets this value."""
    change = model.decision_function(frame.assign(**{name: value})) - model.decision_function(frame)
    return np.average(change, axis=0, weights=weights)
