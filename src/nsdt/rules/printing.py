"""A model as text to read: ramp rules as a card, and NSDT's rules one by one."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from nsdt.errors import count_of
from nsdt.rules.card import Card, Joint, Row, Table, card, has_card, weight_decimals
from nsdt.rules.conditions import Exact
from nsdt.rules.model import RowStatistics, RuleModel
from nsdt.rules.rule import PerOutput, Rule, used_columns
from nsdt.rules.text import quoted
from nsdt.table.columns import Column
from nsdt.table.objectives import MAX_LOG_MEAN
from nsdt.table.schema import MIN_SHARED_ROWS

LABEL_WIDTH = 40  # a longer group of levels continues on the next line

_TABLES = (
    "Conditions are soft. In brackets: the truth from the lowest to the highest bin and the\n"
    "values where it lies between 0.25 and 0.75, or the least sure levels of a set."
)
_RAMPS = (
    "A rule's truth is the product of the truths of its conditions. 'age above 40…60' is 0 at 40,\n"
    "0.5 at 50 and 1 at 60; 'below' is the reverse. A missing value has the truth in brackets."
)
_MULTIPLIERS = "A true rule multiplies the prediction by exp(weight), which is printed after ×."
_ROUNDED = "≈ marks a rounded number; `nsdt rules --out rules.txt` writes the exact rules."


def describe(model: RuleModel, max_rules: int | None, points: Sequence[float] | None = None) -> str:
    """Do what `RuleSet.describe` documents."""
    numbers = range(1, len(model) + 1)[:max_rules]
    if has_card(model) or points is not None:
        whole = card(model, points)
        shown = replace(
            whole,
            tables=tuple(table for table in whole.tables if table.numbers[0] in numbers),
            joint=tuple(joint for joint in whole.joint if joint.number in numbers),
        )
        paragraphs = ["\n".join(card_notes(model, whole)), *_card_paragraphs(model, shown, whole)]
        n_shown = sum(len(table.numbers) for table in shown.tables) + len(shown.joint)
    else:
        paragraphs, n_shown = _rule_paragraphs(model, len(numbers)), len(numbers)
    if n_shown < len(model):
        paragraphs.append(f"… and {count_of(len(model) - n_shown, 'more rule')}")
    return "\n\n".join(paragraphs)


def _rule_paragraphs(model: RuleModel, n_rules: int) -> list[str]:
    rules, decimals = model.rules[:n_rules], weight_decimals(model)
    start = weight_text(model, model.intercept, decimals)
    head = [f"{score_name(model)}: {start}, plus each weight times its truth."]
    if model.tnorm != "product":
        head.append(f"A rule's truth is the {model.tnorm} t-norm of its conditions' truths.")
    head += [_MULTIPLIERS] if model.objective.link_name == "log" else []
    return [
        "\n".join([*head, *legend(rules)]),
        *(
            f"Rule {number}, importance {amount_text(rule.importance, 3)}\n"
            + rule.text(weight_text(model, rule.weight, decimals), outcome_text(model, rule))
            for number, rule in enumerate(rules, start=1)
        ),
    ]


def _card_paragraphs(model: RuleModel, shown: Card, whole: Card) -> list[str]:
    tables = _aligned([_wrapped(model, shown, table) for table in shown.tables])
    for place, table in enumerate(shown.tables):
        if note := _joint_note(whole, table):
            tables[place] += f"\n  {note}"
    notes = missing_notes(shown) + [_ROUNDED] * any("≈" in text for text in tables)
    paragraphs = tables + ["\n".join(notes)] * bool(notes)
    if shown.joint:
        title = "Joint rules: each adds its weight times its truth."
        paragraphs.append("\n".join([title, *legend([joint.rule for joint in shown.joint])]))
    return paragraphs + [_joint_text(model, shown, joint) for joint in shown.joint]


def _joint_note(shown: Card, table: Table) -> str:
    numbers = [str(j.number) for j in shown.joint if table.column.name in used_columns([j.rule])]
    rules = "rules" if len(numbers) > 1 else "rule"
    return f"(also in joint {rules} {', '.join(numbers)})" if numbers else ""


def table_title(shown: Card, table: Table) -> str:
    """Name the column, and the joint rules that hold the rest of its effect."""
    return f"{quoted(table.column.name)} {_joint_note(shown, table)}".rstrip()


def card_notes(model: RuleModel, shown: Card) -> list[str]:
    """Return the sentences that explain a card. The first gives its starting score."""
    parts = ["one effect from each table"] * bool(shown.tables)
    parts += ["the joint rules"] * bool(shown.joint)
    rest = f"then add {', and '.join(parts)}" if parts else "and add nothing"
    start = _per_output_text(model, shown.start.tolist(), shown.decimals)
    outcome, link = outcome_name(model), model.objective.link_name
    if points := shown.points:
        change = "more" if points.doubling > 0 else "fewer"
        notes = [
            f"Points for {outcome}: start at {start.lstrip('+')}, {rest}.",
            f"{points.score:g} points are odds of {points.odds:g} to 1 against {outcome}, and "
            f"{abs(points.doubling):g} {change} double those odds.",
            f"Rounding to whole points moves a total by at most "
            f"{math.ceil(10 * shown.rounding_error) / 10:g}.",
        ]
    else:
        prediction = _outcome(model, model.objective.inverse_link(shown.start)[0], shown.decimals)
        if noun := {"logit": "chance", "log": "prediction"}.get(link):
            start += f" (a {noun} of {prediction})"
        meaning = {
            "logit": f"A positive effect makes {outcome} more likely than at the table's base.",
            "log": "An effect multiplies the prediction by its relativity, against the base's ×1.",
            "softmax": "A class's chance is exp(its score), divided by the sum of all of these.",
        }
        notes = [f"{score_name(model)}: start at {start}, {rest}."]
        notes += [meaning.get(link, "An effect is measured from its table's base.")] * bool(parts)
    if len(set(model.refitting.class_weights)) > 1:
        notes.append("The fit weighted the classes, so its odds are not those of the rows.")
    return notes + _table_notes(model, shown) if parts else notes


def _table_notes(model: RuleModel, shown: Card) -> list[str]:
    rows = [row for table in shown.tables for row in printed_rows(table)]
    notes = []
    if any(map(_slopes, rows)):
        notes.append(
            "A range includes its upper end. If it has two effects, a straight line joins them."
        )
    if any(row.is_gap for table in shown.tables for row in table.rows):
        notes.append("A number between two rows of a table is on the straight line between them.")
    if shown.interval_level:
        notes.append("The interval of a range is for its end that is farther from the base.")
    if any(row.statistics for row in rows) or any(joint.statistics for joint in shown.joint):
        what = f"the mean {outcome_name(model)}"
        if model.labels:
            what = "the share with " + (
                outcome_name(model) if len(model.labels) == 2 else "a class"
            )
        weighted = f", weighted by {quoted(model.sample_weight)}" if model.sample_weight else ""
        notes.append(f"Actual: {what} in training{weighted}. Expected: the model's prediction.")
    else:
        notes.append("`nsdt refit --keep-weights` adds the shares of rows, actual and expected.")
    return notes


def missing_notes(shown: Card) -> list[str]:
    """Return the sentence for under the tables, if `printed_rows` leaves out any row."""
    unlisted = [t.column for t in shown.tables if t.rows[-1] not in printed_rows(t)]
    return [
        f"Where a table has no row for it, a missing value counts as: {_usual(unlisted)}"
    ] * bool(unlisted)


def printed_rows(table: Table) -> tuple[Row, ...]:
    """Leave out a gap, and the row for missing if it is empty and counts as the usual value."""
    statistics = table.rows[-1].statistics
    has_missing = statistics.share if statistics else table.column.missing_share
    rows = table.rows[:-1] if table.missing_is_usual and not has_missing else table.rows
    return tuple(row for row in rows if not row.is_gap)


def row_names(table: Table, row: Row) -> tuple[str, ...]:
    """Return a row's names, with a mark on the last one if the row holds the base."""
    mark = ""
    if row is min((r for r in table.rows if table.base in r.values and not r.is_gap), key=_slopes):
        end = "lower" if table.base == row.values[0] else "upper"
        mark = f" (base at its {end} end)" if _slopes(row) else " (base)"
    elif row is table.rows[-1] and table.missing_is_usual:
        mark = f" (as {_usual_value(table.column)})"
    return (*row.names[:-1], row.names[-1] + mark)


