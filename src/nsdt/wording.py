"""Phrases that messages share."""


def count_of(count: int, noun: str) -> str:
    """
    >>> count_of(1, "rule"), count_of(1200, "row")
    ('1 rule', '1,200 rows')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
