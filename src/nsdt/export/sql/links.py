"""From a row's scores to its prediction and probabilities, in SQL that cannot overflow."""

from collections.abc import Sequence
from typing import NamedTuple

from nsdt.export.sql.dialects import Dialect
from nsdt.export.sql.text import NEXT_LINE, case, chain
from nsdt.rules.model_file import Label
from nsdt.table.objectives import MAX_LOG_MEAN, Objective


class Link(NamedTuple):
    scores: list[str]  # the name under which it expects each output's score
    steps: dict[str, list[str]]  # the columns of each step that it needs after the scores
    results: list[str]  # the prediction, then each label's probability


def linked(sql: Dialect, objective: Objective, labels: Sequence[Label]) -> Link:
    match objective.link_name:
        case "logit":
            return _sigmoid(*map(sql.literal, labels))
        case "softmax":
            return _softmax(sql, list(map(sql.literal, labels)))
        case "log":
            return Link(["log_amount"], {}, [_exp(sql, "log_amount")])
        case "identity":
            return Link(["amount"], {}, ["amount"])


def _sigmoid(first: str, second: str) -> Link:
    half = "0.5e0 * tanh(log_odds / 2)"
    prediction = case([(f"0.5e0 + {half} > 0.5e0", second)], first)
    return Link(["log_odds"], {}, [prediction, f"0.5e0 - {half}", f"0.5e0 + {half}"])


def _softmax(sql: Dialect, labels: list[str]) -> Link:
    """Subtract the top score before exp. Of equal scores, the first class is predicted."""
    scores = [f"score_{n}" for n in range(1, len(labels) + 1)]
    odds = [f"odds_{n}" for n in range(1, len(labels) + 1)]
    by_label = [
        (f"{score} = top_score", label) for score, label in zip(scores, labels, strict=True)
    ]
    steps = {
        "top": [*scores, f"{sql.greatest(scores)} AS top_score"],
        "odds": [
            f"{case(by_label, labels[-1], NEXT_LINE)} AS top_label",
            *(f"{_exp(sql, f'{s} - top_score')} AS {o}" for s, o in zip(scores, odds, strict=True)),
        ],
        "total": ["top_label", *odds, f"{chain(odds, ' + ')} AS total"],
    }
    return Link(scores, steps, ["top_label", *(f"{name} / total" for name in odds)])


def _exp(sql: Dialect, x: str) -> str:
    low, high = sql.number(-MAX_LOG_MEAN), sql.number(MAX_LOG_MEAN)
    return f"exp({case([(f'{x} < {low}', low), (f'{x} > {high}', high)], x)})"
