"""The three ways to score a golden model: the command, Python and SQL."""

import pandas as pd

from nsdt import RuleSet
from nsdt.cli.app import app


def read_frame(path):
    return pd.read_csv(path, parse_dates=["joined"], keep_default_na=False, na_values=[""])


def command_predictions(model, table, out):
    arguments = ["predict", model, table, "--out", out, "--keep", "id", "--reasons", "3"]
    app(list(map(str, arguments)), standalone_mode=False)
    return pd.read_csv(out)


def python_scores(model, table):
    rules, frame = RuleSet.load(model), read_frame(table)
    scores = rules.contributions(frame).add_prefix("rule_").rename_axis(columns=None)
    return scores.assign(
        prediction=rules.predict(frame),
        probability=rules.predict_proba(frame)[:, 1],
        log_odds=rules.decision_function(frame),
        crisp_log_odds=rules.crisp().decision_function(frame),
    )


def sql_predictions(model, table, database):
    return database(RuleSet.load(model).to_sql("customers", keep=["id"]), read_frame(table))
