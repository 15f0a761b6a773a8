import argparse
import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from nsdt import RuleSet
from nsdt.datasets import planted
from nsdt.datasets.splits import split_rows
from nsdt.experiments import plan
from nsdt.records.store import record_path, rules_path


def test_a_run_records_what_its_saved_rules_score(lab, tmp_path):
    outcome = lab.run(f"dataset=planted model=gnsdt budget=smoke results_dir={tmp_path}/out")
    [record] = lab.records()
    rules = RuleSet.load(rules_path("out", record))
    data = planted.load()
    split = split_rows(data, 0)
    for rows, scores in [(split.val, record.metrics.val), (split.test, record.metrics.test)]:
        X, y = data.X.iloc[rows], data.y[rows]
        expected = balanced_accuracy_score(y, rules.predict(X))
        assert scores.balanced_accuracy == pytest.approx(expected, abs=1e-12)
        assert scores.auc == pytest.approx(roc_auc_score(y, rules.predict_proba(X)[:, 1]))
        assert scores.agreement == pytest.approx(rules.agreement(X))
    negative, positive = record.test_hits.unpack()
    assert (negative.mean() + positive.mean()) / 2 == pytest.approx(scores.balanced_accuracy)
    assert (record.variant, record.budget, record.overrides) == ("default", "smoke", {})
    assert [epoch["epoch"] for epoch in record.history][-1] > 0
    assert f"{scores.balanced_accuracy:.4f}" in outcome.out
    assert rules.rules[0].conditions[0].column.name in outcome.out
    assert str(tmp_path) not in record_path("out", record).read_text()
    assert not list(Path("out").rglob("*.ckpt"))
    assert sorted(os.listdir()) == ["conf", "out"]  # noqa: PTH208


def test_a_foreign_classifier_is_one_file_and_its_seed_decides_its_scores(lab):
    lab.write(
        "model/extra_trees.yaml",
        "_target_: nsdt.models.baselines.adapter.Adapter\nclass_weight: balanced\nestimator:\n"
        "  _target_: sklearn.ensemble.ExtraTreesClassifier\n  n_estimators: 3\n",
    )
    for folder in "ab":
        assert (
            lab.run(f"-m dataset=planted model=extra_trees seed=0,1 results_dir={folder}").status
            == 0
        )
    first, again = ([record.metrics for record in lab.records(folder)] for folder in "ab")
    assert first == again
    assert first[0] != first[1]


def test_a_users_table_is_one_file(lab):
    data = planted.load(n_rows=200)
    data.X.assign(Churn=data.y).to_csv("churn.csv", index=False)
    lab.write(
        "dataset/churn.yaml", "_target_: nsdt.datasets.file.load\npath: churn.csv\ntarget: Churn\n"
    )
    assert lab.run("dataset=churn model=dtree").status == 0
    [record] = lab.records()
    assert (record.dataset, record.data.n_positive, record.overrides) == ("churn", data.y.sum(), {})


def test_only_what_decides_the_result_makes_a_new_record(lab):
    lab.run()
    for same in [
        "threads=2 accelerator=cpu data_dir=x",
        "model.cut=0.0 protocol=noise only=default",
    ]:
        assert "already finished" in lab.run(same).out
    changes = ["seed=1", "split_seed=1", "model.cut=0.5", "budget=smoke", "+dataset.n_rows=200"]
    for change in changes:
        lab.run(change)
    assert len(lab.fits()) == len(lab.records()) == 6
    overrides = [record.overrides for record in lab.records() if record.overrides]
    assert sorted(overrides, key=str) == [
        {"dataset.n_rows": 200},
        {"model.cut": 0.5},
        {"split_seed": 1},
    ]
    assert next(r for r in lab.records() if "model.cut" in r.overrides).metrics.test.auc == 1


def test_a_record_of_other_code_is_kept_with_a_warning_until_forced(lab, monkeypatch):
    lab.run()
    monkeypatch.setattr(plan, "source_hash", lambda *targets: "edited")
    assert "force=true" in lab.run().err
    assert "force=true" in lab.run("-m").err
    assert len(lab.fits()) == 1
    assert lab.run("-m force=true").status == 0
    assert [record.environment.source_hash for record in lab.records()] == ["edited"]


