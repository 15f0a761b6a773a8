"""A model as one SELECT in three parts: reading the cells, the rules, and the prediction."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from nsdt.errors import InputError, quote_all
from nsdt.export.dialects import NEXT_LINE, Branches, Dialect, case, chain, find_dialect, one_of
from nsdt.export.sql_cells import ColumnSteps, read_column
from nsdt.rules.card import by_column
from nsdt.rules.conditions import BinTable, Condition, LevelSet, LevelTable, Ramp
from nsdt.rules.model import RuleModel
from nsdt.rules.printing import score_name
from nsdt.rules.rule import used_columns, weight_matrix
from nsdt.rules.text import quoted
from nsdt.table.columns import Column
from nsdt.table.objectives import MAX_LOG_MEAN

Step = dict[str, str]  # the expressions of one common table expression, by their aliases

_LINE = "=" * 80


def select(model: RuleModel, table: str, keep: Sequence[str], dialect: str | None) -> str:
    """Do what `RuleSet.to_sql` documents."""
    model.require_product("SQL")
    sql, used = find_dialect(dialect), used_columns(model)
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep)))
    results = ["prediction", *(f"p_{label}" for label in model.labels), "unseen"]
    _check_names(sql, [column.name for column in model.columns], list(used), keep, results)

    # Users' names appear only after "t." and in the result, so none can clash with an alias.
    # The "t." also makes a missing column an error: SQLite reads a bare one as a string.
    kept = {f"keep_{n}": f"t.{sql.identifier(name)}" for n, name in enumerate(keep, start=1)}
    readers = {
        column.name: read_column(sql, column, f"t.{sql.identifier(column.name)}", _alias(n, column))
        for n, column in enumerate((c for c in model.columns if c.name in used), start=1)
    }
    link = _link(sql, model)
    rules = _scores(sql, model, link.scores, {name: r.alias for name, r in readers.items()})
    steps = _reading(sql, kept, readers) | rules | link.steps
    outputs = zip([*kept, *link.results, "unseen"], [*keep, *results], strict=True)
    result = ",\n".join(f"  {value} AS {sql.identifier(name)}" for value, name in outputs)

    prefix = "model_" if table.lower().split(".")[-1].startswith("nsdt_") else "nsdt_"
    titles = {
        next(iter(steps)): ["PART 1: READING THE CELLS as numbers, seconds since 1970 or levels."],
        next(iter(rules)): [
            "PART 2: THE RULES. Each adds its weight times the truths of its conditions.",
            f"Their sum: {score_name(model)}. A missing value is NULL.",
            *(f"{reader.alias} is {quoted(name)}" for name, reader in readers.items()),
        ],
        next(iter(link.steps), ""): ["PART 3: THE PREDICTION."],
    }

    def title(step: str) -> list[str]:
        return list(map(sql.comment, [_LINE, *titles[step], _LINE])) if step in titles else []

    selected = _with_carried_columns(steps, result)
    if (width := max(map(len, selected.values()))) > (sql.max_step_columns or width):
        raise InputError(
            f"the query needs {width:,} columns at once, and {dialect or 'sqlite'} allows "
            f"{sql.max_step_columns:,}; simplify the model, keep fewer columns, or choose the "
            "dialect duckdb or spark"
        )
    source, parts = ".".join(map(sql.identifier, table.split("."))) + " AS t", []
    for name, columns in selected.items():
        listed = ",\n    ".join(columns)
        body = [
            f"{prefix}{name} {sql.step} (",
            "  SELECT",
            f"    {listed}",
            f"  FROM {source}",
            ")",
        ]
        parts.append("\n".join([*title(name), *body]))
        source = prefix + name
    head = [f"For {sql.title}. Model digest: {model.digest}", "To review the model, read PART 2."]
    head = list(map(sql.comment, [*head, *sql.advice, *caveats(model)]))
    return "\n".join(
        ["WITH", *head, ",\n".join(parts), *title(""), "SELECT", result, f"FROM {source}"]
    )


def caveats(model: RuleModel) -> list[str]:
    """Return a line for each column whose training cells had a form that SQL cannot match."""
    lines = []
    for name, column in used_columns(model).items():
        texts = [*getattr(column, "levels", ()), *column.cell_format.missing_codes]
        if any(not letter.isascii() and letter.isalpha() for text in texts for letter in text):
            lines.append(
                f"{quoted(name)}: text with letters outside ASCII is matched as written, and in "
                "upper, lower or title case; any other mix of cases may count as unseen"
            )
        if column.cell_format.has_suffixes:
            lines.append(f"{quoted(name)}: text such as 8.25M stops the query; store numbers")
    return lines


def _check_names(
    sql: Dialect, names: list[str], used: list[str], keep: list[str], results: list[str]
) -> None:
    spellings = defaultdict(list)
    for name in dict.fromkeys([*names, *keep]):
        spellings[sql.name_key(name)].append(name)
    for name in [*used, *keep]:
        if len(alike := spellings[sql.name_key(name)]) > 1:
            ignored = "the end of a long name" if sql.max_name_bytes else "letter case"
            raise InputError(
                f"SQL cannot tell the columns {quote_all(alike)} apart, as it ignores {ignored}; "
                "rename one of them"
            )
    for name in results:
        if len(name.encode()) > (sql.max_name_bytes or math.inf):
            raise InputError(
                f"{sql.title} would cut the result's name {name!r} at {sql.max_name_bytes} bytes; "
                "shorten the label and fit again"
            )
    if taken := [name for name in keep if name.lower() in map(str.lower, results)]:
        raise InputError(f"cannot keep {quote_all(taken)}: the result has its own; rename it")


def _alias(position: int, column: Column) -> str:
    return "_".join([f"x{position}", *re.findall("[a-z0-9]+", column.name.lower())])[:24]


def _reading(sql: Dialect, kept: Step, readers: dict[str, ColumnSteps]) -> dict[str, Step]:
    """Run the steps of all columns side by side, and then name each row's unseen values."""
    side_by_side = zip_longest([kept], *(reader.steps for reader in readers.values()), fillvalue={})
    merged = ({alias: e for step in steps for alias, e in step.items()} for steps in side_by_side)
    names = [case([(r.is_unseen, sql.string(f"; {name}"))], "''") for name, r in readers.items()]
    unseen = f"nullif(substr({chain(names, f'{NEXT_LINE}|| ')}, 3), '')"
    steps = {f"cells_{n}": step for n, step in enumerate(merged, start=1) if step}
    return steps | {"inputs": {"unseen": unseen if names else sql.as_text.format("NULL")}}


