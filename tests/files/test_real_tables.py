import pytest

from nsdt.errors import InputError
from nsdt.files.options import ReadOptions
from nsdt.files.reader import read_training
from nsdt.files.scoring import read_scoring
from nsdt.table.columns import CategoricalColumn
from nsdt.table.schema import learn_columns

TITANIC = ("survived", 1309, 1, 500, {"age": "number", "fare": "number", "name": "left out"})
TABLES = {
    "bank.csv": ("y", 4521, "yes", 521, {"balance": "number", "job": "category"}),
    "Telco-Customer-Churn.csv": (
        "Churn", 7043, "Yes", 1869, {"TotalCharges": "number", "customerID": "left out"},
    ),
    "titanic3.csv": TITANIC,
    "titanic3_semicolon_decimal_comma.csv": TITANIC,
    "diabetes_quoted_decimal_comma.csv": (
        "diabetes", 390, "Diabetes", 60, {"bmi": "number", "patient_number": "left out"},
    ),
    "adult.data": ("income", 32561, ">50K", 7841, {"fnlwgt": "number"}),
    "default_of_credit_card_clients.xlsx": (
        "default payment next month", 30000, 1, 6636, {"ID": "left out", "AGE": "number"},
    ),
    "occupancy_datatraining.txt": ("Occupancy", 8143, 1, 1729, {"date": "date", "CO2": "number"}),
    "german_credit.csv": ("credit_risk", 1000, 2, 300, {"purpose": "category"}),
}  # fmt: skip


@pytest.mark.parametrize("name", TABLES)
def test_public_tables(real_tables_dir, name):
    target, n_rows, label, n_positive, kinds = TABLES[name]
    table = read_training(real_tables_dir / name, target)
    assert (len(table.X), table.y.nunique(), (table.y == label).sum()) == (n_rows, 2, n_positive)
    assert {c.name: c.kind for c in table.taken if c.name in kinds} == kinds
    if "TotalCharges" in kinds:
        assert table.X["TotalCharges"].isna().sum() == 11


def test_adult_test_keeps_its_other_labels(real_tables_dir):
    columns = learn_columns(read_training(real_tables_dir / "adult.data", "income").X)
    path = real_tables_dir / "adult.test"
    (chunk,) = read_scoring(path, columns, target=CategoricalColumn("income", ("<=50K", ">50K")))
    assert (
        len(chunk.X),
        set(chunk.y),
    ) == (16281, {"<=50K.", ">50K."})
    assert not chunk.reading.unreadable


def test_the_broken_row_of_the_forest_fires_is_named(real_tables_dir):
    path = real_tables_dir / "Algerian_forest_fires_dataset_UPDATE.csv"
    with pytest.raises(InputError, match="on line 171"):
        read_training(path, "Classes")
    table = read_training(path, "Classes", ReadOptions(missing={"DC": ("14.6 9",)}))
    assert (len(table.y), set(table.y)) == (244, {"fire", "not fire"})
