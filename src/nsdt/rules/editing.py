"""Ramp rules as editable text, in both directions."""

import hashlib
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from nsdt.errors import InputError, quote_all
from nsdt.limits import MAX_RULES, MAX_WEIGHT, check_limit
from nsdt.rules.card import by_column, weight_decimals
from nsdt.rules.condition_text import NUMBER, Phrase, condition_text, number, read_condition
from nsdt.rules.conditions import Exact, required_sign
from nsdt.rules.model import RuleModel
from nsdt.rules.printing import legend, multiplier_text, outcome_text, score_name
from nsdt.rules.rule import PerOutput, Rule, per_output
from nsdt.rules.text import quoted
from nsdt.table.cells import nearest

_HOW_TO_EDIT = """\
Change, delete or add rules and conditions, then run
  nsdt refit MODEL FILE --rules THIS_FILE --out NEW_MODEL
The weights are fitted again, unless you add --keep-weights. A new rule may start with 'if' in
place of a weight. Text after # is ignored."""
_CHECKSUM = "# Checksum of the text as written, so that an edited file is never replaced: "


def to_text(model: RuleModel) -> str:
    """Return the rules in the order of the card, each under a comment with its number."""
    require_ramp_rules(model)
    title = f"{score_name(model)}: the intercept, plus each weight times its rule's truth."
    head = "\n".join([title, *legend(model.rules), "", _HOW_TO_EDIT, *_constraints(model)])
    decimals, (columns, joint) = weight_decimals(model), by_column(model)
    paragraphs = [
        "\n".join(f"# {line}".rstrip() for line in head.split("\n")),
        f"intercept {_weights(model, model.intercept, decimals)}",
    ]
    sections = [(f"Column {quoted(name)}", rules) for name, rules in columns.items()]
    for heading, rules in sections + [("Joint rules", joint)] * bool(joint):
        numbers = list(rules) if rules is joint else sorted(rules, key=lambda n: _place(model, n))
        paragraphs.append(f"# --- {heading}")
        paragraphs += [_rule(model, number, decimals) for number in numbers]
    body = "\n\n".join(paragraphs) + "\n"
    return f"{body}\n{_CHECKSUM}{_checksum(body)}\n"


def is_unedited(text: str) -> bool:
    """Whether this is the text of some model, as `to_text` gave it."""
    body, _, checksum = text.rpartition(f"\n{_CHECKSUM}")
    return checksum == f"{_checksum(body)}\n"


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def _place(model: RuleModel, number: int) -> float:
    """Order a column's ramps from left to right, before its other rules."""
    (condition,) = model.rules[number - 1].conditions
    return condition.low if condition.kind == "ramp" else math.inf


def require_ramp_rules(model: RuleModel) -> None:
    if not all(isinstance(c, Exact) for rule in model for c in rule.conditions):
        raise InputError(
            "only ramp rules can be edited as text, as the printed conditions of NSDT and G-NSDT "
            "are summaries of learned curves; drop whole rules with `nsdt refit --drop-rule`, or "
            "fit --model ramp_rules"
        )


def _constraints(model: RuleModel) -> list[str]:
    how = model.refitting
    lines = [
        f"The score must never {'fall' if sign > 0 else 'rise'} as {quoted(name)} rises."
        for name, sign in how.monotonic.items()
    ]
    return lines + [
        f"No other column may share a rule with {quoted(n)}." for n in how.no_interaction
    ]


def _rule(model: RuleModel, number: int, decimals: int) -> str:
    rule = model.rules[number - 1]
    comment = f"# Rule {number} covers {rule.support:.1%} of rows{outcome_text(model, rule)}."
    if model.objective.link_name == "log":
        comment += f" Its multiplier is {multiplier_text(rule.weight, decimals)}."
    first, *others = (condition_text(c) for c in rule.conditions if isinstance(c, Exact))
    weights = _weights(model, rule.weight, decimals)
    if isinstance(rule.weight, tuple):
        start = [f"weights {weights}", f"     if  {first}"]
    else:
        start = [f"{weights:>7}  {first}"]
    return "\n".join([comment, *start, *(f"    and  {other}" for other in others)])


