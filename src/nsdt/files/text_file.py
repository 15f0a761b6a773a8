"""Reading a short text file that a person has saved from any editor."""

import codecs
from pathlib import Path

from nsdt.errors import InputError
from nsdt.limits import check_limit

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