def _with_carried_columns(steps: dict[str, Step], result: str) -> dict[str, list[str]]:
    """Return each step's columns: the earlier ones that a later step needs, and then its own."""
    earlier = [alias for step in steps.values() for alias in step]
    needed, columns = set(re.findall(r"\w+", result)), {}
    for name, step in reversed(steps.items()):
        del earlier[-len(step) :]
        columns[name] = [alias for alias in earlier if alias in needed]
        columns[name] += [f"{expression} AS {alias}" for alias, expression in step.items()]
        needed.update(re.findall(r"\w+", " ".join(step.values())))
    return dict(reversed(columns.items()))


def _scores(
    sql: Dialect, model: RuleModel, names: list[str], aliases: dict[str, str]
) -> dict[str, Step]:
    """Return the steps that give each output's score. The rules are in the order of the card."""
    columns, joint = by_column(model)
    numbers = [number for rules in (*columns.values(), joint) for number in rules]

    def term(number: int, weight: float) -> str:
        # A condition's text escapes line breaks, so no name can end its comment.
        factors = [f"-- rule {number}\n      {sql.number(weight)}"]
        for condition in model.rules[number - 1].conditions:
            truth = _truth(sql, condition, aliases[condition.column.name])
            factors.append(f"{sql.comment(condition.reading)}\n        {truth}")
        return sql.product(factors, "\n      * ")

    def total(intercept: float, terms: list[str]) -> str:
        return chain([sql.number(intercept), *terms], "\n    + ")

    if len(names) == 1:
        terms = [term(number, model.rules[number - 1].weight) for number in numbers]
        return {"scores": {names[0]: total(model.intercept, terms)}}
    # Classes share their rules, so each rule's truth is computed once.
    truths = {f"rule_{number}": term(number, 1) for number in numbers}
    references = list(truths)
    if sql.packs_truths and truths:
        references = [f"truths[{place}]" for place in range(1, len(truths) + 1)]
        truths = {"truths": "ARRAY[\n    " + ",\n    ".join(truths.values()) + "\n    ]"}
    per_class = weight_matrix(model.intercept, model.rules)[[0, *numbers]].T.tolist()
    sums = {}
    for name, (intercept, *weights) in zip(names, per_class, strict=True):
        pairs = zip(weights, references, strict=True)
        sums[name] = total(intercept, [f"{sql.number(w)} * {truth}" for w, truth in pairs if w])
    return {"truths": truths, "scores": sums} if truths else {"scores": sums}


