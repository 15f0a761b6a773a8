"""Open a table in any supported format, which is told from the content and not the name."""

import gzip
import re
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from nsdt.errors import InputError
from nsdt.files.arff import is_arff, open_arff
from nsdt.files.delimited import open_delimited
from nsdt.files.layout import Source
from nsdt.files.options import ReadOptions
from nsdt.files.parquet import is_parquet, open_parquet, open_parquet_folder
from nsdt.files.text import read_blocks
from nsdt.files.workbook import open_workbook
from nsdt.limits import MAX_COLUMNS, check_limit

_N_SIGNATURE_BYTES = 512
_CONVERT = "save the table as CSV, .xlsx or Parquet"

# Formats that would be mistaken for a text table or a damaged one: how each starts, what it is,
# and what to do with it. Other binary formats fail as text, with a message that covers them all.
_UNSUPPORTED = [
    (rb"\xd0\xcf\x11\xe0", "an .xls or password-protected Excel file", "save it as .xlsx or CSV"),
    (rb"(?i)\s*<(\?xml|!doctype|html|table)[\s>]", "HTML or XML", _CONVERT),
    (rb'\s*(\[\s*)?\{\s*"[^"]*"\s*:', "JSON", _CONVERT),
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"),
]


@contextmanager
def open_source(
    path: Path, wanted: Collection[str], options: ReadOptions, *, only_wanted: bool = False
) -> Iterator[Source]:
    """Open delimited text, ARFF, an Excel workbook, Parquet or a folder of Parquet parts.

    Parameters
    ----------
    path : Path
        The file or folder. Text may be gzipped.
    wanted : collection of str
        Column names that the caller needs. They help to find the header and the sheet.
    options : ReadOptions
        What the user said about the file.
    only_wanted : bool, default=False
        The caller reads no other column, so formulas without a value are allowed in the others.

    Raises
    ------
    InputError
        On opening, or while the batches are read. The message names the file.
    """
    with ExitStack() as stack:
        file = None if path.is_dir() else stack.enter_context(_open_file(path))
        with _errors_naming(path):
            if file is None:
                source = open_parquet_folder(path)
            else:
                source = _open_by_content(file, wanted, options, only_wanted)
            check_limit(len(source.names), MAX_COLUMNS, "columns", "keep the useful ones")
        source.batches = _checked_batches(source.batches, path)
        yield source


def _open_file(path: Path) -> IO[bytes]:
    if path.is_fifo():
        raise InputError(f"cannot read {path}: it is a pipe; save it as a file first")
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _open_by_content(
    file: IO[bytes], wanted: Collection[str], options: ReadOptions, only_wanted: bool
) -> Source:
    start = _peek(file)
    if is_parquet(start):
        return open_parquet(file)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return open_workbook(file, wanted, options, only_wanted)

    unpacked: Any = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
    start = _peek(unpacked).removeprefix(b"\xef\xbb\xbf")
    for signature, kind, way_out in _UNSUPPORTED:
        if re.match(signature, start):
            raise InputError(f"this is {kind}; {way_out}")
    blocks = read_blocks(unpacked, file, options.encoding)
    first = next(blocks, "")
    if is_arff(first):
        return open_arff(chain([first], blocks))
    return open_delimited(chain([first], blocks), wanted, options)


def _peek(file: IO[bytes]) -> bytes:
    start = file.read(_N_SIGNATURE_BYTES)
    file.seek(0)
    return start


@contextmanager
def _errors_naming(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while reading into an InputError that names the file."""
    name = path.name or path
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{name} is not text in UTF-8 or the encoding given. If it is text, give --encoding "
            "with any name that Python knows, such as cp1252, cp932 (Shift-JIS), cp949 (Korean), "
            "gb18030 or utf-16; a text editor shows a file's encoding, and `chardetect` guesses "
            f"it. If not, unpack it or {_CONVERT}"
        ) from None
    except PermissionError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror}") from None
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = " ".join(str(error).split())[:120]
        raise InputError(f"{name} is damaged or cut short ({cause}); save it again") from None


def _checked_batches(batches: Iterator[pd.DataFrame], path: Path) -> Iterator[pd.DataFrame]:
    with _errors_naming(path):
        first = next(batches, None)
        if first is None:
            raise InputError("there are no rows under the header")
        yield first
        yield from batches
