"""A model as an ONNX graph: the truths of each column, their products, the weights and the link."""

import json
import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from nsdt.atomic import atomic_path
from nsdt.errors import InputError
from nsdt.rules.conditions import Condition, Ramp
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import used_columns, weight_matrix
from nsdt.rules.text import quoted
from nsdt.table.cells import float_widths, tidy
from nsdt.table.columns import CategoricalColumn, Column, NumericColumn
from nsdt.table.levels import level_key
from nsdt.table.objectives import MAX_LOG_MEAN
from nsdt.table.quantities import code_values

OPSETS = {"": 20, "ai.onnx.ml": 2}  # 20 brought RegexFullMatch
IR_VERSION = 9  # the oldest that has those, so that old runtimes load the file
INT64, STRING, DOUBLE = 7, 8, 11  # the element types of onnx.TensorProto


def write(model: RuleModel, path: str | os.PathLike[str]) -> list[str]:
    """Write the file, and return what its inputs must hold."""
    model.require_product("ONNX")
    used = used_columns(model)
    if "" in used:
        raise InputError("ONNX cannot have an input without a name; name the column and fit again")
    graph = Graph(used)
    _add_outputs(graph, model, _scores(graph, model))
    notes = _input_notes(list(used.values()))
    metadata = {"digest": model.digest, "target": model.target, "labels": json.dumps(model.labels)}
    contents = graph.serialized("\n".join([f"Model digest: {model.digest}", *notes]), metadata)
    with atomic_path(path) as scratch:
        scratch.write_bytes(contents)
    return notes


def _input_notes(columns: Sequence[Column]) -> list[str]:
    """Say what the caller must do, as the graph reads no number or date from text."""
    if not columns:
        return ["the model has no rules, so the graph has no inputs, and gives one row"]
    names = defaultdict(list)
    for column in columns:
        if column.type == "categorical":
            notes = ["give strings, with an empty one for missing"]
            if not all(map(str.isascii, column.levels)):
                notes.append("a level may count as unseen if its accents mix Unicode encodings")
        else:
            what = "doubles of seconds since 1970 in UTC" if column.is_date else "doubles"
            notes = [f"give {what}, with NaN for missing"]
            notes += ["give 12% as 0.12"] * (column.cell_format.unit == "%")
        for note in notes:
            names[note].append(quoted(column.name))
    return [f"{', '.join(listed)}: {note}" for note, listed in names.items()]


