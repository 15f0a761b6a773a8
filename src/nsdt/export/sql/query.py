"""A RuleModel as one SELECT. docs/own-table/deploy.md describes it."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nsdt.errors import InputError, quote_all
from nsdt.export.sql.caveats import caveats
from nsdt.export.sql.dialects import Dialect, find_dialect
from nsdt.export.sql.levels import cell_as_key, cell_as_text, read_level
from nsdt.export.sql.links import linked
from nsdt.export.sql.quantities import read_quantity
from nsdt.export.sql.text import case, chain, one_of
from nsdt.rules.conditions import BinTable, Condition, LevelSet, LevelTable, Ramp
from nsdt.rules.rule import Rule, used_columns, weight_matrix

if TYPE_CHECKING:
    from nsdt.rules.model import RuleModel

_STEP = """\
{name} {step} (
  SELECT
    {columns}
  FROM {source}
)"""


def select(model: "RuleModel", table: str, keep: Sequence[str], dialect: str | None) -> str:
    sql = find_dialect(dialect)
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep)))
    used = used_columns(model.rules)
    results = ["prediction", *(f"p_{label}" for label in model.labels)]
    _check_names(sql, [column.name for column in model.columns], list(used), keep, results)

    # Users' names appear only after "t." and in the result, so none can clash with an alias.
    # The "t." also makes a missing column an error: SQLite reads a bare one as a string.
    aliases = {name: _alias(n, name) for n, name in enumerate(used, start=1)}
    kept = {name: f"keep_{n}" for n, name in enumerate(keep, start=1)}
    cells = [f"t.{sql.identifier(name)} AS {alias}" for name, alias in kept.items()]
    inputs = list(kept.values())
    for name, column in used.items():
        cell, alias = f"t.{sql.identifier(name)}", aliases[name]
        if column.type == "numeric":
            cells.append(f"{read_quantity(sql, column, cell)} AS {alias}")
            inputs.append(alias)
        else:
            text, key = f"text_{alias}", f"key_{alias}"
            cells += [
                f"{cell_as_text(sql, column, cell)} AS {text}",
                f"{cell_as_key(sql, column, cell)} AS {key}",
            ]
            inputs.append(f"{read_level(sql, column, text, key)} AS {alias}")
    link = linked(sql, model.objective, model.labels)
    computed = _scores(sql, model, link.scores, aliases) | link.steps
    later = {step: [*kept.values(), *columns] for step, columns in computed.items()}

    prefix = "model_" if table.lower().split(".")[-1].startswith("nsdt_") else "nsdt_"
    source, steps = ".".join(map(sql.identifier, table.split("."))) + " AS t", []
    for step, columns in {"cells": cells, "inputs": inputs, **later}.items():
        if len(columns) > (sql.max_step_columns or len(columns)):
            raise InputError(
                f"the query needs {len(columns):,} columns at once, and {sql.title} allows "
                f"{sql.max_step_columns:,}; simplify the model, or keep fewer columns"
            )
        listed = ",\n    ".join(columns or ["1 AS one"])
        steps.append(_STEP.format(name=prefix + step, step=sql.step, columns=listed, source=source))
        source = prefix + step

    outputs = [*zip(kept.values(), keep, strict=True), *zip(link.results, results, strict=True)]
    lines = [
        "WITH",
        sql.comment(f"For {sql.title}. Model digest: {model.digest}"),
        *map(sql.comment, [*sql.advice, *caveats(used.values())]),
        ",\n".join(steps),
        "SELECT",
        ",\n".join(f"  {value} AS {sql.identifier(name)}" for value, name in outputs),
        f"FROM {source}",
    ]
    return "\n".join(lines)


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


def _alias(position: int, name: str) -> str:
    return "_".join([f"x{position}", *re.findall("[a-z0-9]+", name.lower())])[:24]


def _scores(
    sql: Dialect, model: "RuleModel", names: list[str], aliases: dict[str, str]
) -> dict[str, list[str]]:
    """Return the steps that give each output's score under its name."""
    numbered = list(enumerate(model.rules, start=1))
    if len(names) == 1:
        terms = [_term(sql, n, rule.weight, rule, aliases) for n, rule in numbered]
        return {"scores": [_sum(sql, model.intercept, terms, names[0])]}
    # Classes share their rules, so each rule's truth is computed once.
    terms = [_term(sql, n, 1, rule, aliases) for n, rule in numbered]
    truths, truth = [f"{term}\n    AS rule_{n}" for n, term in enumerate(terms, 1)], "rule_{}"
    if sql.max_step_columns and terms:  # there may be more rules than that
        truths, truth = ["ARRAY[\n    " + ",\n    ".join(terms) + "\n    ] AS truths"], "truths[{}]"
    per_class = weight_matrix(model.intercept, model.rules).T.tolist()
    sums = []
    for name, (intercept, *weights) in zip(names, per_class, strict=True):
        terms = [
            f"{sql.number(w)} * {truth.format(n)}" for n, w in enumerate(weights, start=1) if w != 0
        ]
        sums.append(_sum(sql, intercept, terms, name))
    return {"truths": truths, "scores": sums}


