"""Recognising a column that names its rows, and so has nothing to learn from."""

import re

import numpy as np
import pandas as pd

_ID_NAME = re.compile(
    r"(?i:(^|[^a-z])(id|uid|key|index|row|no|nr|num|number|code|ref|customer|client|account"
    r"|patient|user|member|phone)\W*$|^id[^a-z]|^(customer|client|user|cust|row)(id|no|number)$"
    r"|^unnamed: 0$|^column 1$|^__index_level_)|[a-z](Id|ID|Key|No|Number)$"
)
_TIME_NAME = re.compile("(?i)date|time|year|month|week|day")


def is_named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def is_id_or_free_text(name: str, n_distinct: int, n_present: int, n_rows: int) -> bool:
    is_unique = n_distinct == n_rows and (n_distinct >= 5 or is_named_like_an_id(name))
    return is_unique or n_distinct > max(n_present / 2, 20)


def is_numeric_id(values: pd.Series) -> bool:
    """Whole numbers that hardly repeat, and are named like an id, count rows or look like codes."""
    numbers = values.to_numpy()
    if len(numbers) < 5 or not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    low, high, share_distinct = numbers.min(), numbers.max(), values.nunique() / len(numbers)
    if is_named_like_an_id(str(values.name)):
        return bool(share_distinct > (0.5 if len(numbers) > 100 else 0.9))
    if share_distinct < 0.99 or len(numbers) < 20 or low < 0 or _TIME_NAME.search(values.name):
        return False
    lowest, highest = f"{low:.0f}", f"{high:.0f}"
    is_unix_time = len(highest) in (10, 13, 16, 19) and highest < "3"  # in seconds or finer
    is_compact_date = len(highest) in (8, 12, 14) and lowest >= "19" and highest < "21"  # 20240131
    is_code = len(highest) >= 9 and len(lowest) == len(highest)
    counts_rows = bool(high - low < 1.2 * len(numbers))
    return not (is_unix_time or is_compact_date) and (is_code or counts_rows)
