import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from nsdt.datasets import download, openml
from nsdt.datasets.catalog import BUILT_IN
from nsdt.errors import InputError

ARFF = """@relation shop
@attribute row numeric
@attribute age numeric
@attribute town {Oslo,Bern,unused}
@attribute member {True,False}
@attribute note string
@attribute leak numeric
@attribute 'other leak' numeric
@attribute spend numeric
@attribute plan {plus,basic,trial,unused}
@attribute churn {yes,no}
@data
1,30,Oslo,True,a,1,1,10.5,plus,yes
2,?,Bern,False,b,0,0,20,basic,no
3,50,?,True,a,0,0,?,trial,no
4,60,Oslo,?,?,1,1,40,basic,?
"""
NOT_FEATURES = [
    ("row_id_attribute", "row"),
    ("ignore_attribute", "leak"),
    ("ignore_attribute", "other leak"),
]


def publish(server, targets="churn", roles=NOT_FEATURES, arff=ARFF, parquet=None):
    roles = [*roles, ("default_target_attribute", targets)]
    server.publish_table(7, arff, parquet, roles)


def test_a_table_is_fetched_once_and_keeps_its_roles(server, tmp_path):
    publish(server)
    first = openml.load(7, tmp_path)
    server.pages.clear()
    again = openml.load(7, tmp_path)
    assert list(again.X) == ["age", "town", "member", "note", "spend", "plan"]
    assert (again.y.tolist(), again.task, again.source) == ([1, 0, 0], "binary", "OpenML 7")
    assert again.X["town"].cat.categories.tolist() == ["Bern", "Oslo"]
    assert again.X["member"].tolist() == ["True", "False", "True"]
    assert again.X.isna().sum().tolist() == [1, 1, 0, 0, 1, 0]
    assert again.fingerprint == first.fingerprint


def test_ignored_columns_may_come_as_one_quoted_list(server, tmp_path):
    publish(server, roles=[("ignore_attribute", '"row","leak", "other leak"')])
    assert next(iter(openml.load(7, tmp_path).X)) == "age"
    assert "other leak" not in openml.load(7, tmp_path).X


@pytest.mark.parametrize(
    ("options", "task", "y"),
    [
        ({"target": "plan"}, "multiclass", [1, 0, 2, 0]),
        ({"target": "spend"}, "regression", [10.5, 20, 40]),
        ({"target": "leak", "task": "binary"}, "binary", [1, 0, 0, 1]),
    ],
)
def test_a_given_target_sets_the_task_and_no_target_is_a_feature(
    server, tmp_path, options, task, y
):
    publish(server, targets="churn,plan")
    dataset = openml.load(7, tmp_path, **options)
    assert (dataset.task, dataset.y.tolist()) == (task, y)
    assert not {"churn", "plan", options["target"]} & set(dataset.X)


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        ("churn,plan", {}, "has the targets 'churn', 'plan'; choose one with dataset.target"),
        ("", {}, "names no target; give dataset.target=NAME, one of 'row', 'age'"),
        ("churn", {"target": "Churn"}, "has no column 'Churn'"),
        ("plan", {"task": "binary"}, "'plan' has 3 classes; check"),
        ("plan", {"task": "regression"}, "'plan' is not a number"),
        ("churn", {"task": "classes"}, "choose from binary, multiclass, regression"),
        ("churn", {"id": "heloc"}, "give OpenML's number"),
        ("churn", {"id": 8}, "dataset 8 could not be downloaded .*404.*check dataset.id"),
    ],
)
def test_a_mistake_is_named(server, tmp_path, targets, options, message):
    publish(server, targets)
    with pytest.raises(InputError, match=message):
        openml.load(**{"id": 7, "data_dir": tmp_path} | options)


def test_a_lasting_fault_of_the_server_is_not_blamed_on_the_id(server, tmp_path):
    publish(server)
    server.fault = "corrupt"
    with pytest.raises(InputError, match=r"checksum is wrong.*\); try again$"):
        openml.load(7, tmp_path)
    assert server.requested.count("/7.arff") == 4


def test_each_table_of_the_catalog_is_a_choice_of_hydra():
    with initialize_config_module("nsdt.configs", version_base="1.3"):
        config = compose("config", ["dataset=splice", "dataset.target=y", "data_dir=here"])
        choices = GlobalHydra.instance().config_loader().get_group_options("dataset")
    assert OmegaConf.to_container(config.dataset, resolve=True) == {
        **{"_target_": "nsdt.datasets.openml.load", "id": 46958, "task": "multiclass"},
        **{"target": "y", "copy": "benchmark/splice.parquet", "data_dir": "here"},
    }
    assert sorted(choices) == sorted([*BUILT_IN, "file", "openml"])


SPARSE = """@relation words
@attribute a numeric
@attribute b numeric
@attribute class {-1,1}
@data
{0 2.5}
{1 3,2 1}
{}
"""


def test_cells_that_a_sparse_table_leaves_out_are_zero(server, tmp_path):
    publish(server, "class", [("format", "Sparse_ARFF")], SPARSE)
    dataset = openml.load(7, tmp_path)
    assert dataset.X.to_numpy().tolist() == [[2.5, 0], [0, 3], [0, 0]]
    assert dataset.y.tolist() == [0, 1, 0]


def test_a_very_wide_table_is_refused_before_it_is_parsed(server, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "MAX_COLUMNS", 2)
    publish(server, "class", [], SPARSE + "not ARFF")
    with pytest.raises(InputError, match="3 columns is past the limit of 2"):
        openml.load(7, tmp_path)


def test_parquet_gives_the_fingerprint_of_arff(server, tmp_path):
    table = pd.DataFrame({"a": [2.5, 0, 0], "b": np.uint8([0, 3, 0])})
    table["class"] = pd.Categorical(["-1", "1", "-1"], ["1", "-1"])
    publish(server, "class", [], SPARSE, table.to_parquet())
    from_arff = openml.load(7, tmp_path / "first")
    server.fault = "corrupt"
    assert openml.load(7, tmp_path / "second").fingerprint == from_arff.fingerprint
    assert server.requested[-1].endswith(".pq")


def test_a_damaged_download_is_fetched_again(server, tmp_path):
    publish(server)
    expected = openml.load(7, tmp_path).fingerprint
    (tmp_path / "openml" / "7.parquet").write_bytes(b"PAR1")
    assert openml.load(7, tmp_path).fingerprint == expected


def test_a_local_copy_comes_first_and_says_so(server, tmp_path):
    publish(server)
    assert openml.load(7, tmp_path, copy="shop.parquet").source == "OpenML 7"
    codes = [1234567.0, 1234568.0]  # as classes, they differ only in the seventh digit
    pd.DataFrame({"town": ["Oslo", "Bern"], "y": codes}).to_parquet(tmp_path / "shop.parquet")
    dataset = openml.load(7, tmp_path, task="binary", copy="shop.parquet")
    assert (dataset.source, dataset.y.tolist()) == ("local copy of OpenML 7", [0, 1])
    (tmp_path / "shop.parquet").write_text("town,y")
    with pytest.raises(InputError, match=r"shop\.parquet is damaged .* remove it to use OpenML"):
        openml.load(7, tmp_path, copy="shop.parquet")