class Graph:
    """Builds a graph. Values are names, and any other operand becomes a constant."""

    def __init__(self, input_names: Collection[str]) -> None:
        try:
            import onnx
        except ImportError:
            raise InputError("ONNX export needs the onnx package; install nsdt[onnx]") from None
        self._helper, self._from_array = onnx.helper, onnx.numpy_helper.from_array
        self._taken = set(input_names)
        self._proto = onnx.GraphProto(name="nsdt")

    def input(self, name: str, element_type: int, meaning: str) -> str:
        info = self._helper.make_tensor_value_info(name, element_type, ["n_rows"], meaning)
        self._proto.input.append(info)
        return name

    def output(self, value: str, name: str, dtype: np.dtype[Any], shape: list[int | str]) -> None:
        name = self._unused(name)
        self._proto.node.append(self._helper.make_node("Identity", [value], [name]))
        element_type = self._helper.np_dtype_to_tensor_dtype(dtype)
        self._proto.output.append(self._helper.make_tensor_value_info(name, element_type, shape))

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node, and return its result."""
        names = [one if isinstance(one, str) else self._constant(one) for one in operands]
        result = self._unused(f"{operator}_{len(self._proto.node)}")
        self._proto.node.append(self._helper.make_node(operator, names, [result], **attributes))
        return result

    def serialized(self, description: str, metadata: dict[str, str]) -> bytes:
        model = self._helper.make_model(
            self._proto,
            producer_name="nsdt",
            doc_string=description,
            ir_version=IR_VERSION,
            opset_imports=[self._helper.make_opsetid(*pair) for pair in OPSETS.items()],
        )
        self._helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())

    def _constant(self, values: Any) -> str:
        name = self._unused(f"constant_{len(self._proto.initializer)}")
        self._proto.initializer.append(self._from_array(np.asarray(values), name))
        return name

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _scores(graph: Graph, model: RuleModel) -> str:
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
        codes = _level_codes(graph, column, texts)
    else:
        values = _values(graph, column)
        if ramps:
            yield ramps, _ramp_truths(graph, column, values, ramps)
        if tables:
            codes = _bin_codes(graph, column, values)
    if tables:
        yield tables, graph("Gather", np.column_stack([c.table for c in tables]), codes)


def _values(graph: Graph, column: NumericColumn) -> str:
    """Return (n_rows, 1), with NaN for a code for missing, and special values in full width."""
    meaning = "Seconds since 1970 in UTC" if column.is_date else "A number"
    values = graph("Unsqueeze", graph.input(column.name, DOUBLE, f"{meaning}; NaN if missing"), [1])
    for text in column.cell_format.missing_codes:
        for code in code_values(text, column.is_date):
            values = graph("Where", graph("Equal", values, float(code)), np.nan, values)
    for code in column.special:
        for other in float_widths(code)[1:]:
            values = graph("Where", graph("Equal", values, other), float(code), values)
    return _refusing_plain_percentages(graph, column, values)


def _refusing_plain_percentages(graph: Graph, column: NumericColumn, values: str) -> str:
    """Fail on 12 where 0.12 is meant. ONNX has no assertion, so a named node gets a bad index."""
    # A tensor has no % sign, so a column that passed 100% in training must take any number.
    if math.isinf(column.plain_limit) or max(-column.low, column.high) > column.plain_limit:
        return values
    is_refused = graph("Greater", graph("Abs", values), float(column.plain_limit))
    for allowed in (math.inf, -math.inf, *map(float, column.special)):
        is_refused = graph("And", is_refused, graph("Not", graph("Equal", values, allowed)))
    name = f"{quoted(column.name)} must hold 12% as 0.12, not as 12"
    return graph(
        "Add", values, graph("Gather", [0.0], graph("Cast", is_refused, to=INT64), name=name)
    )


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


def _add_outputs(graph: Graph, model: RuleModel, scores: str) -> None:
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


# Levels are matched by RE2 patterns, which follow the tables of the column's `LevelMatcher`.
_SPACE = r"[\t-\r\x1c-\x1f\x{85}\p{Z}]"
_PADDING = r"[\t-\r\x1c-\x1f\x{85}\p{Z}\x{200b}\x{feff}]*"
_NUMBER_KEY = re.compile(r"(-?)([0-9]+)(?:\.([0-9]+))?")


def _level_codes(graph: Graph, column: CategoricalColumn, texts: str) -> str:
    """Look up each text as it stands, and match only the remaining rows against the patterns."""
    other, matcher = len(column.levels), column.matcher
    code_of = {level: code for code, level in enumerate(column.levels)} | {None: other + 1}
    exact = {"": None, **matcher.exact}
    codes = graph(
        "LabelEncoder",
        texts,
        domain="ai.onnx.ml",
        keys_strings=list(exact),
        values_int64s=[code_of[level] for level in exact.values()],
        default_int64=other,
    )
    rows = graph("Squeeze", graph("NonZero", graph("Equal", codes, other)), [0])
    rest, found = graph("Gather", texts, rows), graph("Gather", codes, rows)
    patterns = defaultdict(list)
    for key, level in matcher.by_key.items():
        patterns[level].append(f"{_PADDING}(?i:{_key_pattern(key, level)}){_PADDING}")
    for text, level in matcher.exact.items():
        if level_key(text) not in matcher.by_key and text == text.strip():  # levels share the key
            patterns[level].append(f"{_SPACE}*{_escaped(text)}{_SPACE}*")
    for level, choices in patterns.items():
        matches = graph("RegexFullMatch", rest, pattern="|".join(choices))
        found = graph("Where", matches, code_of[level], found)
    return graph("ScatterElements", codes, rows, found)


def _key_pattern(key: str, level: str | None) -> str:
    if number := _NUMBER_KEY.fullmatch(key):
        return _number_pattern(*number.groups(default=""))
    cased = [key, key.upper(), tidy(level or key), tidy(level or key).upper()]
    forms = (unicodedata.normalize(form, text) for text in cased for form in ("NFC", "NFD"))
    same = dict.fromkeys([key, *(form for form in forms if level_key(form) == key)])
    return "|".join(f"{_SPACE}+".join(map(_escaped, form.split(" "))) for form in same)


def _number_pattern(minus: str, whole: str, fraction: str) -> str:
    """Match 2.5 as 02.50 or 2,5, but not as 2,500, which `level_key` leaves as text."""
    sign = "[+-]?" if (whole, fraction) == ("0", "") else minus or r"\+?"
    decimals = f"{fraction}0*" if fraction else "0+"
    forms = [f"0*{whole}\\.{decimals}", *([] if fraction else [f"0*{whole}"])]
    if whole == "0" or len(whole) > 3 or len(fraction) > 3:
        forms.append(f"0*{whole},{decimals}")
    else:
        short = [fraction.ljust(n, "0") for n in (1, 2) if n >= len(fraction)]
        not_three = "|".join([*short, fraction.ljust(4, "0") + "0*"])
        forms += [f"0+{whole},{decimals}", f"{whole},(?:{not_three})"]
    return f"{sign}(?:{'|'.join(forms)})"


def _escaped(text: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else f"\\x{{{ord(c):x}}}" for c in text)
