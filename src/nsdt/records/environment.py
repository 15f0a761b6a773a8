"""The software, source code and machine that made a record."""

import ast
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from nsdt.records.record import Environment

PACKAGES = (
    "nsdt",
    "aplr",
    "catboost",
    "interpret-core",
    "lightgbm",
    "numpy",
    "pandas",
    "pytorch-lightning",
    "rtdl_revisiting_models",
    "scikit-learn",
    "torch",
)
# A RuleSet imports these to print, plot and export itself. They cannot change a result.
NOT_HASHED = ("nsdt.explain", "nsdt.export", "nsdt.rules.printing", "nsdt.rules.text")


def describe_environment(*, source_hash: str, threads: int, gpu: str | None) -> Environment:
    """Describe this process: its library versions, the checkout's commit and the hardware."""
    hardware = f"{_processor()}, {os.cpu_count()} cores, {platform.system()}"
    return Environment(
        versions=_versions(),
        commit=_commit(),
        source_hash=source_hash,
        hardware=f"{gpu}, {hardware}" if gpu else hardware,
        threads=threads,
    )


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


@cache
def _commit() -> str | None:
    """The commit of the checkout that nsdt runs from; None for an installed copy."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text("utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


@cache
def source_hash(*targets: str) -> str:
    """Hash the modules that define `targets`, and all they import from their own packages.

    Nothing is imported. Installed libraries are left out, because a record has their versions.
    """
    files: dict[str, Path] = {}
    waiting = list(targets)
    while waiting:
        name = waiting.pop()
        path = _module_file(name)
        if path is None and "." in name:  # a class or function: look for its module
            waiting.append(name.rpartition(".")[0])
        elif path is not None and name not in files and not name.startswith(NOT_HASHED):
            files[name] = path
            package = name.partition(".")[0]
            waiting += [found for found in _imports(name, path) if found.split(".")[0] == package]
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(files[name].read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]


def _module_file(name: str) -> Path | None:
    package, *inner = name.split(".")
    spec = importlib.util.find_spec(package)  # of a dotted name, this would import the parents
    if spec is None or spec.origin is None or not spec.origin.endswith(".py"):
        return None
    origin = Path(spec.origin)
    if package != "nsdt" and {"site-packages", "dist-packages"} & set(origin.parts):
        return None
    if not inner or origin.name != "__init__.py":
        return None if inner else origin
    base = origin.parent.joinpath(*inner)
    return next((p for p in (base.with_suffix(".py"), base / "__init__.py") if p.is_file()), None)


@cache
def _tree(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes())


def _imports(module: str, path: Path) -> Iterator[str]:
    parent = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(_tree(path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
            yield from (f"{source}.{alias.name}" for alias in node.names)
