"""Scoring a model of two classes from its printed card alone, as a reader would."""

import json
import re

import numpy as np
import pandas as pd

WORD = r'"(?:[^"\\]|\\.)*"|[^",;={}]+?'
CONDITION = rf"({WORD}) (above|below|not in|in) (.+?)(?: \[missing ([\d.e-]+)\])?"
EFFECT = r"≈?[-+]?[\d.]+"
ROW = (
    rf'((?:"(?:[^"\\]|\\.)*"|[^"])+?)(?: \((?:base|as ).*?\))?  +({EFFECT})(?: → ({EFFECT}))?( .*)?'
)
RANGES = {
    "any value": lambda x: True,
    "code (.+)": lambda x, a: x == a,
    "exactly (.+)": lambda x, a: x == a,
    "up to (.+)": lambda x, a: x <= a,
    "under (.+)": lambda x, a: x < a,
    "(.+) or more": lambda x, a: x >= a,
    "from (.+) to under (.+)": lambda x, a, b: a <= x < b,
    "from (.+) to (.+)": lambda x, a, b: a <= x <= b,
    "(?:over )?(.+) to under (.+)": lambda x, a, b: a < x < b,
    "(?:over )?(.+) to (.+)": lambda x, a, b: a < x <= b,
    "over (.+)": lambda x, a: x > a,
}


def probabilities_from_text(text, X):
    return 1 / (1 + np.exp(-scores_from_text(text, X)))


def scores_from_text(text, X):
    head, *paragraphs = text.strip().split("\n\n")
    scores = np.full(len(X), effect(re.search(rf": start at ({EFFECT})", head)[1]))
    usual = {}
    for listed in re.findall("counts as: (.*)", text):
        for name, value in re.findall(rf"({WORD}) = ({WORD})(?:; |$)", listed):
            usual[unquoted(name)] = None if value == "other" else unquoted(value)
    for paragraph in paragraphs:
        title, *lines = paragraph.splitlines()
        if re.fullmatch(r"Rule \d+", title):
            scores += joint_rule(lines, X, usual)
        elif not title.startswith(("Joint rules: ", "Where a table has ", "≈")):
            name = unquoted(re.match(rf"({WORD})  +(effect|points)", title)[1])
            rows, has_gaps = table_rows(lines), "between two rows" in head
            scores += [table_effect(rows, cell, usual.get(name), has_gaps) for cell in X[name]]
    return scores


def table_rows(lines):
    """Return each row's label, its two effects, and the value that it counts as."""
    rows = []
    for line in lines:
        if line.startswith("    "):
            rows[-1][0] += " " + line.strip().removesuffix(" (base)")
        elif not line.startswith("  (also in joint"):
            label, first, last, _ = re.fullmatch(ROW, line[2:]).groups()
            alias = re.match(r"  missing \(as (.*?)\)  ", line)
            rows.append([label, effect(first), effect(last or first), alias and alias[1]])
    return rows


def table_effect(rows, cell, usual, has_gaps):
    if pd.isna(cell):
        label, first, _, alias = rows[-1]
        if label == "missing" and not alias:
            return first
        cell = unquoted(alias) if alias and alias != "other" else usual
    groups = [(re.findall(rf"({WORD})(?:, |$)", label), first) for label, first, *_ in rows]
    if others := [first for names, first in groups if "any other" in names]:
        listed = (first for names, first in groups if str(cell) in map(unquoted, names))
        return next(listed, others[0])
    below, above = [], []  # the ends of the other ranges, with their effects
    for label, first, last, _ in rows[::-1]:  # codes come before ranges
        for pattern, holds in RANGES.items():
            if found := re.fullmatch(pattern, label):
                x, ends = number(cell), [number(end) for end in found.groups()]
                if holds(x, *ends):
                    return np.interp(x, ends, [first, last]) if len(ends) == 2 else first
                if not label.startswith("code"):
                    below += [(ends[-1], last)] * (ends[-1] < x)
                    above += [(ends[0], first)] * (ends[0] > x)
                break
    assert has_gaps, f"no row holds {cell}"
    return np.interp(x, *zip(max(below), min(above), strict=True))


def joint_rule(lines, X, usual):
    lines = [line.split(maxsplit=1) for line in lines[:-1]]
    product = float(lines[0][0])
    for condition in (line[1] for line in lines if len(line) > 1):
        if gap := re.fullmatch(rf"({WORD}) is (not )?missing", condition):
            product *= X[unquoted(gap[1])].isna().to_numpy() != bool(gap[2])
            continue
        name, *parts = re.fullmatch(CONDITION, condition).groups()
        name = unquoted(name)
        product *= np.array([truth(cell, name, usual, *parts) for cell in X[name]])
    return product


def truth(cell, name, usual, operator, operand, missing):
    if pd.isna(cell) and missing:
        return float(missing)
    value = usual[name] if pd.isna(cell) else cell
    if "in" in operator:
        listed = map(unquoted, re.findall(rf"({WORD})(?:, |$)", operand[1:-1]))
        return float((value is not None and str(value) in listed) == (operator == "in"))
    low, high = map(number, operand.split("…"))
    rise = number(value) - low if operator == "above" else high - number(value)
    return min(max(rise / (high - low), 0), 1) if high > low else float(rise > 0)


def effect(text):
    return float(text.removeprefix("≈"))


def unquoted(word):
    return json.loads(word) if word.startswith('"') else word


def number(value):
    try:
        return float(value)
    except (TypeError, ValueError):
        return pd.Timestamp(value).timestamp()
