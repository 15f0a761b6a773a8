"""A model of ramp rules as text that loses no digit."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from nsdt.errors import InputError
from nsdt.objectives import MAX_LOG_MEAN
from nsdt.rules.editing.conditions import condition_text
from nsdt.rules.legend import legend
from nsdt.rules.printing import amount_text, outcome_text, score_name
from nsdt.rules.ramps import Exact
from nsdt.rules.rule import PerOutput, Rule
from nsdt.rules.text import quoted

if TYPE_CHECKING:
    from nsdt.rules.ruleset import RuleSet

_HOW_TO_EDIT = """\
Change, delete or add rules and conditions, then run
  nsdt refit MODEL FILE --rules THIS_FILE --out NEW_MODEL
The weights are fitted again, unless you add --keep-weights. A new rule may start with 'if' in
place of a weight. Text after # is ignored."""


def to_text(model: RuleSet) -> str:
    require_ramp_rules(model)
    title = f"{score_name(model)}: the intercept, plus each weight times its rule's truth."
    head = "\n".join([title, *legend(model.rules), "", _HOW_TO_EDIT, *_constraints(model)])
    paragraphs = [
        "\n".join(f"# {line}".rstrip() for line in head.split("\n")),
        f"intercept {_weights(model, model.intercept)}",
        *(_rule(model, number, rule) for number, rule in enumerate(model, start=1)),
    ]
    return "\n\n".join(paragraphs) + "\n"


def require_ramp_rules(model: RuleSet) -> None:
    if not all(isinstance(c, Exact) for rule in model for c in rule.conditions):
        raise InputError(
            "only ramp rules can be edited as text, as the printed conditions of NSDT and G-NSDT "
            "are summaries of learned curves; drop whole rules with `nsdt refit --drop-rule`, or "
            "fit --model ramp_rules"
        )


def _constraints(model: RuleSet) -> list[str]:
    how = model.refitting
    lines = [
        f"The score must never {'fall' if sign > 0 else 'rise'} as {quoted(name)} rises."
        for name, sign in how.monotonic.items()
    ]
    return lines + [
        f"No other column may share a rule with {quoted(n)}." for n in how.no_interaction
    ]


def _rule(model: RuleSet, number: int, rule: Rule) -> str:
    comment = f"# Rule {number} covers {rule.support:.1%} of rows{outcome_text(model, rule)}."
    if model.objective.link_name == "log":
        factor = amount_text(math.exp(min(rule.weight, MAX_LOG_MEAN)), 3)
        comment += f" It multiplies the prediction by {factor}."
    first, *others = (condition_text(c) for c in rule.conditions if isinstance(c, Exact))
    weights = _weights(model, rule.weight)
    if isinstance(rule.weight, tuple):
        start = [f"weights {weights}", f"     if  {first}"]
    else:
        start = [f"{weights:>7}  {first}"]
    return "\n".join([comment, *start, *(f"    and  {other}" for other in others)])


def _weights(model: RuleSet, weight: PerOutput) -> str:
    if isinstance(weight, tuple):
        pairs = zip(model.labels, weight, strict=True)
        return ", ".join(f"{quoted(str(label))} {_weights(model, w)}" for label, w in pairs)
    short = f"{weight:+.2f}"
    if float(short) == weight and model.objective.link_name != "identity":
        return short
    return f"{float(weight):+}".removesuffix(".0")
