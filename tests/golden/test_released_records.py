"""A released record opens whole, and the command that made it finds it finished."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nsdt import RuleSet
from nsdt.experiments.job import flatten
from nsdt.records.store import read_records, record_path, rules_path
from tests.experiments.conftest import planned

FOLDERS = sorted(Path(__file__).parent.glob("*/records"))
COMMANDS = [
    pytest.param(folder, command, id=" ".join([folder.parent.name, *command["arguments"][3:]]))
    for folder in FOLDERS
    for command in json.loads((folder / "commands.json").read_text())
]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.parent.name)
def test_every_record_opens_with_all_its_fields(folder):
    records, problems = read_records(folder)
    assert problems == []
    commands = json.loads((folder / "commands.json").read_text())
    assert {record.key for record in records} == {key for c in commands for key in c["keys"]}
    for record in records:
        stored = dict(flatten(json.loads(record_path(folder, record).read_text())))
        opened = dict(flatten(record.model_dump(mode="json")))
        del stored["format_version"]
        assert {key: opened[key] for key in stored} == stored
        if record.rules:
            assert len(RuleSet.load(rules_path(folder, record))) == record.rules.n_rules


@pytest.mark.parametrize(("folder", "command"), COMMANDS)
def test_a_released_command_is_finished_unless_its_fit_was_replaced(folder, command):
    runs = planned(*command["arguments"], f"results_dir='{folder}'").values()
    finished = sorted(run.key for run in runs if run.existing_record())
    assert finished == ([] if "model=ramp_rules" in command["arguments"] else command["keys"])


def test_a_finished_sweep_of_the_first_release_trains_nothing(tmp_path):
    shutil.copytree(FOLDERS[0].parents[1] / "ea1474b/records/runs", tmp_path / "runs")
    grid = ["dataset=planted", "budget=smoke", "model=nsdt,gnsdt", "model.max_leaves=4"]
    command = [Path(sys.executable).with_name("nsdt-experiment"), "-m", *grid, "logger=none"]
    done = subprocess.run([*command, f"results_dir='{tmp_path}'"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "2 runs: 2 done, 0 left" in done.stdout
