"""The software and machine that made a record."""

import os
import platform
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from nsdt.records.record import Environment

PACKAGES = (
    "nsdt",
    "interpret-core",
    "lightgbm",
    "numpy",
    "pandas",
    "pytorch-lightning",
    "rtdl_revisiting_models",
    "scikit-learn",
    "torch",
)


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
