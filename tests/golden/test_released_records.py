"""A released record opens whole, and the settings that made it still lead to its key."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from omegaconf import OmegaConf

from nsdt import RuleSet
from nsdt.experiments.job import Job, flatten
from nsdt.experiments.plan import plan_runs
from nsdt.records.store import read_records, record_path, rules_path

FOLDERS = sorted(Path(__file__).parent.glob("*/records"))
COMMANDS = [
    pytest.param(command, id=" ".join(command["arguments"][3:]))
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


@pytest.mark.parametrize("command", COMMANDS)
def test_the_released_settings_give_the_released_keys(command):
    choices = {"protocol": "performance"} | dict(a.split("=") for a in command["arguments"])
    job = Job.from_config(OmegaConf.create(command["config"]), choices)
    runs = plan_runs(job, OmegaConf.create(command["preset"]))
    assert sorted(run.key for run in runs) == command["keys"]


def test_a_finished_sweep_of_the_first_release_trains_nothing(tmp_path):
    shutil.copytree(FOLDERS[0].parents[1] / "ea1474b/records/runs", tmp_path / "runs")
    grid = ["dataset=planted", "budget=smoke", "model=nsdt,gnsdt", "model.max_leaves=4"]
    command = [Path(sys.executable).with_name("nsdt-experiment"), "-m", *grid, "logger=none"]
    done = subprocess.run([*command, f"results_dir='{tmp_path}'"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "2 runs: 2 done, 0 left" in done.stdout
