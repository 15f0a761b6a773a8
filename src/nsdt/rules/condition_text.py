"""One condition as editable text, in both directions."""

import difflib
import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, Self

from nsdt.errors import InputError, quote_all
from nsdt.rules.conditions import Exact, LevelSet, MissingTest, Ramp, SpecialTest
from nsdt.rules.text import quoted
from nsdt.table.cells import find_name, nearest
from nsdt.table.columns import CategoricalColumn, Column, NumericColumn

NUMBER = r"[-+−–]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|“[^”]*”|(#.*)|(["“])')
_MINUS_SIGNS = str.maketrans("−–", "--")  # a word processor makes these of a hyphen
_KEYWORD = r"\b(?a:and|or|if|in|is|not|to|above|below|missing)\b"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Phrase(NamedTuple):
    """Part of a line. In `masked`, quoted text is blanked, so no name passes for a keyword."""

    text: str
    masked: str

    @classmethod
    def of_line(cls, line: str) -> Self:
        """Leave out the line's comment and padding."""

        def mask(found: re.Match[str]) -> str:
            if found[2]:
                raise InputError("a quote is not closed; end the name or level with one")
            return "" if found[1] else "_" * len(found[0])

        masked = _QUOTED_OR_COMMENT.sub(mask, line)
        return cls(line, masked).part(0, len(masked))

    def with_lower_keywords(self, names: Iterable[str]) -> Self:
        """Let `AND` match as `and`, except within a name such as `Days In Arrears`."""
        alike = [name for name in names if re.search(_KEYWORD, name, re.IGNORECASE)]
        protected = (rf"\b{re.escape(name)}(?!\w)|" for name in sorted(alike, key=len)[::-1])
        pattern = re.compile(f"{''.join(protected)}({_KEYWORD})", re.IGNORECASE)
        return type(self)(
            self.text, pattern.sub(lambda m: (m[1] or "").lower() or m[0], self.masked)
        )

    def part(self, start: int, stop: int) -> Self:
        masked = self.masked[start:stop]
        start += len(masked) - len(masked.lstrip())
        return type(self)(self.text[start : start + len(masked.strip())], masked.strip())

    def match(self, pattern: str) -> list[Self] | None:
        """Return the pattern's groups, if it matches the whole phrase."""
        found = re.fullmatch(pattern, self.masked)
        if found is None:
            return None
        return [self.part(*found.span(group + 1)) for group in range(len(found.groups()))]

    def split(self, separator: str) -> list[Self]:
        ends = [end for found in re.finditer(separator, self.masked) for end in found.span()]
        bounds = [0, *ends, len(self.masked)]
        return [self.part(*pair) for pair in zip(bounds[::2], bounds[1::2], strict=True)]

    @property
    def unquoted(self) -> str:
        r"""
        >>> [part.unquoted for part in Phrase.of_line(r'a b, "c,\td", “e” # f').split(",")]
        ['a b', 'c,\td', 'e']
        """
        if self.text.startswith("“") and self.text.endswith("”"):
            return self.text[1:-1]
        if not self.text.startswith('"'):
            return self.text
        try:
            return str(json.loads(self.text, strict=False))
        except ValueError:
            raise InputError(
                f'cannot read {self.text!r}; inside quotes, write \\" for a quote and \\\\ for a '
                "backslash"
            ) from None


def number(text: str) -> float:
    value = float(text.translate(_MINUS_SIGNS)) if re.fullmatch(NUMBER, text) else math.nan
    if not math.isfinite(value):
        raise InputError(
            f"{text!r} is not a number; write it as 1250.5 is written, with no comma or unit"
        )
    return value


def value_of(column: NumericColumn, text: str) -> float:
    """Read a number, or a date as seconds since 1970."""
    if not column.is_date:
        return number(text)
    if re.fullmatch(rf"{NUMBER}s", text):
        return number(text[:-1])
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{text!r} is not a date; write it as 2024-03-31 or, in UTC, as 2024-03-31 09:30"
        ) from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()


def value_text(column: NumericColumn, value: float) -> str:
    """Print a value as the model prints it. A date finer than a microsecond is in seconds."""
    text = column.format(value)
    return text if value_of(column, text) == value else f"{float(value)!r}s"


_OPERATOR = r"\b(?:above|below|not\s+in|in|is\s+not\s+missing|is\s+missing|is)\b|[<>≤≥=!]=?"
_RANGE = r"…|\.{2,3}|\bto\b"
_BETWEEN = r"([^<≤{]+)[<≤]=?([^<≤]+)[<≤]=?([^<≤]+)"
_SIDES = {">=": "above", "≥": "above", "<=": "below", "≤": "below"}
_KEYWORDS = ("above", "below", "in", "not", "is", "missing", "and")


def condition_text(condition: Exact) -> str:
    name = quoted(condition.column.name)
    if condition.kind == "ramp":
        ends = (value_text(condition.column, end) for end in (condition.low, condition.high))
        text = f"{name} {condition.operator} {'…'.join(ends)}"
    elif condition.kind == "set" and not condition.levels:
        is_missing_test = condition.missing == (condition.operator == "in")
        if is_missing_test:
            return condition.reading
        text = f"{name} {condition.operator} {{}}"
    else:
        text = condition.reading
    return f"{text} [{condition.softness}]" if condition.softness else text


