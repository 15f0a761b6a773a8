"""A RuleSet as one SELECT, for SQLite and DuckDB alike. docs/own-table/deploy.md describes it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nsdt.errors import InputError
from nsdt.export.sql.caveats import caveats
from nsdt.export.sql.levels import cell_as_key, cell_as_text, read_level
from nsdt.export.sql.links import linked
from nsdt.export.sql.quantities import read_quantity
from nsdt.export.sql.text import case, chain, identifier, number, one_of, string
from nsdt.rules.conditions import BinTable, Condition, LevelTable
from nsdt.rules.ramps import LevelSet, Ramp
from nsdt.rules.rule import Rule, used_columns, weight_matrix
from nsdt.tabular.frames import quote_all

if TYPE_CHECKING:
    from nsdt.rules.ruleset import RuleSet

_STEP = """\
{name} AS MATERIALIZED (
  SELECT
    {columns}
  FROM {source}
)"""


def select(model: "RuleSet", table: str, keep: Sequence[str]) -> str:
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep)))
    used = used_columns(model.rules)
    results = ["prediction", *(f"p_{label}" for label in model.labels)]
    _check_names([column.name for column in model.columns], list(used), keep, results)

    # Users' names appear only after "t." and in the result, so none can clash with an alias.
    # The "t." also makes a missing column an error: SQLite reads a bare one as a string.
    aliases = {name: _alias(n, name) for n, name in enumerate(used, start=1)}
    kept = {name: f"keep_{n}" for n, name in enumerate(keep, start=1)}
    cells = [f"t.{identifier(name)} AS {alias}" for name, alias in kept.items()]
    inputs = list(kept.values())
    for name, column in used.items():
        cell, alias = f"t.{identifier(name)}", aliases[name]
        if column.type == "numeric":
            cells.append(f"{read_quantity(column, cell)} AS {alias}")
            inputs.append(alias)
        else:
            text, key = f"text_{alias}", f"key_{alias}"
            cells += [f"{cell_as_text(column, cell)} AS {text}", f"{cell_as_key(cell)} AS {key}"]
            inputs.append(f"{read_level(column, text, key)} AS {alias}")
    link = linked(model.objective, model.labels)
    computed = _scores(model, link.scores, aliases) | link.steps
    later = {step: [*kept.values(), *columns] for step, columns in computed.items()}

    # Materialized, each step is computed once a row; inlined, it would be at every mention.
    prefix = "model_" if table.lower().split(".")[-1].startswith("nsdt_") else "nsdt_"
    source, steps = ".".join(map(identifier, table.split("."))) + " AS t", []
    for step, columns in {"cells": cells, "inputs": inputs, **later}.items():
        listed = ",\n    ".join(columns or ["1 AS one"])
        steps.append(_STEP.format(name=prefix + step, columns=listed, source=source))
        source = prefix + step

    outputs = [*zip(kept.values(), keep, strict=True), *zip(link.results, results, strict=True)]
    lines = [
        "WITH",
        *(f"-- {caveat}" for caveat in caveats(used.values())),
        ",\n".join(steps),
        "SELECT",
        ",\n".join(f"  {value} AS {identifier(name)}" for value, name in outputs),
        f"FROM {source}",
    ]
    return "\n".join(lines)


def _check_names(names: list[str], used: list[str], keep: list[str], results: list[str]) -> None:
    spellings = defaultdict(list)
    for name in dict.fromkeys([*names, *keep]):
        spellings[name.encode().lower()].append(name)  # both databases fold ASCII letters only
    for name in [*used, *keep]:
        if len(alike := spellings[name.encode().lower()]) > 1:
            raise InputError(
                f"SQL cannot tell the columns {quote_all(alike)} apart, as it ignores letter "
                "case; rename one of them"
            )
    if taken := [name for name in keep if name.lower() in map(str.lower, results)]:
        raise InputError(f"cannot keep {quote_all(taken)}: the result has its own; rename it")


def _alias(position: int, name: str) -> str:
    return "_".join([f"x{position}", *re.findall("[a-z0-9]+", name.lower())])[:24]


def _scores(model: "RuleSet", names: list[str], aliases: dict[str, str]) -> dict[str, list[str]]:
    """Return the steps that give each output's score under its name."""
    numbered = list(enumerate(model.rules, start=1))
    if len(names) == 1:
        terms = [_term(n, rule.weight, rule, aliases) for n, rule in numbered]
        return {"scores": [_sum(model.intercept, terms, names[0])]}
    # Classes share their rules, so each rule's truth is computed once.
    truths = [f"{_term(n, 1, rule, aliases)}\n    AS rule_{n}" for n, rule in numbered]
    per_class = weight_matrix(model.intercept, model.rules).T.tolist()
    sums = []
    for name, (intercept, *weights) in zip(names, per_class, strict=True):
        terms = [f"{number(w)} * rule_{n}" for n, w in enumerate(weights, start=1) if w != 0]
        sums.append(_sum(intercept, terms, name))
    return {"truths": truths, "scores": sums}


def _sum(intercept: float, terms: list[str], name: str) -> str:
    return chain([number(intercept), *terms], "\n    + ") + f"\n    AS {name}"


def _term(rule_number: int, weight: float, rule: Rule, aliases: dict[str, str]) -> str:
    # A condition's text escapes line breaks, so no name can end its comment.
    factors = [f"-- rule {rule_number}\n      {number(weight)}"]
    factors += [
        f"-- {condition.reading}\n        {_truth(condition, aliases[condition.column.name])}"
        for condition in rule.conditions
    ]
    return chain(factors, "\n      * ")


def _truth(condition: Condition, x: str) -> str:
    if condition.kind == "bins":
        branches, otherwise = _bins(condition, x)
    elif condition.kind == "ramp":
        branches, otherwise = _ramp(condition, x)
    elif condition.kind == "missing":
        branches, otherwise = [], number(1 - condition.missing)
    elif condition.kind == "special":
        branches, otherwise = [(f"{x} = {number(condition.value)}", "1e0")], "0e0"
    else:
        branches, otherwise = _levels(condition, x)
    return case([(f"{x} IS NULL", number(condition.missing)), *branches], otherwise)


def _bins(condition: BinTable, x: str) -> tuple[list[tuple[str, str]], str]:
    truths = condition.truths
    branches = [
        (f"{x} <= {number(edge)}", number(truths[index]))
        for index, edge in enumerate(condition.column.edges)
        if truths[index] != truths[index + 1]
    ]
    return branches, number(truths[-1])


def _ramp(ramp: Ramp, x: str) -> tuple[list[tuple[str, str]], str]:
    low, high, width = number(ramp.low), number(ramp.high), number(ramp.high - ramp.low)
    if ramp.operator == "above":
        false, true, rise = f"{x} <= {low}", f"{x} >= {high}", f"{x} - {low}"
    else:
        false, true, rise = f"{x} >= {high}", f"{x} <= {low}", f"{high} - {x}"
    if ramp.column.special:
        false += f" OR {one_of(x, list(map(number, ramp.column.special)))}"
    if ramp.low == ramp.high:
        return [(false, "0e0")], "1e0"
    return [(false, "0e0"), (true, "1e0")], f"({rise}) / {width}"


def _levels(condition: LevelTable | LevelSet, x: str) -> tuple[list[tuple[str, str]], str]:
    *truths, other, _ = condition.table.tolist()
    levels_by_truth = defaultdict(list)
    for level, truth in zip(condition.column.levels, truths, strict=True):
        if truth != other:
            levels_by_truth[truth].append(string(level))
    return [(one_of(x, levels), number(t)) for t, levels in levels_by_truth.items()], number(other)
