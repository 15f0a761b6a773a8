"""What the commands and the report call a model's outcome and scores."""

import math

import numpy as np

from nsdt.rules.model import RuleModel
from nsdt.rules.rule import weight_matrix
from nsdt.rules.text import quoted


def outcome(rules: RuleModel, output: int | None = None) -> str:
    """Name what is predicted: `churn = yes`, `grade`, or `claims per unit of years`.

    Of many classes, `output` names one: `grade = B`.
    """
    target = quoted(rules.target)
    if rules.objective.task == "binary":
        return f"{target} = {quoted(str(rules.labels[1]))}"
    if rules.labels and output is not None:
        return f"{target} = {quoted(str(rules.labels[output]))}"
    return target if rules.exposure is None else f"{target} per unit of {quoted(rules.exposure)}"


def score_word(rules: RuleModel) -> str:
    """Name what the intercept and the rules add up to."""
    words = {"logit": "log-odds", "softmax": "score", "log": "log", "identity": "prediction"}
    return words[rules.objective.link_name]


def score_phrase(rules: RuleModel) -> str:
    """Name the score in a sentence: `the log-odds`, or `the log of the prediction`."""
    word = score_word(rules)
    return "the log of the prediction" if word == "log" else f"the {word}"


def score_decimals(rules: RuleModel, for_log_odds: int) -> int:
    """Return how many decimals print this model's scores as finely as log-odds are printed."""
    if rules.objective.link_name != "identity":
        return for_log_odds
    sizes = np.abs(weight_matrix(rules.intercept, rules))
    size = float(sizes[1:].max() if rules.rules else sizes.max()) or 1.0
    return max(for_log_odds - math.floor(math.log10(size)), 0)
