import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
IN_WHEEL = {"src/nsdt": "nsdt", "configs": "nsdt/configs", "src/hydra_plugins": "hydra_plugins"}


def test_the_wheel_holds_every_file_of_the_package_and_its_configs(tmp_path):
    tree = tmp_path / "tree"
    for folder in IN_WHEEL:
        shutil.copytree(
            ROOT / folder, tree / folder, ignore=shutil.ignore_patterns("__pycache__", ".*", "*~")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tree)
    expected = {
        f"{target}/{path.relative_to(tree / folder).as_posix()}"
        for folder, target in IN_WHEEL.items()
        for path in (tree / folder).rglob("*")
        if path.is_file()
    }
    assert "nsdt/configs/dataset/credit.yaml" in expected

    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, tree]
    subprocess.run(build, check=True, cwd=tmp_path)

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_every_dependency_has_a_pin_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier, requirement