def _truth(sql: Dialect, condition: Condition, x: str) -> str:
    if condition.kind == "bins":
        branches, otherwise = _bins(sql, condition, x)
    elif condition.kind == "ramp":
        branches, otherwise = _ramp(sql, condition, x)
    elif condition.kind == "missing":
        branches, otherwise = [], sql.number(1 - condition.missing)
    elif condition.kind == "special":
        branches, otherwise = [(f"{x} = {sql.number(condition.value)}", "1e0")], "0e0"
    else:
        branches, otherwise = _levels(sql, condition, x)
    missing = _unless_tiny(sql, condition.missing)
    return case([(f"{x} IS NULL", sql.number(missing)), *branches], otherwise)


def _unless_tiny(sql: Dialect, truth: float) -> float:
    return truth if truth >= sql.least_truth else 0.0


def _bins(sql: Dialect, condition: BinTable, x: str) -> tuple[Branches, str]:
    truths = [_unless_tiny(sql, truth) for truth in condition.truths]
    branches = [
        (f"{x} <= {sql.number(edge)}", sql.number(truths[index]))
        for index, edge in enumerate(condition.column.edges)
        if truths[index] != truths[index + 1]
    ]
    return branches, sql.number(truths[-1])


def _ramp(sql: Dialect, ramp: Ramp, x: str) -> tuple[Branches, str]:
    low, high, width = sql.number(ramp.low), sql.number(ramp.high), sql.number(ramp.high - ramp.low)
    margin = sql.least_truth * (ramp.high - ramp.low)
    if ramp.operator == "above":
        false, true = f"{x} <= {sql.number(ramp.low + margin)}", f"{x} >= {high}"
        rise = f"{x} - {low}"
    else:
        false, true = f"{x} >= {sql.number(ramp.high - margin)}", f"{x} <= {low}"
        rise = f"{high} - {x}"
    if ramp.column.special:
        false += f" OR {one_of(x, list(map(sql.number, ramp.column.special)))}"
    if ramp.low == ramp.high:
        return [(false, "0e0")], "1e0"
    return [(false, "0e0"), (true, "1e0")], f"({rise}) / {width}"


def _levels(sql: Dialect, condition: LevelTable | LevelSet, x: str) -> tuple[Branches, str]:
    *truths, other, _ = (_unless_tiny(sql, truth) for truth in condition.table.tolist())
    levels_by_truth = defaultdict(list)
    for level, truth in zip(condition.column.levels, truths, strict=True):
        if truth != other:
            levels_by_truth[truth].append(sql.string(level))
    branches = [(one_of(x, levels), sql.number(t)) for t, levels in levels_by_truth.items()]
    return branches, sql.number(other)


class _Link(NamedTuple):
    """From a row's scores to its results, without overflow."""

    scores: list[str]  # the alias of each output's score
    steps: dict[str, Step]  # that it needs after the scores
    results: list[str]  # the prediction, then each label's probability


def _link(sql: Dialect, model: RuleModel) -> _Link:
    labels = list(map(sql.literal, model.labels))
    match model.objective.link_name:
        case "logit":
            half = "0.5e0 * tanh(log_odds / 2)"
            prediction = case([(f"0.5e0 + {half} > 0.5e0", labels[1])], labels[0])
            return _Link(["log_odds"], {}, [prediction, f"0.5e0 - {half}", f"0.5e0 + {half}"])
        case "softmax":
            return _softmax(sql, labels)
        case "log":
            return _Link(["log_amount"], {}, [_exp(sql, "log_amount")])
        case "identity":
            return _Link(["amount"], {}, ["amount"])


def _softmax(sql: Dialect, labels: list[str]) -> _Link:
    """Subtract the top score before exp. Of equal scores, the first class is predicted."""
    scores = [f"score_{n}" for n in range(1, len(labels) + 1)]
    odds = {f"odds_{n}": _exp(sql, f"{score} - top_score") for n, score in enumerate(scores, 1)}
    is_top = [(f"{score} = top_score", label) for score, label in zip(scores, labels, strict=True)]
    steps = {
        "top": {"top_score": sql.greatest(scores)},
        "odds": {"top_label": case(is_top, labels[-1], NEXT_LINE), **odds},
        "total": {"total": chain(list(odds), " + ")},
    }
    return _Link(scores, steps, ["top_label", *(f"{name} / total" for name in odds)])


def _exp(sql: Dialect, x: str) -> str:
    low, high = sql.number(-MAX_LOG_MEAN), sql.number(MAX_LOG_MEAN)
    return f"exp({case([(f'{x} < {low}', low), (f'{x} > {high}', high)], x)})"
