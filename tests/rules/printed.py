"""Scoring ramp rules from their printed text alone, as a reader would."""

import json
import re

import numpy as np
import pandas as pd

WORD = r'"(?:[^"\\]|\\.)*"|[^",;={}]+?'
CONDITION = rf"({WORD}) (above|below|not in|in) (.+?)(?: \[missing ([\d.e-]+)\])?"


def probabilities_from_text(text, X):
    head, *paragraphs = text.strip().split("\n\n")
    intercept = float(re.search(r": ([+-][\d.]+), plus", head)[1])
    pairs = re.findall(rf"({WORD}) = ({WORD})(?:; |$)", head.partition("counts as: ")[2])
    usual = {unquoted(name): None if value == "other" else unquoted(value) for name, value in pairs}
    logits = np.full(len(X), intercept)
    for paragraph in paragraphs:
        lines = [line.split(maxsplit=1) for line in paragraph.splitlines() if line[0] in " +-"]
        product = float(lines[0][0])
        for _, condition in lines[:-1]:
            if gap := re.fullmatch(rf"({WORD}) is (not )?missing", condition):
                product *= X[unquoted(gap[1])].isna().to_numpy() != bool(gap[2])
                continue
            name, *parts = re.fullmatch(CONDITION, condition).groups()
            name = unquoted(name)
            product *= np.array([truth(cell, name, usual, *parts) for cell in X[name]])
        logits += product
    return 1 / (1 + np.exp(-logits))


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


def unquoted(word):
    return json.loads(word) if word.startswith('"') else word


def number(value):
    try:
        return float(value)
    except (TypeError, ValueError):
        return pd.Timestamp(value).timestamp()
