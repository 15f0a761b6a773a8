import re

import numpy as np
import pandas as pd
import pytest

from nsdt.datasets import breast_cancer, census, credit, higgs, insurance
from nsdt.errors import InputError
from tests.datasets.mock_openml import made_up_table, write_files


def load_table(loader, table, data_dir):
    write_files(loader.SOURCE, table, data_dir)
    return loader.load(data_dir)


def test_gzipped_or_not_and_nothing_is_written(loader, tmp_path):
    table = made_up_table(loader.SOURCE)
    paths = write_files(loader.SOURCE, table, tmp_path / "gz", ".gz")
    dataset = loader.load(tmp_path / "gz")
    assert set((tmp_path / "gz").glob("*/*")) == set(paths)
    assert dataset.fingerprint == load_table(loader, table, tmp_path / "plain").fingerprint
    assert set(dataset.X.dtypes.astype(str)) <= {"float64", "category"}
    assert not {"", "id", "instance_weight", loader.SOURCE.target} & set(dataset.X)
    assert dataset.partial == (loader is not census)


def test_incomplete_and_repeated_rows_are_dropped(tmp_path):
    table = made_up_table(credit.SOURCE)
    table.loc[2, "age"] = np.nan
    table.loc[5] = table.loc[1]
    table.iloc[7, 1:] = table.iloc[0, 1:]  # the same features with the other label: kept
    dataset = load_table(credit, table, tmp_path)
    kept = table.drop([2, 5]).reset_index(drop=True)
    pd.testing.assert_frame_equal(dataset.X, kept.iloc[:, 1:], check_exact=True)
    np.testing.assert_array_equal(dataset.y, kept.iloc[:, 0].astype(int))


def test_census_keeps_the_first_of_equal_features_within_each_file(small_census, tmp_path):
    table = made_up_table(small_census.SOURCE)
    table.loc[[3, 45]] = table.loc[[0, 0]].set_axis([3, 45])
    table.loc[3, ["instance_weight", "income_gt_50k"]] = [7.0, "50000+."]
    table.loc[59, "race"] = "Only in the test file"
    dataset = load_table(small_census, table, tmp_path)
    kept = table.drop(3)
    assert dataset.is_test.tolist() == [False] * 39 + [True] * 20
    assert dataset.y.tolist() == (kept["income_gt_50k"] == "50000+.").tolist()
    assert dataset.X["race"].tolist() == kept["race"].tolist()
    assert dataset.X["hispanic_origin"].cat.categories.tolist() == ["?", "NA", "Not in universe"]
    assert dataset.X["year"].cat.categories.tolist() == ["0", "10", "2"]
    assert not dataset.partial  # cleaning does not make a sample


def test_insurance_labels_the_top_decile(tmp_path):
    table = made_up_table(insurance.SOURCE).assign(loss=np.arange(60.0)[::-1])
    assert load_table(insurance, table, tmp_path).y.tolist() == [1] * 6 + [0] * 54


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="age"), "lacks the column 'age'"),
        (lambda table: table.assign(SeriousDlqin2yrs=""), "fewer than two values"),
        (lambda table: table.assign(SeriousDlqin2yrs="yes"), "holds 'yes'"),
        (lambda table: table.assign(age="old"), "invalid value 'old'"),
        (lambda table: table.assign(age=np.inf), "'age' holds an infinite number"),
        (lambda table: table[:0], "fewer than two values"),
    ],
)
def test_a_wrong_table_is_refused(change, cause, server, tmp_path):
    with pytest.raises(InputError, match=rf"cs-training\.csv is damaged.*{cause}.*kaggle\.com"):
        load_table(credit, change(made_up_table(credit.SOURCE)), tmp_path)
    assert server.requested == []


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: b"<!doctype html>\n<title>Sign in</title>\n",
        lambda data: np.random.default_rng(0).bytes(5000),
    ],
    ids=["empty", "cut short", "web page", "random bytes"],
)
def test_a_damaged_file_is_named_in_one_line(loader, damage, suffix, tmp_path):
    path = write_files(loader.SOURCE, made_up_table(loader.SOURCE), tmp_path, suffix)[-1]
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=re.escape(f"{path} is damaged")) as error:
        loader.load(tmp_path)
    assert str(error.value).isprintable()


def test_census_files_swapped_or_missing(small_census, tmp_path):
    train, test = write_files(small_census.SOURCE, made_up_table(small_census.SOURCE), tmp_path)
    test.write_bytes(train.read_bytes())
    with pytest.raises(InputError, match="more than the 20 rows"):
        small_census.load(tmp_path)
    test.unlink()
    with pytest.raises(InputError, match=r"census-income\.test is missing; put"):
        small_census.load(tmp_path)


def test_breast_cancer():
    dataset = breast_cancer.load()
    assert (dataset.X.shape, dataset.y.sum(), dataset.partial) == ((569, 30), 357, False)


@pytest.mark.parametrize(
    ("module", "n_rows", "n_numeric", "n_categorical", "negatives_per_positive"),
    [
        (higgs, {51_235: 51_233}, 28, 0, 0.9),
        (census, {299_285: 231_633}, 7, 33, 11.5),
        (credit, {150_000: 120_170}, 10, 0, 13.4),
        (insurance, {56_496: 56_496}, 14, 116, 9.0),
    ],
    ids=["higgs", "census", "credit", "insurance"],
)
def test_real_files(
    module, n_rows, n_numeric, n_categorical, negatives_per_positive, real_data_dir
):
    if not any(real_data_dir.glob(f"{module.SOURCE.name}/[!.]*")):
        pytest.skip(f"no {module.SOURCE.name} in the data folder")
    dataset = module.load(real_data_dir)
    X, y = dataset.X, dataset.y
    n_read = len(y) + dataset.n_dropped
    assert dataset.partial == (n_read < module.SOURCE.n_rows_full)
    if dataset.partial or module in (census, credit):  # the whole of the other two is not counted
        assert {n_read: len(y)} == n_rows
    assert X.select_dtypes("float64").shape[1] == n_numeric
    assert X.select_dtypes("category").shape[1] == n_categorical
    assert round((y == 0).sum() / y.sum(), 1) == negatives_per_positive
    assert not X.isna().any(axis=None)
    if module is census:
        assert X.duplicated().sum() == 6_817  # feature vectors in both files
        assert "NA" in X["hispanic_origin"].cat.categories
