"""The HTML report and the notebook's table: their contents, and the filters of their templates."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic import TypeAdapter, ValidationError

from nsdt.atomic import write_text
from nsdt.errors import InputError, count_of
from nsdt.explain.effects import (
    outcome,
    row_weights,
    sampled,
    score_decimals,
    score_phrase,
    score_word,
    shapes,
)
from nsdt.explain.html import charts
from nsdt.explain.html.quality import Quality, amount, quality
from nsdt.explain.reasons import Explanation, Step, explain_row, feature_effects
from nsdt.explain.review import review
from nsdt.explain.scores import (
    SCORES_OF_TASK,
    labelled_rows,
    predicted_classes,
    score_text,
    score_titles,
)
from nsdt.rules import printing
from nsdt.rules.card import Card, Table, card, has_card
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import idle_text, part_conditions, used_columns
from nsdt.rules.text import quoted
from nsdt.table.cells import cell_text
from nsdt.table.columns import Floats, NumericColumn, Reading
from nsdt.table.objectives import MAX_LOG_MEAN
from nsdt.table.schema import MIN_SHARED_ROWS
from nsdt.table.scores import AnyScores

N_STEPS = 8  # rules with a bar of their own in the waterfall
N_NOTEBOOK_RULES = 50
MIN_GROUPED = 10_000  # a column that stays below this may hold years, so it gets no separators

_CLASS_WEIGHTS = (
    "the model was fitted with class weights, so its probabilities overstate the classes that "
    "have the larger weights, as the calibration plot shows; use them to rank rows, not as rates"
)
_LETTERS = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # of the scripts written from right to left
_RIGHT_TO_LEFT = re.compile(rf"[{_LETTERS}](?:[\d _.\u200c\u200d-]*[{_LETTERS}])*")
_LONG_NUMBER = re.compile(r"(?<![\d.])\d{5,}")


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
    """The explained row."""

    row: int  # from 1
    row_id: str  # such as "customer 1042", or empty
    explanation: Explanation
    bars: list[Bar]
    actual: str | None  # its label or amount
    exposure: float | None


@dataclass(frozen=True)
class Page:
    rules: RuleModel
    source: str
    notices: Sequence[str]  # about the rows
    cautions: Sequence[str]  # about the model
    n_rows: int
    n_sampled: int  # the rows that the effects and the importance are averaged over
    is_weighted: bool
    weight_name: str | None  # None if the weights were given without one
    n_labelled: int
    quality: Quality | None  # None with too few labelled rows
    held_out: dict[str, AnyScores]  # as `nsdt fit` noted them
    importance: dict[str, float]
    features: dict[str, charts.Histogram | charts.LevelBars]
    effects: dict[str, charts.Effect]
    card: Card | None  # of ramp rules
    decision: Decision
    agreement: float | None  # of the predicted classes, when the rules are read as true/false
    crisp_change: float  # the mean absolute change of the predictions when they are read so
    validity: dict[str, float | None]


def write_report(
    model: RuleModel, X: Any, y: Any, path: str | os.PathLike[str], **options: Any
) -> None:
    """An index that has a name, or that is not row numbers, gives the explained row its id."""
    check_suffix(Path(path))
    frame = model.frame(X)
    index, ids = frame.index.to_flat_index(), None
    if index.name is not None or not index.equals(pd.RangeIndex(len(frame))):
        ids = pd.Series(index, name=index.name or "index")
    write_text(Path(path), render(build_page(model, frame, y, ids=ids, **options)))


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"the report is an HTML page, so it cannot be {path.name!r}; end the name in .html. "
            "For a PDF, open the page and print it from the browser"
        )


def build_page(
    model: RuleModel,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    row: int | None = None,
    source: str = "",
    notices: Sequence[str] = (),
    ids: pd.Series | None = None,
) -> Page:
    """`y` has each row's label or amount, and is missing where a row has none.

    Weights and exposure default to the columns that the fit had. `row` counts from 1; without it,
    the row with the highest probability or amount is explained.
    """
    model.require_product("the report")
    frame = model.frame(X)
    if len(frame) == 0:
        raise InputError("the table has no rows to report on")
    if row is not None and not 1 <= row <= len(frame):
        raise InputError(f"there is no row {row}; choose one from 1 to {len(frame)}")
    reading, weight = model.read(frame), row_weights(model, frame, sample_weight)
    predictions, crisp = model.predictions(reading), model.crisp().predictions(reading)
    highest = int(model.objective.targets_from(predictions).max(axis=0).argmax())
    position = highest if row is None else row - 1
    exposure = frame.get(model.exposure) if exposure is None else exposure

    n_rows = np.ones(len(frame), np.intp) if weight is None else (weight > 0).astype(np.intp)
    is_known, scores, actual = np.zeros(len(frame), dtype=bool), None, None
    if y is not None:
        labelled, is_known = labelled_rows(model, frame, y, weight, exposure)
        n_rows[is_known] *= labelled.repeats
        if n_rows[is_known].sum() >= MIN_SHARED_ROWS:
            scores = quality(labelled, n_rows[is_known], predictions[is_known], crisp[is_known])
        if is_known[position]:
            value = labelled.amounts[is_known[:position].sum()]
            actual = quoted(str(model.labels[value])) if model.labels else amount(value, 6)

    def mean(values: Floats) -> float:
        return float(np.average(values.reshape(len(frame), -1).mean(axis=1), weights=weight))

    shown = _for_display(model)
    sample, sample_weights = sampled(reading, weight)
    sizes = charts.Sizes(np.ones(len(frame)) if weight is None else weight, n_rows)
    features = _features(shown, reading, sizes)
    explanation = explain_row(shown, frame.iloc[[position]])
    return Page(
        rules=shown,
        source=source,
        notices=notices,
        cautions=_cautions(model, reading, weight),
        n_rows=len(frame),
        n_sampled=len(sample),
        is_weighted=weight is not None and bool(np.ptp(weight)),
        weight_name=model.sample_weight
        if sample_weight is None
        else getattr(sample_weight, "name", None),
        n_labelled=int(is_known.sum()),
        quality=scores,
        held_out=_held_out(model),
        importance=_importance(model, sample, sample_weights),
        features=features,
        effects={
            name: charts.effect(shape, features[name])
            for name, shape in shapes(shown, sample, sample_weights).items()
        },
        card=_card(shown, features),
        decision=Decision(
            row=position + 1,
            row_id=_row_id(ids, position),
            explanation=explanation,
            bars=_waterfall(explanation, smallest=0.5 / 10 ** score_decimals(model, 2)),
            actual=actual,
            exposure=_exposure_of(exposure, position, len(frame)),
        ),
        agreement=mean(predicted_classes(predictions) == predicted_classes(crisp))
        if model.labels
        else None,
        crisp_change=mean(np.abs(predictions - crisp)),
        validity=model.validity(),
    )


def _cautions(model: RuleModel, reading: Reading, weight: Floats | None) -> list[str]:
    """Return what the command that made the model warned of, or else review it on these rows."""

    def noted(key: str, kind: type, default: Any) -> Any:  # notes are free-form
        return model.notes[key] if isinstance(model.notes.get(key), kind) else default

    leaks, queries = noted("leaks", dict, {}), noted("review", list, None)
    found = [leaks[name] for name in used_columns(model) if name in leaks]
    found += noted("cautions", list, [])
    is_noted = any("class-weight" in str(caution) for caution in found)
    if len(set(model.refitting.class_weights)) > 1 and not is_noted:
        found.append(_CLASS_WEIGHTS)
    return list(map(str, found + (review(model, reading, weight) if queries is None else queries)))


def _held_out(model: RuleModel) -> dict[str, AnyScores]:
    adapter = TypeAdapter(SCORES_OF_TASK[model.objective.task])
    try:
        noted = TypeAdapter(dict[str, Any]).validate_python(model.notes.get("scores", {}))
        return {name: adapter.validate_python(scores) for name, scores in noted.items()}
    except ValidationError:  # notes are free-form
        return {}


def _importance(model: RuleModel, reading: Reading, weight: Floats | None) -> dict[str, float]:
    effects = feature_effects(model, reading).abs().items()
    means = {str(name): float(np.average(sizes, weights=weight)) for name, sizes in effects}
    return dict(sorted(means.items(), key=lambda item: -item[1]))


def _features(
    model: RuleModel, reading: Reading, sizes: charts.Sizes
) -> dict[str, charts.Histogram | charts.LevelBars]:
    features: dict[str, charts.Histogram | charts.LevelBars] = {}
    for name, column in used_columns(model).items():
        uses = [c for rule in model for c in rule.conditions if c.column.name == name]
        values, n_trained = reading.values[name], model.n_reference_rows or 0
        if column.type == "numeric":
            features[name] = charts.histogram(column, values, sizes, uses)
        else:
            features[name] = charts.level_bars(column, values, sizes, uses, n_trained)
    return features


def _card(model: RuleModel, features: dict[str, Any]) -> Card | None:
    """Return the card without the names of rare levels, which an older model file may hold."""
    if not (model.rules and has_card(model)):
        return None

    def without_rare_levels(table: Table) -> Table:
        if table.column.type == "numeric":
            return table
        named = features[table.column.name].searchable
        rare = {quoted(level) for level in set(table.column.levels) - set(named)}
        names = (tuple(n for n in row.names if n not in rare) for row in table.rows)
        rows = (replace(row, names=n) for row, n in zip(table.rows, names, strict=True))
        return replace(table, rows=tuple(rows))

    whole = card(model)
    return replace(whole, tables=tuple(map(without_rare_levels, whole.tables)))


def _waterfall(explanation: Explanation, smallest: float) -> list[Bar]:
    shown = [step for step in explanation.steps[:N_STEPS] if abs(step.contribution) >= smallest]
    bars = [Bar("Intercept", 0.0, explanation.intercept)]
    for step in shown:
        start = bars[-1].end
        bars.append(Bar(f"Rule {step.number}", start, start + step.contribution, step))
    if rest := explanation.steps[len(shown) :]:
        start, title = bars[-1].end, count_of(len(rest), "other rule")
        end = start + sum(step.contribution for step in rest)
        others = tuple(step for step in rest if abs(step.contribution) >= smallest)
        bars.append(Bar(title, start, end, others=others, n_small=len(rest) - len(others)))
    return bars


def _row_id(ids: pd.Series | None, position: int) -> str:
    if ids is None or pd.isna(ids.iloc[position]):
        return ""
    return f"{quoted(str(ids.name))} {quoted(cell_text(ids.iloc[position]))}"


def _exposure_of(exposure: Any, position: int, n_rows: int) -> float | None:
    if np.shape(exposure) != (n_rows,):
        return None
    size = pd.to_numeric(np.asarray(exposure)[position], errors="coerce")
    return float(size) if pd.notna(size) and size > 0 else None


def render(page: Page) -> str:
    return _templates(page.rules).get_template("page.html").render(vars(page))


def table_html(model: RuleModel) -> str:
    template = _templates(model).get_template("notebook.html")
    shown = _for_display(model)
    by_column = card(shown) if has_card(shown) else None
    return template.render(rules=shown, card=by_column, n_shown=N_NOTEBOOK_RULES)


def _templates(model: RuleModel) -> Environment:
    decimals = score_decimals(model, 2)

    def signed(score: float) -> str:
        return f"{score:+z,.{decimals}f}".replace("-", "−")

    def factor(score: float) -> str:
        return f"×{amount(math.exp(min(score, MAX_LOG_MEAN)), decimals + 1)}"

    def mean(value: float | None) -> str:
        """Print an amount finely enough to show the model's effects."""
        if value is None:
            return "–"
        is_linear = model.objective.link_name == "identity"
        size = math.floor(math.log10(abs(value))) if is_linear and 0 < abs(value) < math.inf else 1
        return amount(value, min(max(decimals + size + 1, 4), 12))

    environment = Environment(
        loader=PackageLoader("nsdt.explain.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        name=lambda value: quoted(str(value)),
        count="{:,.0f}".format,
        signed=signed,
        factor=factor,
        effect=factor if model.objective.link_name == "log" else signed,
        size=lambda value, extra=0: f"{value:,.{score_decimals(model, 2 + extra)}f}",
        amount=mean,
        grouped=lambda text: _LONG_NUMBER.sub(lambda number: f"{int(number[0]):,}", text),
        percent=lambda share: "–" if share is None else f"{share:.1%}",
        score=lambda scores, key: score_text(scores, key, "–"),
        # Without <bdi>, a browser moves an Arabic or Hebrew name among the numbers beside it.
        isolated=lambda html: Markup(_RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(html))),
    )
    environment.globals.update(
        zip=zip,
        count_of=count_of,
        curve=charts.curve,
        interval_chart=charts.interval_chart,
        printing=printing,
        part_conditions=part_conditions,
        idle_text=idle_text,
        min_shared_rows=MIN_SHARED_ROWS,
        task=model.objective.task,
        link=model.objective.link_name,
        outcome=outcome(model),
        score_word=score_word(model),
        score_phrase=score_phrase(model),
        score_titles=score_titles(model.objective),
    )
    return environment


@dataclass(frozen=True)
class _DisplayColumn(NumericColumn):
    """Prints its values as a person would write them, without losing a digit."""

    def format(self, value: float) -> str:
        text = super().format(value)
        if self.is_date:
            return f"{text} UTC" if ":" in text else text
        if 1e-9 <= abs(value) < 1:
            return np.format_float_positional(value)
        if max(abs(self.low), abs(self.high), abs(value)) < MIN_GROUPED:
            return text
        return f"{float(value) + 0.0:,}".removesuffix(".0")


def _for_display(model: RuleModel) -> RuleModel:
    return model.with_columns(
        _DisplayColumn(**{field.name: getattr(column, field.name) for field in fields(column)})
        for column in model.columns
        if column.type == "numeric"
    )
