"""The HTML report: `build_page` computes everything, and `render` only lays it out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from nsdt.errors import InputError
from nsdt.explain.decision import Check, steps, value_text
from nsdt.explain.page import charts
from nsdt.explain.reasons import average_logit, feature_effects
from nsdt.metrics import TITLES, Scores, score
from nsdt.rules.legend import legend
from nsdt.rules.rule import idle_text, part_conditions, used_columns
from nsdt.rules.ruleset import RuleSet
from nsdt.rules.text import quoted
from nsdt.tabular.frames import matching_frame
from nsdt.wording import count_of

MAX_IMPORTANCE_ROWS = 2_000
N_STEPS = 8
N_REASONS = 5


@dataclass(frozen=True)
class Quality:
    model: Scores
    crisp: Scores  # of the rules read as true/false
    roc: str
    calibration: list[tuple[float, float, int]]


@dataclass(frozen=True)
class Bar:
    """One step of the waterfall, from `start` to `end` in log-odds."""

    title: str
    start: float
    end: float
    rule_number: int | None = None
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True)
class Decision:
    row: int
    bars: list[Bar]
    probability: float
    actual: str | None
    average_logit: float
    reasons: list[tuple[str, str, float]]  # feature, value, effect


@dataclass(frozen=True)
class Page:
    rules: RuleSet
    source: str
    notices: Sequence[str]
    n_rows: int
    quality: Quality | None  # None without labels
    held_out: dict[str, Scores]  # as `nsdt fit` noted them
    importance: dict[str, float]
    features: dict[str, charts.Histogram | charts.LevelBars]
    decision: Decision
    agreement: float
    validity: dict[str, float | None]


def build_page(
    rules: RuleSet,
    X: Any,
    y: NDArray[Any] | None,
    *,
    row: int | None = None,
    source: str = "",
    notices: Sequence[str] = (),
) -> Page:
    """`y` is 1 for the second label, 0 for the first, and NaN where a row has none.

    `row` counts from 1; without it, the row with the highest probability is explained.
    """
    frame = matching_frame(X, [column.name for column in rules.columns], needed=used_columns(rules))
    if len(frame) == 0:
        raise InputError("the table has no rows to report on")
    if row is not None and not 1 <= row <= len(frame):
        raise InputError(f"there is no row {row}; choose one from 1 to {len(frame)}")
    y = np.full(len(frame), np.nan) if y is None else np.asarray(y, dtype=float)
    probability = rules.predict_proba(frame)[:, 1]
    crisp = rules.crisp().predict_proba(frame)[:, 1]
    sample = frame.sample(min(len(frame), MAX_IMPORTANCE_ROWS), random_state=0)
    importance = feature_effects(rules, sample).abs().mean().sort_values(ascending=False)
    position = int(probability.argmax()) if row is None else row - 1
    return Page(
        rules=rules,
        source=source,
        notices=notices,
        n_rows=len(frame),
        quality=_quality(y, probability, crisp),
        held_out=_held_out(rules),
        importance=importance.to_dict(),
        features=_features(rules, frame),
        decision=_decision(rules, frame.iloc[[position]], position + 1, y[position]),
        agreement=float(np.mean((probability > 0.5) == (crisp > 0.5))),
        validity=rules.validity(),
    )


def render(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("nsdt.explain.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        name=lambda value: quoted(str(value)),
        count="{:,}".format,
        signed=lambda value: f"{value:+z.2f}".replace("-", "−"),
        percent=lambda share: "–" if share is None else f"{share:.1%}",
        score=lambda value: "–" if value is None else f"{value:.3f}",
    )
    environment.globals.update(
        zip=zip,
        legend=legend,
        score_titles=TITLES,
        part_conditions=part_conditions,
        idle_text=idle_text,
    )
    return environment.get_template("page.html").render(vars(page))


def _quality(y: NDArray[Any], probability: NDArray[Any], crisp: NDArray[Any]) -> Quality | None:
    known = ~np.isnan(y)
    if not known.any():
        return None
    y, probability = y[known], probability[known]
    return Quality(
        model=score(y, probability),
        crisp=score(y, crisp[known]),
        roc=charts.roc_points(y, probability),
        calibration=charts.calibration(y, probability),
    )


def _held_out(rules: RuleSet) -> dict[str, Scores]:
    try:
        return TypeAdapter(dict[str, Scores]).validate_python(rules.notes.get("scores", {}))
    except ValidationError:  # notes are free-form
        return {}


def _features(
    rules: RuleSet, frame: pd.DataFrame
) -> dict[str, charts.Histogram | charts.LevelBars]:
    uses = defaultdict(list)
    for rule in rules:
        for condition in rule.conditions:
            uses[condition.column.name].append(condition)
    return {
        column.name: charts.histogram(column, frame[column.name], uses[column.name])
        if column.type == "numeric"
        else charts.level_bars(column, frame[column.name])
        for column in rules.columns
        if column.name in uses
    }


def _decision(rules: RuleSet, row: pd.DataFrame, number: int, label: float) -> Decision:
    every_step = steps(rules, row)
    shown = [step for step in every_step[:N_STEPS] if abs(step.contribution) >= 0.005]
    bars = [Bar("Intercept", 0.0, rules.intercept)]
    for step in shown:
        start = bars[-1].end
        title = f"Rule {step.number}"
        bars.append(Bar(title, start, start + step.contribution, step.number, step.checks))
    if rest := every_step[len(shown) :]:
        start, title = bars[-1].end, count_of(len(rest), "other rule")
        bars.append(Bar(title, start, start + sum(step.contribution for step in rest)))

    columns = {column.name: column for column in rules.columns}
    effects = sorted(feature_effects(rules, row).iloc[0].items(), key=lambda pair: -abs(pair[1]))
    return Decision(
        row=number,
        bars=bars,
        probability=float(rules.predict_proba(row)[0, 1]),
        actual=None if np.isnan(label) else str(rules.labels[int(label)]),
        average_logit=average_logit(rules),
        reasons=[(n, value_text(columns[n], row[n]), effect) for n, effect in effects[:N_REASONS]],
    )