def card_cells(model: RuleModel, shown: Card, table: Table) -> list[list[str]]:
    """Return a table as text: its header, then a line for each row, or for each row and class."""
    rows = [replace(row, names=row_names(table, row)) for row in printed_rows(table)]
    return _with_header(model, shown, table_title(shown, table), rows)


def joint_cells(model: RuleModel, shown: Card) -> list[list[str]]:
    """Return the joint rules, of which there must be one, in the form of `card_cells`."""
    rows = []
    for joint in shown.joint:
        text, weights = " and ".join(map(str, joint.rule.conditions)), joint.rule.weights
        ends = np.array([weights, weights])
        rows.append(Row((text,), np.empty(0), ends, (joint.number,), joint.statistics))
    return _with_header(model, shown, "joint rules", rows)


def _with_header(model: RuleModel, shown: Card, title: str, rows: Sequence[Row]) -> list[list[str]]:
    lines = [line for row in rows for line in _cells(model, shown, row)]
    return [[title, *list(lines[0])[1:]], *([*line.values()] for line in lines)]


def _cells(model: RuleModel, shown: Card, row: Row) -> list[dict[str, str]]:
    lines, statistics, decimals = [], row.statistics, shown.decimals
    for output, effects in enumerate(row.effects.T.tolist()):
        cells = {"": row.label}
        if len(model.labels) > 2:
            cells["class"] = quoted(str(model.labels[output]))
        ends = effects if _slopes(row) else effects[:1]
        title = "points" if shown.points else "effect"
        cells[title] = " → ".join(_signed(end, decimals, mark="≈") for end in ends)
        if model.objective.link_name == "log":
            cells["relativity"] = " → ".join(multiplier_text(end, decimals) for end in ends)
        if shown.interval_level:
            interval = _interval(model, shown, statistics, output, row.far_end)
            cells[f"{shown.interval_level:.0%} interval"] = interval
        if statistics:
            cells |= {"rows": _count(statistics.n_rows), "share": f"{statistics.share:.1%}"}
            cells |= _outcomes(model, statistics, output, decimals)
        cells["rule"] = ", ".join(map(str, row.numbers))
        once = ("", "rows", "share", "rule") if output else ()
        lines.append({key: "" if key in once else text for key, text in cells.items()})
    return lines


