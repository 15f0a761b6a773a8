"""The encoding of what the commands print."""

import io
import sys


def use_utf8_output() -> None:
    """Print UTF-8. Windows writes redirected output in a code page that lacks `→` and `≤`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
