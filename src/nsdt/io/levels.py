"""Reading cells as levels, and as the labels of a target."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from nsdt.io.cells import MISSING, NEVER_LEVELS, level_key
from nsdt.tabular.columns import read_levels

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d{0,17}))(?:[.,]0{1,2}|\.0{4,})?", re.ASCII)
_SHORT_CODE = re.compile(r"[A-Z]{2,5}")
_BOOLEANS = {"true": "True", "false": "False"}


def learn_levels(cells: pd.Series, codes: Collection[str]) -> pd.Series:
    """'None' is a level. So is 'NA' among other short codes, such as 'EU' and 'APAC'."""
    places, spellings = read_levels(cells)
    others = [level for level in spellings if level.lower() not in MISSING]
    is_code = all(map(_SHORT_CODE.fullmatch, others)) and not {"YES", "TRUE", "FALSE"} & {*others}
    missing = NEVER_LEVELS | {level_key(code) for code in codes} | (set() if is_code else {"na"})
    key = level_key if codes else str.lower
    return _categories(cells, places, spellings, lambda s: None if key(s) in missing else _plain(s))


def match_levels(cells: pd.Series, known: Sequence[str], codes: Collection[str]) -> pd.Series:
    """Spell each level as the model does, where only one of the model's levels is meant."""
    n_alike = Counter(map(level_key, known))
    by_key = {level_key(level): level for level in known if n_alike[level_key(level)] == 1}
    exact, missing = set(known), {level_key(code) for code in codes}

    def rename(spelling: str) -> str | None:
        key, level = level_key(spelling), _plain(spelling)
        if key in missing:
            return None
        if spelling in exact or level in exact:
            return spelling if spelling in exact else level
        return by_key.get(key, None if key in MISSING else level)

    return _categories(cells, *read_levels(cells), rename)


def read_labels(cells: pd.Series, codes: Collection[str], known: Sequence[str] = ()) -> pd.Series:
    """Return the labels of the rows that have one: integers if they all are, else text."""
    levels = match_levels(cells, known, codes) if known else learn_levels(cells, codes)
    labels = levels.dropna().astype("str")
    if not known and len(levels.cat.categories) > 2:
        # Past two labels, 'yes' and 'Yes' are one, and '-' is none.
        commonest = {level_key(label): label for label in labels.value_counts().index[::-1]}
        real = [label for key, label in commonest.items() if key not in MISSING]
        kept = real if len(real) > 1 else list(commonest.values())
        labels = match_levels(labels, kept, ()).dropna().astype("str")
    is_whole = all(_WHOLE.fullmatch(label) for label in labels.unique())
    return labels.astype("int64") if is_whole and len(labels) else labels


def _plain(spelling: str) -> str:
    if whole := _WHOLE.fullmatch(spelling):
        return whole[1]
    return _BOOLEANS.get(spelling.lower()) or unicodedata.normalize("NFC", spelling)


def _categories(
    cells: pd.Series, places: np.ndarray, spellings: list[str], rename: Callable[[str], str | None]
) -> pd.Series:
    renamed = pd.Categorical(pd.array([*map(rename, spellings), None], "str"))
    return pd.Series(renamed.take(places), index=cells.index, name=cells.name)
