"""Timing, and printing a table."""

import statistics
import time
from collections.abc import Callable, Sequence

ENOUGH_SECONDS = 10  # repeats stop once they have taken this long together


def seconds(action: Callable[[], object], repeats: int) -> float:
    """Return the median wall time."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    print(f"\n{title}\n", *lines, sep="\n", flush=True)