def _slopes(row: Row) -> bool:
    return not np.allclose(row.effects[0], row.effects[1], rtol=1e-12, atol=0)


def _count(n_rows: float) -> str:
    return f"{n_rows:,.0f}" if n_rows >= MIN_SHARED_ROWS else amount_text(n_rows, 2)


def _outcomes(
    model: RuleModel, statistics: RowStatistics, output: int, decimals: int
) -> dict[str, str]:
    pairs = {"actual": statistics.actual, "expected": statistics.expected}
    return {k: _outcome(model, v[output], decimals) if v else "" for k, v in pairs.items()}


def _outcome(model: RuleModel, value: float, decimals: int) -> str:
    """Print a probability or an amount, finely enough to show the smallest effect."""
    if model.labels:
        return f"{value:.1%}" if not 0 < value < 0.01 else f"{amount_text(100 * value, 2)}%"
    if model.objective.link_name == "log":
        return amount_text(value, decimals + 2)
    return f"{value:.{decimals}f}" if decimals else amount_text(value)


def _interval(
    model: RuleModel, shown: Card, statistics: RowStatistics | None, output: int, end: int = 0
) -> str:
    if statistics is None or not statistics.lower:
        return ""
    bounds = statistics.lower[end][output], statistics.upper[end][output]
    if not any(bounds):  # the base
        return ""
    if model.objective.link_name == "log":
        return " to ".join(multiplier_text(bound, shown.decimals) for bound in bounds)
    return " to ".join(_signed(round(bound, shown.decimals), shown.decimals) for bound in bounds)


def _wrapped(model: RuleModel, shown: Card, table: Table) -> list[list[str]]:
    """Return `card_cells` with indented names, and long groups of levels over several lines."""
    lines = [[quoted(table.column.name), *card_cells(model, shown, table)[0][1:]]]
    for row in printed_rows(table):
        first, *others = row_names(table, row)
        labels = [f"  {first}"]
        for name in others:
            labels[-1] += ","
            if _width(labels[-1] + name) < LABEL_WIDTH:
                labels[-1] += f" {name}"
            else:
                labels.append(f"    {name}")
        numbers = (list(cells.values())[1:] for cells in _cells(model, shown, row))
        lines += [[label or "", *(cells or ())] for label, cells in zip_longest(labels, numbers)]
    return lines


def _aligned(tables: Sequence[list[list[str]]]) -> list[str]:
    """Print tables with common widths: the first and last cells to the left, numbers right."""
    every_line = (line for table in tables for line in table)
    widths = [max(map(_width, cells)) for cells in zip_longest(*every_line, fillvalue="")]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - _width(cell))
        return cell + gap if place in (0, len(widths) - 1) else gap + cell

    return [
        "\n".join("  ".join(padded(*pair) for pair in enumerate(line)).rstrip() for line in table)
        for table in tables
    ]


def _width(text: str) -> int:
    """Count the cells of a terminal that the text fills."""
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def _joint_text(model: RuleModel, shown: Card, joint: Joint) -> str:
    rule, statistics, title = joint.rule, joint.statistics, f"Rule {joint.number}"
    weight = weight_text(model, rule.weight, shown.decimals)
    if statistics is None:
        return f"{title}\n{rule.text(weight, outcome_text(model, rule))}"
    outcome, is_many = "", len(model.labels) > 2
    for output in range(len(rule.weights)):
        cells = _outcomes(model, statistics, output, shown.decimals)
        if shown.interval_level:
            interval = _interval(model, shown, statistics, output)
            cells[f"{shown.interval_level:.0%} interval"] = interval
        if listed := ", ".join(f"{key} {text}" for key, text in cells.items() if text):
            outcome += f"; {quoted(str(model.labels[output]))}: " if is_many else "; "
            outcome += listed
    return f"{title}\n{replace(rule, support=statistics.share).text(weight, outcome)}"


