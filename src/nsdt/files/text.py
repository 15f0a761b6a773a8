"""Reading text files with a size limit, and writing text that a spreadsheet leaves as text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from nsdt.errors import InputError
from nsdt.limits import MAX_ROW_CHARACTERS, check_compression, check_limit

_N_BLOCK_CHARACTERS = 1 << 18


def read_blocks(unpacked: IO[bytes], packed: IO[bytes], encoding: str | None) -> Iterator[str]:
    """Yield the text of `unpacked`, which reads from `packed` or is the same file."""
    try:
        text = io.TextIOWrapper(unpacked, encoding or "utf-8-sig", newline="")
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is unknown; try cp1252 or cp932") from None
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


MAX_BYTES = 20_000_000


def read_text_file(path: Path) -> str:
    """Read UTF-8, or UTF-16 with its byte order mark, as PowerShell and Notepad write it."""
    try:
        with path.open("rb") as file:
            contents = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    check_limit(len(contents), MAX_BYTES, "bytes", f"is {path.name} the right file?")
    is_utf16 = contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return contents.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeError:
        raise InputError(
            f"{path.name} is not text in UTF-8; save it as plain text in UTF-8"
        ) from None


_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_text(value: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate. Numbers stay numbers.

    >>> as_text("=1+1"), as_text("-1.5"), as_text("north")
    ("'=1+1", '-1.5', 'north')
    """
    is_formula = value.startswith(_FORMULA_START) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value
