import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts/make_venv.py"

# It stands in for Python, venv and pip. Its pip notes the call, then does what `fate` says.
PYTHON = """#!/bin/sh
case "$1 $2" in
"-m venv") mkdir "$3/bin" && cp "$0" "$3/bin/python" && touch "$3/pyvenv.cfg" ;;
"-m pip") echo "$@" >> "$HERE/calls"; . "$HERE/fate" ;;
*) echo "[3, $MINOR]" ;;
esac
"""
KILLED = "kill -9 $PPID"


@pytest.fixture
def setup(tmp_path, monkeypatch):
    """Run the script after the code in `machine`; return the outcome, with pip's calls."""
    python, calls = tmp_path / "python", tmp_path / "calls"
    python.write_text(PYTHON)
    python.chmod(0o755)
    monkeypatch.setenv("HERE", str(tmp_path))
    monkeypatch.setenv("MINOR", "11")

    def run(torch_index="", fate="true", machine=""):
        calls.write_text("")
        (tmp_path / "fate").write_text(fate)
        options = ["--python", python, "--torch-index", torch_index]
        program = f"import platform, runpy, sys\n{machine}\n"
        program += f"runpy.run_path({str(SCRIPT)!r}, run_name='__main__')"
        command = [sys.executable, "-S", "-c", program, tmp_path / "venv", "peers", *options]
        outcome = subprocess.run(command, capture_output=True, text=True)
        outcome.calls = calls.read_text().splitlines()
        return outcome

    return run


def test_it_installs_from_the_constraints_once(setup):
    [call] = setup().calls
    assert call.endswith("constraints.txt --editable .[peers]")
    again = setup()
    assert (again.returncode, again.calls) == (0, [])


def test_an_interrupted_install_starts_afresh(setup, tmp_path):
    assert setup(fate=f'touch "$HERE/venv/half"; {KILLED}').returncode == -9
    assert (tmp_path / "venv/half").exists()
    again = setup()
    assert (again.returncode, len(again.calls)) == (0, 1)
    assert not (tmp_path / "venv/half").exists()


def test_an_environment_made_by_someone_else_is_never_emptied(setup, tmp_path):
    (tmp_path / "venv").mkdir()
    subprocess.run([tmp_path / "python", "-m", "venv", tmp_path / "venv"], check=True)
    (tmp_path / "venv/theirs").touch()
    setup(fate=KILLED)
    assert len(setup().calls) == 1
    assert (tmp_path / "venv/theirs").exists()


def test_the_torch_index_serves_torch_alone_and_outlasts_an_interruption(setup):
    setup("file:///wheels", fate=KILLED)
    torch, others = setup().calls
    assert "--index-url file:///wheels torch==" in torch
    assert "--index-url" not in others


def test_a_torch_index_that_failed_is_forgotten(setup):
    assert "the set-up failed" in setup("file:///typo", fate="false").stderr
    [call] = setup().calls
    assert "--index-url" not in call


def test_windows_users_are_told_to_use_pip(setup, tmp_path):
    outcome = setup(
        machine="import shutil, subprocess; sys.platform = 'win32'; sys.modules['fcntl'] = None"
    )
    assert outcome.returncode == 1
    [message] = outcome.stderr.splitlines()
    assert "pip install --constraint" in message
    assert not (tmp_path / "venv").exists()


@pytest.mark.parametrize(
    ("mac", "glibc", "words"),
    [
        (("15.1", (), "x86_64"), "", "not built for Intel Macs"),
        (("13.6", (), "arm64"), "", "not built for macOS before 14"),
        (("", (), ""), "2.17", "not built for glibc before 2.28"),
        (("14.0", (), "arm64"), "", "can be run again"),
        (("", (), ""), "2.28", "can be run again"),
    ],
)
def test_a_failure_on_a_platform_without_wheels_says_so(setup, mac, glibc, words):
    libc = ("glibc" if glibc else "", glibc)
    machine = f"platform.mac_ver = lambda: {mac}; platform.libc_ver = lambda: {libc}"
    assert words in setup(fate="false", machine=machine).stderr


def test_an_old_python_is_refused(setup, monkeypatch):
    monkeypatch.setenv("MINOR", "10")
    outcome = setup()
    assert (outcome.returncode, outcome.calls) == (1, [])
    assert "is Python 3.10" in outcome.stderr
