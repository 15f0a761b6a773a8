import pytest

from nsdt.datasets import credit, planted
from tests.datasets.conftest import server  # noqa: F401
from tests.datasets.mock_openml import made_up_table, to_arff


@pytest.fixture(autouse=True)
def only_credit_is_online(server, tmp_path, monkeypatch):  # noqa: F811
    server.publish(credit.SOURCE, to_arff(credit.SOURCE, made_up_table(credit.SOURCE)))
    monkeypatch.delenv("NSDT_DATA_DIR", raising=False)
    monkeypatch.chdir(tmp_path)


def test_it_lists_all_and_fails_for_those_it_cannot_have(nsdt):
    outcome = nsdt("data")
    rows = {line.split()[0]: line.split()[1:] for line in outcome.out.splitlines()[1:]}
    assert outcome.status == 1
    assert " ".join(rows["credit"]).startswith("60 10 0 50.0%")
    assert " ".join(rows["credit"]).endswith("partial: 60 of 150,000 rows")
    assert rows["planted"][-2:] == [planted.load().fingerprint, "generated"]
    assert rows["breast_cancer"][-1] == "complete"
    missing = [name for name, row in rows.items() if row[-1] == "unavailable"]
    assert missing == ["higgs", "census", "insurance"]
    errors = [line for line in outcome.err.splitlines() if line.startswith("error: ")]
    assert [line.split(": ")[1] for line in errors] == missing


def test_available_prints_names_alone(nsdt):
    outcome = nsdt("data", "--available", "planted", "higgs", "credit")
    assert (outcome.status, outcome.out) == (1, "planted\ncredit\n")
    assert "put higgs.csv" in outcome.err


def test_the_folder_is_the_option_else_the_variable_else_data(nsdt, tmp_path, monkeypatch):
    def folders():
        return {path.parts[-3] for path in tmp_path.rglob("*.parquet")}

    assert nsdt("data", "credit").status == 0
    assert folders() == {"data"}
    monkeypatch.setenv("NSDT_DATA_DIR", "variable")
    nsdt("data", "credit", "--data-dir", "option")
    assert folders() == {"data", "option"}
    nsdt("data", "credit")
    assert folders() == {"data", "option", "variable"}


def test_an_unknown_name_is_refused_before_any_work(nsdt):
    outcome = nsdt("data", "credit", "higs")
    assert (outcome.status, outcome.out) == (1, "")
    assert "no dataset 'higs'; choose from higgs," in outcome.err
