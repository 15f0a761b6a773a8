import errno
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nsdt.atomic import atomic_path, is_input, write_text
from nsdt.errors import InputError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and signals")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")
    return path


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_failed_write_leaves_the_old_file_alone(old):
    def fail():
        with atomic_path(old) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_stops_the_process_and_leaves_no_temporary_file(old, name):
    program = f"""
import signal, sys
from nsdt.atomic import atomic_path
signal.signal(signal.{name}, signal.SIG_DFL)
with atomic_path(sys.argv[1]) as outer, atomic_path(sys.argv[1] + "2") as inner:
    outer.write_text("half")
    signal.raise_signal(signal.{name})
"""
    assert subprocess.run([sys.executable, "-c", program, old]).returncode == -signal.Signals[name]
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_the_programs_signal_handler_is_kept(old, handler):
    before = signal.signal(signal.SIGTERM, handler)
    write_text(old, "new")
    assert signal.signal(signal.SIGTERM, before) == handler


def test_a_thread_can_write(old):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_text, old, "new").result()
    assert old.read_text() == "new"


@pytest.mark.parametrize("permissions", [0o600, 0o640, 0o444, 0o666])
def test_a_replaced_file_keeps_its_mode_and_is_private_until_then(old, permissions):
    old.chmod(permissions)
    with atomic_path(old) as scratch:
        scratch.write_text("new")
        assert mode(scratch) == 0o600
    assert (mode(old), old.read_text()) == (permissions, "new")


def test_a_new_file_follows_the_umask_and_may_have_the_longest_name(old):
    new = old.parent / "folder" / ("n" * 255)
    write_text(new, "new")
    assert mode(new) == mode(old)


def test_a_link_is_followed_and_kept(old):
    link = old.with_name("link.csv")
    link.symlink_to(old.name)
    write_text(link, "new")
    assert (link.is_symlink(), old.read_text()) == (True, "new")


def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        write_text(tmp_path / "pipe", "new")


def test_an_input_is_known_under_any_path(old, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()
    (tmp_path / "soft").symlink_to(old)
    (tmp_path / "hard").hardlink_to(old)
    (tmp_path / "folder").symlink_to("parts")
    inputs = [None, "absent.csv", old, "parts"]
    for out in ["old.csv", "nope/../old.csv", "soft", "hard", "parts/a/new", "folder/new"]:
        assert is_input(out, inputs), out
    for out in ["new.csv", "parts.csv", "parts/../new.csv", "nope/old.csv"]:
        assert not is_input(out, inputs), out


def test_a_failed_write_names_the_file(old):
    with pytest.raises(OSError, match=r"File too large: .*old\.csv'$"), atomic_path(old):
        raise OSError(errno.EFBIG, "File too large")