def _sum(sql: Dialect, intercept: float, terms: list[str], name: str) -> str:
    return chain([sql.number(intercept), *terms], "\n    + ") + f"\n    AS {name}"


def _term(
    sql: Dialect, rule_number: int, weight: float, rule: Rule, aliases: dict[str, str]
) -> str:
    # A condition's text escapes line breaks, so no name can end its comment.
    factors = [f"-- rule {rule_number}\n      {sql.number(weight)}"]
    for condition in rule.conditions:
        truth = _truth(sql, condition, aliases[condition.column.name])
        factors.append(f"{sql.comment(condition.reading)}\n        {truth}")
    return sql.product(factors, "\n      * ")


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


def _bins(sql: Dialect, condition: BinTable, x: str) -> tuple[list[tuple[str, str]], str]:
    truths = [_unless_tiny(sql, truth) for truth in condition.truths]
    branches = [
        (f"{x} <= {sql.number(edge)}", sql.number(truths[index]))
        for index, edge in enumerate(condition.column.edges)
        if truths[index] != truths[index + 1]
    ]
    return branches, sql.number(truths[-1])


def _ramp(sql: Dialect, ramp: Ramp, x: str) -> tuple[list[tuple[str, str]], str]:
    low, high, width = sql.number(ramp.low), sql.number(ramp.high), sql.number(ramp.high - ramp.low)
    margin = sql.least_truth * (ramp.high - ramp.low)
    if ramp.operator == "above":
        false, true, rise = (
            f"{x} <= {sql.number(ramp.low + margin)}",
            f"{x} >= {high}",
            f"{x} - {low}",
        )
    else:
        false, true, rise = (
            f"{x} >= {sql.number(ramp.high - margin)}",
            f"{x} <= {low}",
            f"{high} - {x}",
        )
    if ramp.column.special:
        false += f" OR {one_of(x, list(map(sql.number, ramp.column.special)))}"
    if ramp.low == ramp.high:
        return [(false, "0e0")], "1e0"
    return [(false, "0e0"), (true, "1e0")], f"({rise}) / {width}"


def _levels(
    sql: Dialect, condition: LevelTable | LevelSet, x: str
) -> tuple[list[tuple[str, str]], str]:
    *truths, other, _ = (_unless_tiny(sql, truth) for truth in condition.table.tolist())
    levels_by_truth = defaultdict(list)
    for level, truth in zip(condition.column.levels, truths, strict=True):
        if truth != other:
            levels_by_truth[truth].append(sql.string(level))
    return [
        (one_of(x, levels), sql.number(t)) for t, levels in levels_by_truth.items()
    ], sql.number(other)
