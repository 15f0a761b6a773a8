"""A hash of the code behind a model, computed without importing that code."""

import ast
import hashlib
import importlib.util
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# A RuleSet imports these to print, plot and export itself. They cannot change a result.
NOT_HASHED = ("nsdt.explain", "nsdt.export", "nsdt.rules.text")


@cache
def source_hash(*targets: str) -> str:
    """Hash the modules that define `targets`, and all they import from their own packages.

    Installed libraries are left out, because a record has their versions.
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
