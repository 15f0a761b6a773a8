"""Rules as text, with weights in the units of the link."""

import math
from collections.abc import Sequence

import numpy as np

from nsdt.errors import count_of
from nsdt.rules.conditions import Exact
from nsdt.rules.model import RuleModel
from nsdt.rules.rule import PerOutput, Rule
from nsdt.rules.text import quoted
from nsdt.table.columns import Column

_TABLES = (
    "Conditions are soft. In brackets: the truth from the lowest to the highest bin and the\n"
    "values where it lies between 0.25 and 0.75, or the least sure levels of a set."
)
_RAMPS = (
    "A rule's truth is the product of the truths of its conditions. 'age above 40…60' is 0 at 40,\n"
    "0.5 at 50 and 1 at 60; 'below' is the reverse. A missing value has the truth in brackets."
)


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
        pairs = "; ".join(f"{quoted(name)} = {_usual(column)}" for name, column in imputed.items())
        lines.append(f"Otherwise it counts as: {pairs}")
    coded = {c.column.name: c.column for c in exact if c.kind == "ramp" and c.column.special}
    if coded:
        listed = (f"{quoted(n)} = {', '.join(map(c.format, c.special))}" for n, c in coded.items())
        lines.append(f"'above' and 'below' are 0 for these special values: {'; '.join(listed)}")
    return lines


def _usual(column: Column) -> str:
    if column.type == "numeric":
        return column.format(column.usual)
    return "other" if column.usual is None else quoted(column.usual)


_MAX_EXACT_DIGITS = 14  # a weight with more was never rounded, so it is printed in short
_MULTIPLIERS = "A true rule multiplies the prediction by exp(weight), which is printed after ×."


def describe(model: RuleModel, max_rules: int | None) -> str:
    shown = model.rules[:max_rules]
    rest = "plus each weight times its truth" if model.rules else "as the model has no rules"
    lines = [f"{score_name(model)}: {weight_text(model, model.intercept)}, {rest}."]
    if shown and model.objective.link_name == "log":
        lines.append(_MULTIPLIERS)
    lines += [*legend(shown), *(f"\n{rule_text(model, rule)}" for rule in shown)]
    if len(shown) < len(model):
        lines.append(f"\n… and {count_of(len(model) - len(shown), 'more rule')}")
    return "\n".join(lines)


def score_name(model: RuleModel) -> str:
    """Say what the intercept and the rules add up to."""
    target = quoted(model.target)
    if model.exposure is not None:
        target += f" per unit of {quoted(model.exposure)}"
    match model.objective.link_name:
        case "logit":
            return f"Log-odds of {target} = {quoted(str(model.labels[1]))}"
        case "softmax":
            return f"Score of each class of {target}, before the softmax"
        case "log":
            return f"Log of {target}"
        case "identity":
            return f"Predicted {target}"


def weight_text(model: RuleModel, weight: PerOutput) -> str:
    if isinstance(weight, tuple):
        pairs = zip(model.labels, weight, strict=True)
        return ", ".join(f"{quoted(str(label))} {value:+.2f}" for label, value in pairs)
    match model.objective.link_name:
        case "log":
            return f"{weight:+.2f} (×{amount_text(math.exp(min(weight, 700)), 3)})"
        case "identity":
            exact = np.format_float_positional(weight, trim="-", sign=True)
            if len(exact.strip("+-0.")) <= _MAX_EXACT_DIGITS:
                return exact
            return ("+" if weight > 0 else "") + amount_text(weight, 5)
        case _:
            return f"{weight:+.2f}"


def rule_text(model: RuleModel, rule: Rule) -> str:
    return rule.text(weight_text(model, rule.weight), outcome_text(model, rule))


def outcome_text(model: RuleModel, rule: Rule) -> str:
    """Say what the target is in the rows that a rule covers, after a comma; nothing if none."""
    if rule.positive_rate is not None:
        return f", {rule.positive_rate:.1%} of them positive"
    if isinstance(rule.mean_target, tuple):
        favoured = int(rule.weights.argmax())
        return f", {rule.mean_target[favoured]:.1%} of them {quoted(str(model.labels[favoured]))}"
    return "" if rule.mean_target is None else f", with a mean of {amount_text(rule.mean_target)}"


def amount_text(amount: float, digits: int = 4) -> str:
    """Print this many significant digits, but every digit before the decimal point.

    >>> amount_text(0.0123456), amount_text(1234567.8), amount_text(2.5)
    ('0.01235', '1234568', '2.5')
    """
    if abs(amount) >= 10**digits:
        return f"{amount:.0f}"
    return np.format_float_positional(amount, digits, fractional=False, trim="-")
