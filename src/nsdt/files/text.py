"""Read a text file in blocks of whole lines, so that no line can fill the memory."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from nsdt.errors import InputError
from nsdt.limits import MAX_ROW_CHARACTERS, check_compression

_N_BLOCK_CHARACTERS = 1 << 18


def read_blocks(unpacked: IO[bytes], packed: IO[bytes], encoding: str | None) -> Iterator[str]:
    """Yield the text of `unpacked`, which reads from `packed` or is the same file."""
    try:
        text = io.TextIOWrapper(unpacked, encoding or "utf-8-sig", newline="")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown; try cp1252") from None
    while block := text.read(_N_BLOCK_CHARACTERS):
        rest_of_line = text.readline(MAX_ROW_CHARACTERS)
        if len(rest_of_line) == MAX_ROW_CHARACTERS:
            raise InputError(
                f"a line is longer than the limit of {MAX_ROW_CHARACTERS:,} characters; "
                "check that this is a table with one row on each line"
            )
        check_compression(unpacked.tell(), packed.tell(), "if it is a table, unpack it first")
        yield block + rest_of_line


def split_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Yield the lines with their endings. Unlike `str.splitlines`, only CR and LF end a line."""
    return chain.from_iterable(io.StringIO(block, newline="") for block in blocks)