def _weights(model: RuleModel, weight: PerOutput, decimals: int) -> str:
    if isinstance(weight, tuple):
        pairs = zip(model.labels, weight, strict=True)
        return ", ".join(
            f"{quoted(str(label))} {_weights(model, w, decimals)}" for label, w in pairs
        )
    short = f"{weight:+.{min(decimals, 20)}f}"
    return short if float(short) == weight else f"{float(weight):+}"


MAX_LINE_CHARACTERS = 100_000

# The next three are lines of what `nsdt rules` prints. A rule may be pasted from there.
_TITLE = r"Rule \d+(?:, importance \S+)?"
_STATISTICS = r"\(covers .*\)"
_LISTING = r"(Log-odds of|Log of|Predicted|Points for|Score of each class of) .*: .*"
_AND = r"\band\b(?![^{}]*\})"


@dataclass
class _Draft:
    line: int
    weight: PerOutput | None
    conditions: list[Exact] = field(default_factory=list)


@dataclass(frozen=True)
class Edited:
    intercept: PerOutput
    rules: tuple[Rule, ...]
    lines: tuple[int, ...]  # where each rule starts


def read_rules(model: RuleModel, text: str, *, keep_weights: bool) -> Edited:
    """Read rules on the model's columns, and check them against its constraints.

    Unless the weights are to be kept, they may be left out, and are then 0.
    """
    require_ramp_rules(model)
    if not isinstance(text, str):
        raise InputError("rules must be text, as to_text gives it; read the file first")
    reader = _Reader(model)
    for position, line in enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")), start=1):
        with _on_line(position):
            reader.add(position, line)
    if reader.intercept is None and (keep_weights or not reader.drafts):
        raise InputError(
            "there is no line that starts with 'intercept'; begin from the text of "
            "`nsdt rules --out`"
        )
    zero = per_output(np.zeros(model.objective.n_outputs))
    rules = []
    for draft in reader.drafts:
        with _on_line(draft.line):
            _check(model, draft, keep_weights)
        rules.append(Rule(zero if draft.weight is None else draft.weight, tuple(draft.conditions)))
    intercept = zero if reader.intercept is None else reader.intercept
    return Edited(intercept, tuple(rules), tuple(draft.line for draft in reader.drafts))


