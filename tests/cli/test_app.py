import tomllib
from pathlib import Path


def test_the_version_is_the_packages(nsdt):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    result = nsdt("--version")
    assert (result.status, result.out) == (0, f"nsdt {project['project']['version']}\n")
