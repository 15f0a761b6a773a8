import re
import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest

from nsdt.table.scores import score_binary
from tests.rules.hand_built import customers, random_rules

X = customers(60)
RULES = random_rules(customers())
LABELLED = X.assign(churn=["no", "yes"] * 30)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    held_out = asdict(score_binary(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.35, 0.8])))
    replace(RULES, notes={"scores": {"plain tree": held_out}}).save("model.json")
    LABELLED.to_csv("new.csv", index=False)


def test_rows_keep_their_numbers_when_some_have_no_label(nsdt, tmp_path):
    LABELLED.assign(churn=LABELLED["churn"][3:]).to_csv("new.csv", index=False, sep=";")
    outcome = nsdt("report", "model.json", "new.csv", "--out", "out/r.html", "--row", 10)
    assert outcome.status == 0
    assert "3 rows with no 'churn'" in outcome.err
    html = (tmp_path / "out/r.html").read_text(encoding="utf-8")
    probability = RULES.predict_proba(X)[:, 1]
    assert f"Row 10: {probability[9]:.1%} for churn = yes" in html
    assert "Its label is yes" in html
    assert f"<dt>AUC</dt><dd>{score_binary(np.arange(3, 60) % 2, probability[3:]).auc:.3f}" in html
    assert re.search(r'plain tree</th></tr>\s*<tr><th scope="row">AUC</th><td[^>]*>0.750', html)


def test_a_file_without_the_target_gets_no_scores(nsdt, tmp_path):
    X.to_parquet("new.parquet")
    outcome = nsdt("report", "model.json", "new.parquet")
    assert outcome.status == 0
    assert (outcome.err, "without scores" in outcome.out) == ("", True)
    assert "ROC curve" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.json", "new.csv", "--row", 61], "from 1 to 60"),
        (["new.csv", "new.csv"], "not an nsdt model"),
        (["model.json", "absent.csv"], "cannot read"),
        (["model.json", "new.csv", "--out", "new.csv"], "one of the inputs"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(nsdt, tmp_path, arguments, message):
    outcome = nsdt("report", *arguments)
    assert (outcome.status, len(outcome.err.splitlines())) == (1, 1)
    assert message in outcome.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "new.csv"]


def test_it_needs_neither_torch_nor_scikit_learn(tmp_path):
    code = "import sys; sys.modules.update(torch=None, sklearn=None); import nsdt.cli.app as a; "
    command = [sys.executable, "-c", code + "a.main()", "report", "model.json", "new.csv"]
    subprocess.run(command, check=True)
    assert "ROC curve" in (tmp_path / "report.html").read_text(encoding="utf-8")