@contextmanager
def _on_line(line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None


class _Reader:
    def __init__(self, model: RuleModel) -> None:
        self._model, self._columns = model, {column.name: column for column in model.columns}
        self.intercept: PerOutput | None = None
        self.drafts: list[_Draft] = []
        self._open: _Draft | None = None  # the rule that an 'and' would extend

    def add(self, line_number: int, line: str) -> None:
        check_limit(len(line), MAX_LINE_CHARACTERS, "characters", "is this a file of rules?")
        phrase = Phrase.of_line(line).with_lower_keywords(self._columns)
        if not line.strip() or phrase.match(_TITLE) is not None:
            self._open = None
        elif not phrase.text or phrase.match(_STATISTICS) is not None:
            if self._open and self._open.conditions and self._starts_a_rule(line.lstrip("# \t")):
                self._open = None
        elif phrase.match(_LISTING):
            raise InputError(
                "this is the listing of a model, whose numbers may be rounded; write the text to "
                "edit with `nsdt rules MODEL --out rules.txt`, or with to_text"
            )
        elif parts := phrase.match(r"(?i)intercept\b[\s:=]*(.*)"):
            if self.intercept is not None:
                raise InputError("this is a second intercept; keep one of the two")
            self.intercept, self._open = self._weights(parts[0]), None
        else:
            self._add_to_rule(line_number, phrase)

    def _starts_a_rule(self, comment: str) -> bool:
        """Whether a comment is a rule's title, or its first line commented out."""
        if re.match(r"Rule \d+ covers |[-+−–][.\d]", comment):
            return True
        trial = _Reader(self._model)
        with suppress(InputError):
            trial.add(0, comment)
        return bool(trial.drafts and (trial.drafts[0].conditions or comment.startswith("weights")))

    def _add_to_rule(self, line_number: int, phrase: Phrase) -> None:
        has_weight_only = self._open is not None and not self._open.conditions
        if parts := phrase.match(r"(?i)weights\s+(.*[0-9])"):
            self._start(line_number, self._weights(parts[0]))
            return
        if parts := phrase.match(r"(?i)and\b(.*)"):
            if self._open is None:
                raise InputError(
                    "'and' follows no rule, as an empty line or a rule that is commented out is "
                    "above it; comment out this line too, or start it with a weight or with 'if'"
                )
        elif parts := phrase.match(r"(?i)if\b(.*)"):
            if not has_weight_only:
                self._start(line_number, None)
        elif parts := phrase.match(rf"({NUMBER}(?:\s*\([×x][^)]*\))?)(?:\s+|$)(?:if\b)?(.*)"):
            self._start(line_number, self._weights(parts.pop(0)))
        elif self._open is None or has_weight_only or phrase.match(r"[-+−–].*") is not None:
            if weight := phrase.match(r"([-+−–]\S*).*"):
                number(weight[0].text)  # raises the error for a malformed weight
            parts = [phrase]
            if not has_weight_only:
                self._start(line_number, None)
        else:
            raise InputError(
                "start this line with 'and' to add to the rule above, or with a weight or 'if' "
                "for a new rule"
            )
        assert self._open is not None
        conditions = (part for part in parts[0].split(_AND) if part.text)
        self._open.conditions += [read_condition(part, self._columns) for part in conditions]

    def _start(self, line_number: int, weight: PerOutput | None) -> None:
        check_limit(len(self.drafts) + 1, MAX_RULES, "rules", "keep the useful ones")
        self._open = _Draft(line_number, weight)
        self.drafts.append(self._open)

    def _weights(self, phrase: Phrase) -> PerOutput:
        if self._model.objective.n_outputs == 1:
            return _weight(phrase)
        labels = [str(label) for label in self._model.labels]
        weights = np.zeros(len(labels))
        for pair in phrase.split(","):
            parts = pair.match(r"(.*\S)\s+(\S+)")
            if parts is None:
                raise InputError(
                    f"each class has its own weight; write a line like 'weights {labels[0]} +0.5, "
                    f"{labels[1]} -0.5' above 'if', or start the rule with 'if' alone"
                )
            if (label := parts[0].unquoted) not in labels:
                near = nearest(label, labels)
                way_out = f"did you mean {near!r}?" if near else f"it has {quote_all(labels)}"
                raise InputError(f"{self._model.target!r} has no class {label!r}; {way_out}")
            weights[labels.index(label)] = _weight(parts[1])
        return per_output(weights)


def _weight(phrase: Phrase) -> float:
    written, factor = phrase.match(r"([^(]*)\([×x]([^)]*)\)") or (phrase, None)
    weight = number(written.text)
    if abs(weight) >= MAX_WEIGHT:
        raise InputError(f"{written.text} is too large; give a weight within ±{MAX_WEIGHT:g}")
    if factor is not None and not _is_multiplier(factor.text, weight):
        raise InputError(
            f"×{factor.text} is not exp({written.text}); give the weight alone, which is the "
            "natural log of the multiplier"
        )
    return weight


def _is_multiplier(text: str, weight: float) -> bool:
    """Whether this is exp(weight), to the digits that it has and to at least three."""
    n_digits = len(text.replace(".", "").lstrip("0"))
    return abs(math.log(max(number(text), 1e-300)) - weight) <= 10.0 ** (
        1 - min(max(n_digits, 3), 12)
    )


def _check(model: RuleModel, draft: _Draft, keep_weights: bool) -> None:
    how, names = model.refitting, [condition.column.name for condition in draft.conditions]
    if not names:
        raise InputError("this weight has no condition; add one, or delete the line")
    if draft.weight is None and keep_weights:
        raise InputError("this rule has no weight to keep; give it one, or drop --keep-weights")
    if len(set(names)) > 1 and (alone := [name for name in names if name in how.no_interaction]):
        raise InputError(
            f"the model keeps {alone[0]!r} in rules of its own (--no-interaction); split this rule"
        )
    sign = required_sign(draft.conditions, how.monotonic)
    promises = " and ".join(
        f"never {'falls' if how.monotonic[name] > 0 else 'rises'} as {name!r} rises"
        for name in dict.fromkeys(c.column.name for c in draft.conditions if c.kind == "ramp")
        if name in how.monotonic
    )
    broken = f"the model is monotonic, so that its score {promises}"
    if sign is None:
        raise InputError(f"{broken}, and no weight of this rule keeps to that; drop a ramp")
    if keep_weights and sign and sign * (draft.weight or 0) < 0:
        raise InputError(f"{broken}; change the weight's sign, or swap 'above' and 'below'")
