"""The examples of docs/extend/index.md, run as they are printed."""

import re
import shlex
import sys
from pathlib import Path

from sklearn.base import clone

from nsdt.datasets import planted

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
    assert sorted(records) == [
        ("dtree", "default"),
        ("dtree", "leaves_32"),
        ("dtree", "leaves_8"),
        ("extra_trees", "default"),
    ]
    assert records["dtree", "leaves_8"].settings["estimator"]["max_leaf_nodes"] == 8
    assert records["extra_trees", "default"].metrics.test.auc > 0.9
    assert lab.records("counts")[0].metrics.test.deviance_explained > 0.5


def test_the_sparsity_penalty_takes_rule_weights_to_zero():
    [code] = [c for c in re.findall(r"```python\n(.*?)```", GUIDE, re.S) if "sparsity" in c]
    exec(code, names := {})
    sparse = names["model"].set_params(max_leaves=32, batch_size=200, random_state=0)
    plain = clone(sparse).set_params(regularizers=None)
    data = planted.load(n_rows=2000)

    def n_near_zero(model):
        return sum(abs(rule.weight) < 0.02 for rule in model.fit(data.X, data.y).rules_)

    assert n_near_zero(sparse) >= n_near_zero(plain) + 4
    assert sparse.score(data.X, data.y) > plain.score(data.X, data.y) - 0.03
    assert "penalty/sparsity" in sparse.history_[-1]