def read_condition(phrase: Phrase, columns: Mapping[str, Column]) -> Exact:
    """Read `age above 40…60`, `plan not in {a, b} [missing 0]`, `late is 96` or `x is missing`."""
    phrase, missing = phrase.match(r"([^\[]*)\[\s*missing\b([^\]]*)\]") or (phrase, None)
    if re.search(r"\bor\b", re.sub(r"\{[^{}]*\}", "", phrase.masked)):
        raise InputError("a rule joins its conditions with 'and' only; for 'or', write two rules")
    if bounds := phrase.match(_BETWEEN):
        low, middle, high = (part.text for part in bounds)
        raise InputError(
            f"a range is two conditions; write {middle} above {low} and {middle} below {high}"
        )
    parts = phrase.match(rf"(.+?)({_OPERATOR})(.*)")
    if parts is None:
        raise InputError(f"cannot read the condition {phrase.text!r}; {_suggestion(phrase)}")
    name, operator, operand = parts[0], " ".join(parts[1].masked.split()), parts[2]
    column = columns[find_name(name.unquoted, list(columns), "in a condition")]
    if "missing" in operator:
        if operand.text or missing:
            raise InputError(f"nothing may follow {operator!r}; start a new condition with 'and'")
        return _missing_test(column, operator == "is missing")
    if column.type == "categorical":
        condition: Exact = _level_set(column, operator, operand)
    else:
        condition = (
            _special(column, operand) if operator == "is" else _ramp(column, operator, operand)
        )
    return condition if missing is None else _with_missing(condition, number(missing.text))


def _missing_test(column: Column, is_missing: bool) -> Exact:
    if column.type == "numeric":
        return MissingTest(column, float(is_missing))
    return LevelSet(column, "in" if is_missing else "not in", (), float(is_missing))


def _with_missing(condition: Exact, truth: float) -> Exact:
    if condition.kind == "ramp" and 0 <= truth <= 1:
        return replace(condition, missing=truth)
    if condition.kind == "set" and truth in (0, 1):
        return replace(condition, missing=truth)
    raise InputError(
        f"[missing {truth:g}] does not fit here; give a ramp a truth from 0 to 1, a set 0 or 1, "
        "and other conditions none"
    )


def _ramp(column: NumericColumn, operator: str, operand: Phrase) -> Ramp:
    name, usual = quoted(column.name), column.format(column.usual)
    if operator not in ("above", "below", ">", "<"):
        side, value = _SIDES.get(operator, "above"), usual
        with suppress(InputError):
            value = value_text(column, value_of(column, operand.text))
        raise InputError(
            f"{column.name!r} holds {'dates' if column.is_date else 'numbers'}, and takes 'above' "
            f"or 'below', not {operator!r}; write {name} {side} LOW…HIGH, or {name} {side} {value} "
            "for a step that is false at that value"
        )
    ends = [value_of(column, end.text) for end in operand.split(_RANGE)]
    if len(ends) > 2 or ends[0] > ends[-1]:
        ordered = "…".join(map(column.format, (min(ends), max(ends))))
        raise InputError(f"a ramp has two ends, the lower first; write {name} {operator} {ordered}")
    try:
        ramp = Ramp(
            column, "above" if operator in ("above", ">") else "below", ends[0], ends[-1], 0
        )
    except ValueError:
        raise InputError(f"the ends of this ramp are too far out; try some near {usual}") from None
    return ramp.with_usual_for_missing()


def _special(column: NumericColumn, operand: Phrase) -> SpecialTest:
    is_value = not re.match("[a-zA-Z]", operand.text)
    if is_value and (value := value_of(column, operand.text)) in column.special:
        return SpecialTest(column, value)
    known = ", ".join(["missing", "not missing", *map(column.format, column.special)])
    raise InputError(
        f"after '{quoted(column.name)} is' comes one of: {known}; for other values use 'above' and "
        "'below', or fit again with --special"
    )


def _level_set(column: CategoricalColumn, operator: str, operand: Phrase) -> LevelSet:
    listed = operand.match(r"\{([^{}]*)\}")
    if operator not in ("in", "not in") or listed is None:
        raise InputError(
            f"{column.name!r} holds levels, and takes 'in' or 'not in' and a set in braces; "
            f"write it like {_example_set(column, operator, operand)}"
        )
    meant = {_level(column, level.unquoted) for level in listed[0].split(",") if level.text}
    levels = tuple(level for level in column.levels if level in meant)
    return LevelSet(
        column, "in" if operator == "in" else "not in", levels, 0
    ).with_usual_for_missing()


def _example_set(column: CategoricalColumn, operator: str, operand: Phrase) -> str:
    """Return the condition that was probably meant, or else one on the first levels."""
    negated = operand.match(r"not\b(.*)") if operator == "is" else None
    side = "not in" if negated or operator in ("not in", "!=") else "in"
    typed = negated[0] if negated else operand
    typed = (typed.match(r"[(\[{](.*)[)\]}]") or [typed])[0]
    try:
        levels = [_level(column, level.unquoted) for level in typed.split(",")]
    except InputError:
        levels = list(column.levels[:2])
    return f"{quoted(column.name)} {side} {{{', '.join(map(quoted, levels))}}}"


def _level(column: CategoricalColumn, text: str) -> str:
    for level in (text, column.matcher.match(text), column.matcher.match(text.strip("'"))):
        if level is not None and level in column.levels:
            return level
    near = nearest(text, column.levels)
    way_out = f"did you mean {near!r}?" if near else f"it has {quote_all(column.levels)}"
    raise InputError(
        f"{column.name!r} has no level {text!r}, or too few training rows had it; {way_out}"
    )


def _suggestion(phrase: Phrase) -> str:
    for word in reversed(phrase.masked.split()[1:]):
        if close := difflib.get_close_matches(word.lower(), _KEYWORDS, n=1, cutoff=0.7):
            return f"did you mean {close[0]!r} for {word!r}?"
    return "write it like: age above 40…60, plan in {basic, trial}, or income is missing"
