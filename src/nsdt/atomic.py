"""Write a file so that it appears whole or not at all."""

import os
import secrets
import signal
import stat
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

from nsdt.errors import InputError

# These end the process without running `finally` blocks. Windows has no SIGHUP.
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]

_unfinished: set[Path] = set()


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only if the block succeeds.

    As with `open`, a symbolic link is followed and an existing file keeps its permissions.
    The temporary file is removed after an exception, SIGTERM or SIGHUP.
    """
    target = Path(os.path.realpath(path))
    old = _existing(Path(path)) or _existing(target)  # the system may forbid following a link
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    with _removed_at_the_end(scratch), _naming(path, scratch):
        scratch.touch(0o600 if old else 0o666, exist_ok=False)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if old:
            _copy_permissions(old, scratch)
        scratch.replace(target)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def is_input(out: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str] | None]) -> bool:
    """Return whether writing `out` would replace an input file, or change an input folder."""
    target = Path(os.path.realpath(out))
    existing = [path for path in (target, *target.parents) if path.exists()]
    sources = [Path(path) for path in inputs if path is not None and Path(path).exists()]
    return any(path.samefile(source) for path in existing for source in sources)


def _existing(path: Path) -> os.stat_result | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode) and not stat.S_ISDIR(status.st_mode):
        raise InputError(f"cannot write {path}: it is a device or a pipe; name a file")
    return status


def _copy_permissions(old: os.stat_result, scratch: Path) -> None:
    mode = old.st_mode & 0o777
    if hasattr(os, "chown"):
        with suppress(OSError):  # only a member of the group may
            os.chown(scratch, -1, old.st_gid)
        with suppress(OSError):  # only root may
            os.chown(scratch, old.st_uid, -1)
    if scratch.stat().st_gid != old.st_gid:
        mode &= ~stat.S_IRWXG | (mode << 3)  # another group gets no more than everyone had
    with suppress(OSError):  # some network and FAT file systems have no modes
        scratch.chmod(mode)


@contextmanager
def _naming(path: str | os.PathLike[str], scratch: Path) -> Iterator[None]:
    """Name the file in an error such as a full disk, which names none or the temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, os.strerror(error.errno), os.fspath(path)) from error
        raise


@contextmanager
def _removed_at_the_end(scratch: Path) -> Iterator[None]:
    # Only the main thread may set a handler, and one that the program has set is left alone.
    handled = []
    if threading.current_thread() is threading.main_thread():
        handled = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    _unfinished.add(scratch)
    try:
        for number in handled:
            signal.signal(number, _remove_unfinished_and_stop)
        yield
    finally:
        scratch.unlink(missing_ok=True)
        _unfinished.discard(scratch)
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _remove_unfinished_and_stop(number: int, frame: FrameType | None) -> None:
    for scratch in list(_unfinished):
        scratch.unlink(missing_ok=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(128 + number)  # the first process of a container survives its own signal