def legend(rules: Sequence[Rule]) -> list[str]:
    """Return the paragraphs that these rules need, with the values that replace missing ones."""
    conditions = [condition for rule in rules for condition in rule.conditions]
    exact = [c for c in conditions if isinstance(c, Exact)]
    lines = []
    if len(exact) < len(conditions):
        lines.append(_TABLES)
    if exact:
        lines.append(_RAMPS)
    imputed = {
        c.column.name: c.column for c in exact if c.kind in ("ramp", "set") and not c.softness
    }
    if imputed:
        lines.append(f"Otherwise it counts as: {_usual(list(imputed.values()))}")
    coded = {c.column.name: c.column for c in exact if c.kind == "ramp" and c.column.special}
    if coded:
        listed = (f"{quoted(n)} = {', '.join(map(c.format, c.special))}" for n, c in coded.items())
        lines.append(f"'above' and 'below' are 0 for these special values: {'; '.join(listed)}")
    return lines


def _usual(columns: Sequence[Column]) -> str:
    return "; ".join(f"{quoted(column.name)} = {_usual_value(column)}" for column in columns)


def _usual_value(column: Column) -> str:
    if column.type == "numeric":
        return column.format(column.usual)
    return "other" if column.usual is None else quoted(column.usual)


def outcome_name(model: RuleModel) -> str:
    """Name what is predicted: `churn = yes`, `grade`, or `claims per unit of years`."""
    target = quoted(model.target)
    if len(model.labels) == 2:
        return f"{target} = {quoted(str(model.labels[1]))}"
    return target if model.exposure is None else f"{target} per unit of {quoted(model.exposure)}"


def score_name(model: RuleModel) -> str:
    """Say what the intercept and the rules add up to."""
    forms = {
        "logit": "Log-odds of {}",
        "softmax": "Score of each class of {}, before the softmax",
        "log": "Log of {}",
        "identity": "Predicted {}",
    }
    return forms[model.objective.link_name].format(outcome_name(model))


def weight_text(model: RuleModel, weight: PerOutput, decimals: int) -> str:
    """Print a weight, with its multiplier under a log link."""
    text = _per_output_text(model, np.atleast_1d(weight).tolist(), decimals)
    is_log = model.objective.link_name == "log"
    return f"{text} ({multiplier_text(weight, decimals)})" if is_log else text


def outcome_text(model: RuleModel, rule: Rule) -> str:
    """Say what the target is in the rows that a rule covers, after a comma; nothing if unknown."""
    if rule.positive_rate is not None:
        return f", {rule.positive_rate:.1%} of them positive"
    if isinstance(rule.mean_target, tuple):
        favoured = int(rule.weights.argmax())
        return f", {rule.mean_target[favoured]:.1%} of them {quoted(str(model.labels[favoured]))}"
    if rule.mean_target is None:
        return ""
    return f", with a mean of {_outcome(model, rule.mean_target, weight_decimals(model))}"


def _per_output_text(model: RuleModel, values: Sequence[float], decimals: int) -> str:
    texts = [_signed(value, decimals, mark="≈" if has_card(model) else "") for value in values]
    if len(texts) == 1:
        return texts[0]
    pairs = zip(model.labels, texts, strict=True)
    return ", ".join(f"{quoted(str(label))} {text}" for label, text in pairs)


def _signed(value: float, decimals: int, mark: str = "") -> str:
    """Print a sum of weights in full if it is short. Otherwise round it, and put `mark` before it.

    >>> _signed(0.1 + 0.2, 2), _signed(6.9078, 2), _signed(-1e-17, 2), _signed(1 / 3, 2, "≈")
    ('+0.30', '+6.9078', '0', '≈+0.3333')
    """
    value = float(f"{round(value, decimals + 8):.14g}")  # without the noise of adding floats
    if value == 0:
        return "0"
    if round(value, decimals + 5) != value:
        return f"{mark}{value:+.{decimals + (2 if mark else 0)}f}"
    return np.format_float_positional(value, sign=True, min_digits=decimals).rstrip(".")


def multiplier_text(weight: float, decimals: int) -> str:
    return f"×{amount_text(math.exp(min(weight, MAX_LOG_MEAN)), decimals + 1)}"


def amount_text(amount: float, digits: int = 4) -> str:
    """Print this many significant digits, but every digit before the decimal point.

    >>> amount_text(0.0123456), amount_text(1234567.8), amount_text(2.5)
    ('0.01235', '1234568', '2.5')
    """
    if abs(amount) >= 10**digits:
        return f"{amount:.0f}"
    return np.format_float_positional(amount, digits, fractional=False, trim="-")
