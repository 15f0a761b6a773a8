"""docs/extend/own-idea.md, run as it is printed, on generated stand-ins and the smoke budget."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from hydra.core.hydra_config import HydraConfig

from nsdt import load_runs
from nsdt.datasets import planted
from nsdt.experiments.app import main

PAGE = (Path(__file__).parents[2] / "docs/extend/own-idea.md").read_text("utf-8")
FILES = dict(re.findall(r"`(\S+\.(?:yaml|py))`:\n\n```\w+\n(.*?)```", PAGE, re.S))
DATASETS = ("higgs", "census", "credit", "insurance")


def command(*words):
    """Return the arguments of the page's one command that has these words."""
    [line] = [c for c in re.findall(r"^nsdt.*", PAGE, re.M) if all(word in c for word in words)]
    return shlex.split(line)


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ".")
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")
    for seed, name in enumerate(DATASETS):
        stand_in = planted.load(n_rows=400, seed=seed)
        monkeypatch.setattr(f"nsdt.datasets.{name}.load", lambda data=stand_in, **_: data)

    def run(arguments):
        monkeypatch.setattr(sys, "argv", [*arguments, "budget=smoke", "logger=none"])
        main()
        HydraConfig.instance().cfg = None
        return load_runs(arguments[-1].removeprefix("results_dir="))

    yield run
    for name in FILES:
        sys.modules.pop(Path(name).stem, None)


def test_a_new_operator_of_under_20_lines_gets_a_verdict_against_gnsdt(experiment, nsdt):
    assert len((FILES["my_operator.py"] + FILES["conf/model/difference.yaml"]).splitlines()) < 20
    runs = experiment(command("model=gnsdt,difference"))
    scores = runs.pivot(index="dataset", columns="model", values="test_auc")
    assert sorted(scores.index) == sorted(DATASETS)
    assert (scores["difference"] != scores["gnsdt"]).all()
    assert scores["difference"].mean() > 0.75

    outcome = nsdt(*command("nsdt compare")[1:])
    assert outcome.status == 0, outcome.err
    for metric in ("balanced_accuracy", "valid_numeric"):
        assert re.search(rf"difference.*{metric}.*(better|worse|tie|undecided)", outcome.out)


def test_a_regularizer_and_a_network_run_from_the_command_line(experiment):
    experiment(command("my_penalty"))
    assert any(
        "penalty/sparsity" in p.read_text("utf-8") for p in Path().glob("*/sparse/**/*.json")
    )
    assert experiment(command("model=wide"))["test_auc"].item() > 0.7


def test_typed_rules_are_fine_tuned_and_their_network_is_kept():
    names = {}
    for code in re.findall(r"```python\n(.*?)```", PAGE, re.S):
        if code not in FILES.values():
            exec(code, names)
    assert [len(rule.conditions) for rule in names["model"].rules_] == [2, 2]
    assert names["model"].score(names["data"].X, names["data"].y) > 0.8
    assert (len(names["bins"]), len(names["thresholds"])) == (
        names["model"].rules_.columns[0].n_codes,
        4,
    )
