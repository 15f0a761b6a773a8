"""The graph: each column's truths side by side, their products, the weights and the link."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nsdt.atomic import atomic_path
from nsdt.errors import InputError
from nsdt.export.onnx.caveats import caveats
from nsdt.export.onnx.graph import DOUBLE, INT64, STRING, Graph
from nsdt.export.onnx.levels import level_codes
from nsdt.rules.conditions import Condition, Ramp
from nsdt.rules.rule import used_columns, weight_matrix
from nsdt.table.columns import Column, NumericColumn
from nsdt.table.objectives import MAX_LOG_MEAN
from nsdt.table.quantities import code_values

if TYPE_CHECKING:
    from nsdt.rules.model import RuleModel


def write(model: "RuleModel", path: str | os.PathLike[str]) -> list[str]:
    """Write the file, and return what its inputs must hold."""
    used = used_columns(model)
    if "" in used:
        raise InputError("ONNX cannot have an input without a name; name the column and fit again")
    graph = Graph(used)
    _add_outputs(graph, model, _scores(graph, model))
    notes = caveats(list(used.values()))
    metadata = {"digest": model.digest, "target": model.target, "labels": json.dumps(model.labels)}
    contents = graph.serialized("\n".join([f"Model digest: {model.digest}", *notes]), metadata)
    with atomic_path(Path(path)) as scratch:
        scratch.write_bytes(contents)
    return notes


def _scores(graph: Graph, model: "RuleModel") -> str:
    """Return (n_rows, n_outputs)."""
    weights = weight_matrix(model.intercept, model.rules)
    if not model.rules:
        return graph("Identity", weights)
    uses = defaultdict(list)
    for rule in model:
        for condition in rule.conditions:
            uses[condition.column.name].append(condition)
    blocks = []
    conditions: list[Condition] = []
    for column in model.columns:
        if column.name in uses:
            for some, block in _truths(graph, column, list(dict.fromkeys(uses[column.name]))):
                blocks.append(block)
                conditions += some
    # A last column of ones fills the rules that are shorter than the longest.
    truths = graph("Pad", graph("Concat", *blocks, axis=1), [0, 0, 0, 1], 1.0)
    place = {condition: index for index, condition in enumerate(conditions)}
    places = np.full((max(len(rule.conditions) for rule in model), len(model)), len(conditions))
    for number, rule in enumerate(model):
        places[: len(rule.conditions), number] = [place[c] for c in rule.conditions]
    products = graph("Gather", truths, places[0], axis=1)  # (n_rows, n_rules)
    for of_next in places[1:]:
        products = graph("Mul", products, graph("Gather", truths, of_next, axis=1))
    return graph("Add", graph("MatMul", products, weights[1:]), weights[0])


def _truths(
    graph: Graph, column: Column, conditions: list[Condition]
) -> Iterator[tuple[Sequence[Condition], str]]:
    """Yield some of a column's conditions with their (n_rows, n_conditions) truths."""
    ramps = [c for c in conditions if c.kind == "ramp"]
    tables = [c for c in conditions if c.kind != "ramp"]
    if column.type == "categorical":
        texts = graph.input(column.name, STRING, "A level; empty if missing")
        codes = level_codes(graph, column, texts)
    else:
        values = _values(graph, column)
        if ramps:
            yield ramps, _ramp_truths(graph, column, values, ramps)
        if tables:
            codes = _bin_codes(graph, column, values)
    if tables:
        yield tables, graph("Gather", np.column_stack([c.table for c in tables]), codes)


def _values(graph: Graph, column: NumericColumn) -> str:
    """Return (n_rows, 1), with NaN for a code that means missing."""
    meaning = "Seconds since 1970 in UTC" if column.is_date else "A number"
    values = graph("Unsqueeze", graph.input(column.name, DOUBLE, f"{meaning}; NaN if missing"), [1])
    for text in column.cell_format.missing_codes:
        for code in code_values(text, column.is_date):
            values = graph("Where", graph("Equal", values, float(code)), np.nan, values)
    return values


def _bin_codes(graph: Graph, column: NumericColumn, values: str) -> str:
    is_above = graph("Greater", values, np.array([*column.edges, np.inf]))
    codes = graph("ReduceSum", graph("Cast", is_above, to=INT64), [1])
    for code, special in enumerate(column.special, start=column.n_bins):
        codes = graph("Where", graph("Equal", values, float(special)), code, codes)
    return graph("Squeeze", graph("Where", graph("IsNaN", values), column.n_codes - 1, codes), [1])


def _ramp_truths(graph: Graph, column: NumericColumn, values: str, ramps: list[Ramp]) -> str:
    low, high, missing = np.array([(r.low, r.high, r.missing) for r in ramps], dtype=float).T
    is_above, is_step = np.array([r.operator == "above" for r in ramps]), low == high
    signed = graph("Mul", values, np.where(is_above, 1.0, -1.0))
    rise = graph("Sub", signed, np.where(is_above, low, -high))
    truths = graph("Clip", graph("Div", rise, np.where(is_step, 1.0, high - low)), 0.0, 1.0)
    if is_step.any():
        truths = graph(
            "Where", is_step, graph("Cast", graph("Greater", rise, 0.0), to=DOUBLE), truths
        )
    for special in column.special:
        truths = graph("Where", graph("Equal", values, float(special)), 0.0, truths)
    return graph("Where", graph("IsNaN", values), missing, truths)


def _add_outputs(graph: Graph, model: "RuleModel", scores: str) -> None:
    double, link = np.dtype(float), model.objective.link_name
    n_rows: Any = "n_rows" if model.rules else 1
    if not model.labels:
        if link == "log":
            scores = graph("Exp", graph("Clip", scores, -float(MAX_LOG_MEAN), float(MAX_LOG_MEAN)))
        graph.output(graph("Squeeze", scores, [1]), "prediction", double, [n_rows])
        return
    if link == "logit":
        scores = graph("Pad", scores, [0, 1, 0, 0], 0.0)  # the first class's score is 0
    probabilities = graph("Softmax", scores, axis=1)
    labels = np.array(model.labels, dtype=object if isinstance(model.labels[0], str) else None)
    predicted = graph("Gather", labels, graph("ArgMax", probabilities, axis=1, keepdims=0))
    graph.output(predicted, "prediction", labels.dtype, [n_rows])
    graph.output(probabilities, "probabilities", double, [n_rows, len(labels)])
