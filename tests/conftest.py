import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(
    OMP_NUM_THREADS="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", COLUMNS="200"
)

os.environ["NSDT_OPENML_SERVER"] = "http://127.0.0.1:9"  # closed: no test reaches the real one

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"


def _folder_or_skip(variable, default):
    folder = Path(os.environ.get(variable, default))
    if not folder.is_dir():
        pytest.skip(f"needs real files: set {variable}")
    return folder


@pytest.fixture(scope="session")
def real_data_dir():
    return _folder_or_skip("NSDT_DATA_DIR", SHARED / "data")


@pytest.fixture(scope="session")
def real_tables_dir():
    return _folder_or_skip("NSDT_TABLES_DIR", SHARED / "tables")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def nsdt(monkeypatch, capsys):
    """Run the nsdt command in this process."""
    from nsdt.cli.app import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nsdt", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code
        return (
            Outcome(1, out, err + code) if isinstance(code, str) else Outcome(code or 0, out, err)
        )

    return run
