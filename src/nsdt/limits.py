"""Sizes past which input is refused at once. All lie well above real use."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np

from nsdt.errors import InputError

MAX_COLUMNS = 10_000
MAX_RULES = 2_000
MAX_BINS = 250  # with the codes for missing and other values, a cell's code fits in one byte
MAX_LEVELS = 250  # rarer levels are pooled, never refused
MAX_CLASSES = 100
MAX_AMOUNT = 1e50  # of a target; its square, and sums of weights, stay far from overflow
MAX_WEIGHT = 1e60  # of a rule
MAX_MODEL_BYTES = 200_000_000

MAX_ROW_CHARACTERS = 10_000_000  # in a row of a text file, or a cell of a workbook
MAX_ROW_CELLS = 20_000  # empty ones included; a sheet has 16,384 columns
MAX_SKIPPED_LINES = 2_000_000  # one after another; a sheet has 1,048,576 rows
MAX_WORKBOOK_BYTES = 4_000_000_000  # unpacked
MAX_COMPRESSION_RATIO = 200  # tables reach about 20
MIN_BYTES_FOR_RATIO = 100_000_000  # anything smaller is unpacked whatever its ratio

# Versions 2 and 1 of Linux's control groups.
CONTAINER_MEMORY_FILES = (
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)


def check_limit(count: int, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} is past the limit of {limit:,}; {way_out}")


def check_memory(n_bytes: int, way_out: str) -> None:
    """Refuse a fit that needs more memory than the system or a container allows."""
    if n_bytes > _container_bytes() or not _can_reserve(n_bytes):
        raise InputError(
            f"this fit needs about {n_bytes / 1e9:,.1f} GB of memory, more than this process may "
            f"take; {way_out}"
        )


def _can_reserve(n_bytes: int) -> bool:
    try:
        np.empty(n_bytes, dtype=np.uint8)  # this touches none of it
    except MemoryError:
        return False
    return True


def _container_bytes() -> float:
    """A container lets a process reserve more than its limit, and kills it when it uses that."""
    for path in CONTAINER_MEMORY_FILES:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            return int(Path(path).read_text(encoding="utf-8"))
    return math.inf


def check_compression(n_unpacked: int, n_packed: int, way_out: str) -> None:
    """Refuse a small file that unpacks to fill the memory."""
    if n_unpacked > max(MIN_BYTES_FOR_RATIO, MAX_COMPRESSION_RATIO * n_packed):
        raise InputError(
            f"it unpacks past the limit of {MAX_COMPRESSION_RATIO} times its size; {way_out}"
        )