def test_a_damaged_record_is_made_again(lab):
    lab.run()
    [record] = lab.records()
    record_path("out", record).write_text('{"format_version": 1, "key"')
    lab.run()
    assert [again.metrics for again in lab.records()] == [record.metrics]


def test_a_full_disk_leaves_no_record_and_says_so(lab, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        outcome = lab.run("-m seed=0,1")
    assert outcome.status == 1
    assert outcome.err.count("No space left on device") == 2
    assert [path for path in Path("out/runs").rglob("*") if path.is_file()] == []
    assert lab.run("-m seed=0,1").status == 0
    assert len(lab.records()) == 2


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sed=1", "unknown key 'sed'; did you mean 'seed'"),
        ("seed=x", "seed='x'"),
        ("-m seed=0,-1", "seed=-1"),
        ("accelerator=tpu", "'cpu', 'gpu' or 'auto'"),
        ("model=gnsd", "there is no model 'gnsd'; choose from"),
        ("seed=0,1", "--multirun"),
        ("-m seed=interval(0,1)", "is not a grid"),
        ("-m hydra.sweeper.max_batch_size=0", "use 1 or more"),
        ("seed", "'seed' is not key=value"),
        ("-m hydra/sweeper=basic experiment=table2,table4", "use hydra/sweeper=resuming"),
        ("+model.depth=1", "'depth'"),
        ("+dataset.rows=1", "'rows'"),
        ("dataset._target_=builtins.tuple", "returned a tuple"),
        ("model.cut=???", "model.cut has no value"),
        ("model._target_=absent.Model", "'absent', which is not installed"),
        ("protocol=noise protocol.cell_share=2", "protocol.cell_share=2"),
        ("only=noise", "choose from ['default']"),
        ("model=gnsdt model.max_leaves=0", "max_leaves"),
    ],
)
def test_a_mistake_gets_one_line(lab, line, words):
    outcome = lab.run(line)
    assert outcome.status == 1
    [message] = outcome.err.splitlines()
    assert words in message
    assert lab.fits() == lab.records() == []


def test_a_missing_optional_package_is_a_notice(lab, monkeypatch):
    monkeypatch.setattr(plan, "EXTRAS", {"absent": "peers"})
    outcome = lab.run("-m model._target_=absent.Model,own_code.Cut")
    assert outcome.status == 0
    assert "absent is not installed" in outcome.out
    assert len(lab.records()) == 1


@pytest.mark.parametrize(
    "name", ["data (1).csv", "données.csv", "a,b.csv", "Q1 [final].csv", "it's $5 (net).csv"]
)
def test_a_path_that_hydra_cannot_read_gets_the_quoting_that_works(lab, name):
    data = planted.load(n_rows=200)
    data.X.assign(y=data.y).to_csv(name, index=False)
    line = "dataset=file dataset.target=y model=dtree"
    [message] = lab.run(line, f"dataset.path={name}").err.splitlines()
    suggestion = message.removesuffix(" for text").rpartition(" or " if "," in name else "write ")[
        2
    ]
    typed = subprocess.check_output(f"printf %s {suggestion}", shell=True, encoding="utf-8")
    assert lab.run(line, typed).status == 0
    assert lab.records()[0].data.n_rows == 200


def test_it_starts_where_argparse_checks_help_texts_as_in_python_314(lab, monkeypatch):
    container = argparse.ArgumentParser.__mro__[2]
    add_argument = container.add_argument

    def check_help(self, action):
        if action.help and not isinstance(action.help, str):
            raise ValueError("badly formed help string")

    def add_and_check(self, *args, **kwargs):
        action = add_argument(self, *args, **kwargs)
        self._check_help(action)
        return action

    if sys.version_info < (3, 14):
        monkeypatch.setattr(container, "_check_help", check_help, raising=False)
        monkeypatch.setattr(container, "add_argument", add_and_check)
    assert lab.run().status == 0
    with pytest.raises(ValueError, match="badly formed"):  # the check is back afterwards
        argparse.ArgumentParser().add_argument("--flag", help=object())
