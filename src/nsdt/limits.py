"""Sizes past which input is refused at once. All lie well above real use."""

from nsdt.errors import InputError

MAX_COLUMNS = 10_000
MAX_RULES = 2_000
MAX_BINS = 250  # with the codes for missing and other values, a cell's code fits in one byte
MAX_LEVELS = 250  # rarer levels are pooled, never refused
MAX_MODEL_BYTES = 200_000_000


def check_limit(count: int, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}; {way_out}")
