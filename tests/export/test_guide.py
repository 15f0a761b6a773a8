"""The examples of the page on deploying, each run as it is printed."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from nsdt import RampRulesClassifier, RuleSet
from nsdt.datasets import planted
from tests.export import servers
from tests.export.databases import ON_SPARK, postgres_table

GUIDE = Path(__file__).parents[2] / "docs/own-table/deploy.md"


@pytest.fixture(scope="module")
def rules():
    data = planted.load(n_rows=500)
    return RampRulesClassifier(max_rules=4, random_state=0).fit(data.X, data.y).rules_


@pytest.fixture
def customers(rules, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = planted.load(n_rows=50, seed=1).X.rename_axis("customer_id").reset_index()
    table.to_csv("new_customers.csv", index=False)
    rules.save("model.json")
    return table


@pytest.mark.parametrize(
    "heading",
    ["SQLite and DuckDB", "PostgreSQL", pytest.param("Spark", marks=ON_SPARK), "Score with ONNX"],
)
def test_an_example_gives_the_models_probabilities(heading, customers, nsdt):
    section = GUIDE.read_text("utf-8").split(f"# {heading}\n")[1].split("\n#")[0]
    command, program = re.findall(r"```\w+\n(.*?)```", section, re.S)
    assert nsdt(*shlex.split(command)[1:]).status == 0
    with ExitStack() as stack:
        names = {}
        if heading == "PostgreSQL":
            names["connection"] = stack.enter_context(postgres_table(customers, "customers"))
        if heading == "Spark":
            names["spark"] = servers.spark()
        exec(program, names)
    model = RuleSet.load("model.json")
    results = slice(None) if heading == "Score with ONNX" else slice(-3, -1)  # before `unseen`
    probabilities = np.array(names["scores"], dtype=object)[:, results].astype(float)
    np.testing.assert_allclose(probabilities, model.predict_proba(customers), atol=1e-9, rtol=0)
    assert model.digest.encode() in Path(shlex.split(command)[-1]).read_bytes()
