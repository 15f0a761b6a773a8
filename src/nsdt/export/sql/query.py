"""A RuleSet as one SELECT, for SQLite and DuckDB alike. docs/own-table/deploy.md describes it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

from nsdt.errors import InputError
from nsdt.export.sql.cells import read_cell
from nsdt.export.sql.text import case, chain, identifier, literal, number, one_of, string
from nsdt.rules.conditions import BinTable, Condition, LevelTable
from nsdt.rules.missing_codes import noted_reading
from nsdt.rules.model_file import Label
from nsdt.rules.ramps import LevelSet, Ramp
from nsdt.rules.rule import Rule, used_columns
from nsdt.tabular.columns import Column
from nsdt.tabular.frames import quote_all

# Materialized, each step is computed once a row; inlined, it would be at every mention.
_QUERY = """\
WITH {step}inputs AS MATERIALIZED (
  SELECT
    {inputs}
  FROM {table} AS t
),
{step}scores AS MATERIALIZED (
  SELECT
    {scores}
  FROM {step}inputs
)
SELECT
  {outputs}
FROM {step}scores"""


class Model(Protocol):
    """What the query needs of a RuleSet."""

    @property
    def columns(self) -> tuple[Column, ...]: ...
    @property
    def labels(self) -> tuple[Label, Label]: ...
    @property
    def intercept(self) -> float: ...
    @property
    def rules(self) -> tuple[Rule, ...]: ...
    @property
    def notes(self) -> dict[str, Any]: ...


def select(model: Model, table: str, keep: Sequence[str]) -> str:
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep)))
    used = used_columns(model.rules)
    results = ["prediction", *(f"p_{label}" for label in model.labels)]
    _check_names([column.name for column in model.columns], list(used), keep, results)
    reading = noted_reading(model.notes)

    # Users' names appear only after "t." and in the result, so none can clash with an alias.
    # The "t." also makes a missing column an error: SQLite reads a bare one as a string.
    aliases = {name: _alias(place, name) for place, name in enumerate(used, start=1)}
    kept = {name: f"keep_{place}" for place, name in enumerate(keep, start=1)}
    inputs = [f"t.{identifier(name)} AS {alias}" for name, alias in kept.items()]
    inputs += [f"{read_cell(used[name], reading)} AS {aliases[name]}" for name in used]

    terms = [_term(place, rule, aliases) for place, rule in enumerate(model.rules, start=1)]
    log_odds = chain([number(model.intercept), *terms], "\n    + ")
    first, second = map(literal, model.labels)
    half = "0.5e0 * tanh(log_odds / 2)"  # a sigmoid, overflow-free
    values = [case([(f"0.5e0 + {half} > 0.5e0", second)], first)]
    values += [f"0.5e0 - {half}", f"0.5e0 + {half}"]
    outputs = [*zip(kept.values(), keep, strict=True), *zip(values, results, strict=True)]
    return _QUERY.format(
        step="model_" if table.lower().split(".")[-1].startswith("nsdt_") else "nsdt_",
        table=".".join(map(identifier, table.split("."))),
        inputs=",\n    ".join(inputs or ["1 AS one"]),
        scores=",\n    ".join([*kept.values(), f"{log_odds}\n    AS log_odds"]),
        outputs=",\n  ".join(f"{value} AS {identifier(name)}" for value, name in outputs),
    )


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


def _alias(place: int, name: str) -> str:
    return "_".join([f"x{place}", *re.findall("[a-z0-9]+", name.lower())])[:24]


def _term(place: int, rule: Rule, aliases: dict[str, str]) -> str:
    # A reading escapes line breaks, so no name can end its comment.
    factors = [f"-- rule {place}\n      {number(rule.weight)}"]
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
    else:
        branches, otherwise = _levels(condition, x)
    return case([(f"{x} IS NULL", number(condition.missing)), *branches], otherwise)


def _bins(condition: BinTable, x: str) -> tuple[list[tuple[str, str]], str]:
    truths = condition.truths
    branches = [
        (f"{x} <= {number(edge)}", number(truths[place]))
        for place, edge in enumerate(condition.column.edges)
        if truths[place] != truths[place + 1]
    ]
    return branches, number(truths[-1])


def _ramp(ramp: Ramp, x: str) -> tuple[list[tuple[str, str]], str]:
    low, high, width = number(ramp.low), number(ramp.high), number(ramp.high - ramp.low)
    if ramp.operator == "above":
        false, true, rise = f"{x} <= {low}", f"{x} >= {high}", f"{x} - {low}"
    else:
        false, true, rise = f"{x} >= {high}", f"{x} <= {low}", f"{high} - {x}"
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
