"""Nodes that match a text to a level. They are written from the column's own `LevelMatcher`."""

import re
import unicodedata
from collections import defaultdict

from nsdt.export.onnx.graph import Graph
from nsdt.table.cells import tidy
from nsdt.table.columns import CategoricalColumn
from nsdt.table.levels import level_key

# The patterns are RE2's.
_SPACE = r"[\t-\r\x1c-\x1f\x{85}\p{Z}]"
_PADDING = r"[\t-\r\x1c-\x1f\x{85}\p{Z}\x{200b}\x{feff}]*"
_NUMBER_KEY = re.compile(r"(-?)([0-9]+)(?:\.([0-9]+))?")


def level_codes(graph: Graph, column: CategoricalColumn, texts: str) -> str:
    """Look each text up as it stands. Only the rows that this leaves go through the patterns."""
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
