"""The HTML report and the notebook's table."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from nsdt.atomic import write_text
from nsdt.errors import InputError
from nsdt.explain.effects import outcome, score_decimals, score_phrase, score_word
from nsdt.explain.html import charts
from nsdt.explain.html.effects import Effect, effects
from nsdt.explain.html.quality import Quality, quality
from nsdt.explain.html.waterfall import Decision, decision
from nsdt.explain.reasons import feature_effects
from nsdt.explain.review import noted_warnings
from nsdt.explain.scores import (
    SCORES_OF_TASK,
    labelled_rows,
    predicted_classes,
    score_text,
    score_titles,
)
from nsdt.rules.model import RuleModel
from nsdt.rules.printing import amount_text, legend
from nsdt.rules.rule import idle_text, part_conditions
from nsdt.rules.text import quoted
from nsdt.table.cells import cell_text
from nsdt.table.columns import Floats, NumericColumn
from nsdt.table.objectives import MAX_LOG_MEAN
from nsdt.table.rows import Rows
from nsdt.table.scores import AnyScores

MIN_GROUPED = 10_000  # a column that stays below this may hold years


@dataclass(frozen=True)
class _DisplayColumn(NumericColumn):
    def format(self, value: float) -> str:
        text = super().format(value)
        if self.is_date:
            return f"{text} UTC" if ":" in text else text
        if max(abs(self.low), abs(self.high), abs(value)) < MIN_GROUPED:
            return text
        return f"{float(value) + 0.0:,}".removesuffix(".0")


def for_display(rules: RuleModel) -> RuleModel:
    columns = [
        _DisplayColumn(**{field.name: getattr(column, field.name) for field in fields(column)})
        for column in rules.columns
        if column.type == "numeric"
    ]
    return rules.with_columns(columns)


MAX_IMPORTANCE_ROWS = 2_000


@dataclass(frozen=True)
class Page:
    rules: RuleModel
    source: str
    notices: Sequence[str]  # about the rows
    cautions: Sequence[str]  # about the model
    n_rows: int
    quality: Quality | None  # None without labels
    held_out: dict[str, AnyScores]  # as `nsdt fit` noted them
    importance: dict[str, float]
    features: dict[str, charts.Histogram | charts.LevelBars]
    effects: dict[str, Effect]
    decision: Decision
    agreement: float | None  # of the predicted classes, when the rules are read as true/false
    crisp_change: float  # the mean absolute change of the predictions when they are read so
    validity: dict[str, float | None]


def build_page(
    rules: RuleModel,
    X: Any,
    y: NDArray[Any] | None,
    *,
    exposure: Floats | None = None,
    row: int | None = None,
    source: str = "",
    notices: Sequence[str] = (),
    ids: pd.Series | None = None,
) -> Page:
    """`y` is the index of each row's label, or its amount, and NaN where a row has none.

    `row` counts from 1; without it, the row with the highest probability or amount is explained.
    """
    frame = rules.frame(X)
    if len(frame) == 0:
        raise InputError("the table has no rows to report on")
    if row is not None and not 1 <= row <= len(frame):
        raise InputError(f"there is no row {row}; choose one from 1 to {len(frame)}")
    y = np.full(len(frame), np.nan) if y is None else np.asarray(y, dtype=float)
    known = ~np.isnan(y)
    actual = Rows(frame, rules.response, y if exposure is None else y / exposure, None, exposure)
    labelled = actual.take(known)
    if rules.labels:
        labelled = replace(labelled, y=labelled.y.astype(np.intp))
    predictions, crisp = rules.predictions(frame), rules.crisp().predictions(frame)
    sample = frame.sample(min(len(frame), MAX_IMPORTANCE_ROWS), random_state=0)
    importance = feature_effects(rules, sample).abs().mean().sort_values(ascending=False)
    highest = int(rules.objective.targets_from(predictions).max(axis=0).argmax())
    position = highest if row is None else row - 1
    shown = for_display(rules)
    features, row_id = _features(shown, frame), _row_id(ids, position)
    return Page(
        rules=shown,
        source=source,
        notices=notices,
        cautions=noted_warnings(rules, frame),
        n_rows=len(frame),
        quality=quality(rules, labelled, predictions[known], crisp[known]) if known.any() else None,
        held_out=_held_out(rules),
        importance=importance.to_dict(),
        features=features,
        effects=effects(shown, frame, features),
        decision=decision(shown, frame.iloc[[position]], position + 1, actual.y[position], row_id),
        agreement=_agreement(predictions, crisp) if rules.labels else None,
        crisp_change=float(np.abs(predictions - crisp).mean()),
        validity=rules.validity(),
    )


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"the report is an HTML page, so it cannot be {path.name!r}; end the name in .html. "
            "For a PDF, open the page and print it from the browser"
        )


def render(page: Page) -> str:
    return templates_for(page.rules).get_template("page.html").render(vars(page))


def templates_for(rules: RuleModel) -> Environment:
    decimals = score_decimals(rules, 2)
    environment = Environment(
        loader=PackageLoader("nsdt.explain.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        name=lambda value: quoted(str(value)),
        count="{:,}".format,
        signed=lambda value: f"{value:+z,.{decimals}f}".replace("-", "−"),
        size=lambda value, extra=0: f"{value:,.{score_decimals(rules, 2 + extra)}f}",
        factor=lambda value: f"×{amount_text(math.exp(min(value, MAX_LOG_MEAN)), 3)}",
        amount=lambda value: "–" if value is None else amount_text(value),
        percent=lambda share: "–" if share is None else f"{share:.1%}",
        score=lambda scores, key: score_text(scores, key, "–"),
    )
    environment.globals.update(
        zip=zip,
        legend=legend,
        part_conditions=part_conditions,
        idle_text=idle_text,
        level_mask=charts.level_mask,
        score_phrase=score_phrase(rules),
        task=rules.objective.task,
        link=rules.objective.link_name,
        outcome=outcome(rules),
        score_word=score_word(rules),
        score_titles=score_titles(rules.objective),
    )
    return environment


def _row_id(ids: pd.Series | None, position: int) -> str:
    if ids is None or pd.isna(ids.iloc[position]):
        return ""
    return f"{quoted(str(ids.name))} {quoted(cell_text(ids.iloc[position]))}"


def _agreement(probabilities: Floats, crisp: Floats) -> float:
    return float(np.mean(predicted_classes(probabilities) == predicted_classes(crisp)))


def _held_out(rules: RuleModel) -> dict[str, AnyScores]:
    adapter = TypeAdapter(SCORES_OF_TASK[rules.objective.task])
    try:
        noted = TypeAdapter(dict[str, Any]).validate_python(rules.notes.get("scores", {}))
        return {name: adapter.validate_python(scores) for name, scores in noted.items()}
    except ValidationError:  # notes are free-form
        return {}


def _features(
    rules: RuleModel, frame: pd.DataFrame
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


def write_report(
    rules: RuleModel, X: Any, y: Any, path: str | os.PathLike[str], row: int | None, exposure: Any
) -> None:
    """An index that has a name, or that is not row numbers, gives the explained row its id."""
    check_suffix(Path(path))
    frame = rules.frame(X)
    outcomes = sizes = None
    if y is not None:
        actual, is_known = labelled_rows(rules, frame, y, None, exposure)
        outcomes = np.full(len(frame), np.nan)
        outcomes[is_known] = actual.amounts
        sizes = None
        if actual.exposure is not None:
            sizes = np.ones(len(frame))
            sizes[is_known] = actual.exposure
    index, ids = frame.index.to_flat_index(), None
    if index.name is not None or not index.equals(pd.RangeIndex(len(frame))):
        ids = pd.Series(index, name=index.name or "index")
    page = build_page(rules, frame, outcomes, exposure=sizes, row=row, ids=ids)
    write_text(Path(path), render(page))


N_RULES = 50


def table_html(rules: RuleModel) -> str:
    template = templates_for(rules).get_template("notebook.html")
    return template.render(rules=for_display(rules), n_shown=N_RULES)
