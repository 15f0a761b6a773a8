"""Bring the Makefile's virtual environment up to date; return at once if it is.

Runs before anything is installed, so it uses the standard library alone.
"""

import argparse
import hashlib
import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONSTRAINTS = ROOT / "constraints.txt"
STAMP = "nsdt-stamp.json"
OLDEST_PYTHON = [3, 11]
OLDEST_MACOS = 14
OLDEST_GLIBC = [2, 28]


def python_version(python):
    """Return [major, minor], or None if `python` does not run."""
    if not shutil.which(python):
        return None
    code = "import sys; print(list(sys.version_info[:2]))"
    answer = subprocess.run([python, "-c", code], stdout=subprocess.PIPE)
    return json.loads(answer.stdout) if answer.returncode == 0 else None


def check_python(python):
    version = python_version(python)
    if version is None or version < OLDEST_PYTHON:
        found = f"is Python {version[0]}.{version[1]}" if version else "cannot be run"
        sys.exit(
            f"error: '{python}' {found}, and nsdt needs 3.11 or later; "
            "name another, as in `make setup PYTHON=python3.12`"
        )
    return version


def platform_without_wheels():
    """Name this platform if the pinned packages are not built for it, else return None."""
    macos, _, machine = platform.mac_ver()
    if macos and machine == "x86_64":
        return "Intel Macs"
    if macos and int(macos.split(".")[0]) < OLDEST_MACOS:
        return f"macOS before {OLDEST_MACOS}"
    libc, version = platform.libc_ver()
    if libc == "glibc" and [int(part) for part in version.split(".")[:2]] < OLDEST_GLIBC:
        return f"glibc before {OLDEST_GLIBC[0]}.{OLDEST_GLIBC[1]}"
    return None


def run(*command):
    if subprocess.run(command, cwd=ROOT).returncode != 0:
        if name := platform_without_wheels():
            sys.exit(f"error: the pinned packages are not built for {name}; see docs/install.md")
        sys.exit("error: the set-up failed, see above; the same command can be run again")


def create(venv, python):
    check_python(python)
    for entry in venv.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != STAMP:  # it holds the lock
            entry.unlink()
    run(python, "-m", "venv", venv)


def install(venv, extras, torch_index):
    print(f"Installing nsdt[{','.join(extras)}] into {venv}", file=sys.stderr)
    pip = [venv / "bin/python", "-m", "pip", "install", "--no-compile"]
    if torch_index:
        lines = CONSTRAINTS.read_text(encoding="utf-8").splitlines()
        (pin,) = [line for line in lines if line.startswith("torch==")]
        run(*pip, "--index-url", torch_index, pin)
    run(*pip, "--constraint", CONSTRAINTS, "--editable", f".[{','.join(extras)}]")


def update(venv, stamp, state, options):
    def save(**changes):
        state.update(changes)
        stamp.truncate(0)
        stamp.write(json.dumps(state))
        stamp.flush()

    save()
    pins = CONSTRAINTS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    inputs = hashlib.sha256(pins + bytes(ROOT) + bytes(venv)).hexdigest()
    extras = sorted({*state.get("extras", []), *options.extras})
    torch_index = options.torch_index or state.get("torch_index")
    version = python_version(str(venv / "bin/python"))
    # If pip was killed, it may take a half-installed package for a whole one, so start afresh.
    start_afresh = (
        version is None
        or state.get("installing")
        or state.get("path") != str(venv)
        or torch_index != state.get("torch_index")
        or (options.python and check_python(options.python) != version)
    )
    if not start_afresh and inputs == state.get("inputs") and extras == state.get("extras"):
        return
    python = options.python or state.get("python") or "python3"
    rebuild = start_afresh and state["ours"]
    check_python(python if rebuild else str(venv / "bin/python"))
    earlier_index = state.get("torch_index")
    save(installing=True, python=python, torch_index=torch_index, path=str(venv))
    if rebuild:
        create(venv, python)
    try:
        install(venv, extras, torch_index)
    except SystemExit:  # the index may be the cause, so do not remember it
        save(torch_index=earlier_index)
        raise
    save(installing=False, inputs=inputs, extras=extras)


def main():
    if sys.platform == "win32":
        sys.exit(
            "error: the Makefile does not work on Windows; in a virtual environment, run "
            '`pip install --constraint constraints.txt --editable ".[peers]"`'
        )
    import fcntl  # Windows has none

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument("extras", nargs="+")
    parser.add_argument("--python")
    parser.add_argument("--torch-index")
    options = parser.parse_args()

    venv = options.venv.expanduser().resolve()
    venv.mkdir(parents=True, exist_ok=True)
    names = {entry.name for entry in venv.iterdir()}
    if names and not names & {STAMP, "pyvenv.cfg"}:
        sys.exit(f"error: {venv} holds files but no virtual environment; name another with VENV=")
    with (venv / STAMP).open("a+", encoding="utf-8") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        # An environment that someone else made is installed into, but never emptied.
        state = json.loads(stamp.read() or "{}") or {"ours": names <= {STAMP}}
        update(venv, stamp, state, options)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
