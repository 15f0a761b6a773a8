"""The examples of docs/extend/index.md, run as they are printed."""

import re
import shlex
import sys
from pathlib import Path

GUIDE = (Path(__file__).parents[2] / "docs/extend/index.md").read_text("utf-8")


def test_the_command_runs_the_guides_model_dataset_and_protocol(lab, monkeypatch):
    for name, text in re.findall(r"`(\S+\.(?:yaml|py))`[ a-z]*:\n\n```\w+\n(.*?)```", GUIDE, re.S):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")
    monkeypatch.syspath_prepend(Path.cwd())
    command = shlex.split(re.search(r"nsdt-experiment --config-dir conf (.*)", GUIDE)[1])
    outcome = lab.run(" ".join(command))
    lab.write("dataset/steps.yaml", "_target_: own_code.steps\ntarget: counts\n")
    lab.run("dataset=steps model=extra_trees results_dir=counts")
    for module in ("wine", "sizes"):
        sys.modules.pop(module, None)

    assert outcome.status == 0, outcome.err
    records = {(record.model, record.variant): record for record in lab.records()}
    models, variants = ("dtree", "extra_trees", "small_tree"), ("default", "leaves_32", "leaves_8")
    assert sorted(records) == [(model, variant) for model in models for variant in variants]
    assert records["small_tree", "default"].n_splits < 2**3
    assert records["dtree", "leaves_8"].settings["estimator"]["max_leaf_nodes"] == 8
    assert records["extra_trees", "default"].metrics.test.auc > 0.9
    assert lab.records("counts")[0].metrics.test.deviance_explained > 0.5
