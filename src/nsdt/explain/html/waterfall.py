"""The report's explanation of one row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nsdt.errors import count_of
from nsdt.explain.effects import outcome, score_decimals
from nsdt.explain.reasons import (
    Step,
    average_scores,
    explained_outputs,
    feature_effects,
    likeliest,
    steps,
    value_text,
)
from nsdt.rules.model import RuleModel
from nsdt.rules.printing import amount_text
from nsdt.rules.rule import weight_matrix

N_STEPS = 8
N_REASONS = 5


@dataclass(frozen=True)
class Bar:
    """One step of the waterfall, from the score `start` to the score `end`."""

    title: str
    start: float
    end: float
    step: Step | None = None  # if the bar is one rule
    others: tuple[Step, ...] = ()  # if it is the rest, those that show in the printed decimals
    n_small: int = 0  # and the number of the rest that do not


@dataclass(frozen=True)
class Decision:
    """Of many classes, all of this is about the predicted one."""

    row: int
    row_id: str  # such as "customer 1042", or empty
    outcome: str
    bars: list[Bar]
    prediction: float  # a probability or an amount
    prediction_text: str
    rivals: list[tuple[str, float]]  # of many classes, the next likeliest
    actual: str | None
    average_score: float
    reasons: list[tuple[str, str, float]]  # feature, value, effect


def decision(
    rules: RuleModel, row: pd.DataFrame, number: int, rate: float, row_id: str
) -> Decision:
    """`rate` is the row's class index or its amount per unit of exposure, or NaN if unknown."""
    output = int(explained_outputs(rules, row)[0])
    prediction = float(rules.objective.targets_from(rules.predictions(row))[output, 0])
    actual = None
    if not np.isnan(rate):
        actual = str(rules.labels[int(rate)]) if rules.labels else amount_text(rate)
    columns = {column.name: column for column in rules.columns}
    effects = sorted(feature_effects(rules, row).iloc[0].items(), key=lambda pair: -abs(pair[1]))
    return Decision(
        row=number,
        row_id=row_id,
        outcome=outcome(rules, output),
        bars=_bars(rules, row, output),
        prediction=prediction,
        prediction_text=f"{prediction:.1%}" if rules.labels else amount_text(prediction),
        rivals=likeliest(rules, row)[1:] if len(rules.labels) > 2 else [],
        actual=actual,
        average_score=float(average_scores(rules)[output]),
        reasons=[(n, value_text(columns[n], row[n]), effect) for n, effect in effects[:N_REASONS]],
    )


def _bars(rules: RuleModel, row: pd.DataFrame, output: int) -> list[Bar]:
    every_step, smallest = steps(rules, row, output), 0.5 / 10 ** score_decimals(rules, 2)
    shown = [step for step in every_step[:N_STEPS] if abs(step.contribution) >= smallest]
    bars = [Bar("Intercept", 0.0, float(weight_matrix(rules.intercept, ())[0, output]))]
    for step in shown:
        start = bars[-1].end
        title = f"Rule {step.number}"
        bars.append(Bar(title, start, start + step.contribution, step))
    if rest := every_step[len(shown) :]:
        start, title = bars[-1].end, count_of(len(rest), "other rule")
        end = start + sum(step.contribution for step in rest)
        others = tuple(step for step in rest if abs(step.contribution) >= smallest)
        bars.append(Bar(title, start, end, others=others, n_small=len(rest) - len(others)))
    return bars
