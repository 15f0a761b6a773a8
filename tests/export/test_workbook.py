from dataclasses import replace

import numpy as np
import openpyxl
import pytest

from nsdt.errors import InputError
from nsdt.table.objectives import Poisson
from tests.rules.test_card import MODEL, X, Y, with_bounds


def lines_of(model, tmp_path, **options):
    model.to_excel(tmp_path / "card.xlsx", **options)
    sheet = openpyxl.load_workbook(tmp_path / "card.xlsx")["Card"]
    assert {cell.data_type for line in sheet for cell in line} == {"s", "n"}  # and no formula
    return {line[0]: line[1:] for line in sheet.values}


def test_the_workbook_holds_the_card_as_numbers_and_names_as_text(tmp_path):
    lines = lines_of(with_bounds(replace(MODEL, target="=A1\x07")), tmp_path)
    inside = X["age"].between(20, 40, inclusive="right")
    means = (Y[inside] == "yes").mean(), MODEL.predict_proba(X[inside])[:, 1].mean()
    expected = [1, 0, 0.9, 1.2, inside.sum(), inside.mean(), *means]
    assert lines["20 to 40"][:8] == pytest.approx(expected)
    assert lines["plus, pro, any other (base)"][:4] == (0, None, None, None)
    assert "age (also in joint rule 5)" in lines
    assert lines["every row"][0] == -1.2
    assert lines["age below 30…30 and plan in {pro}"][0] == 0.3
    assert f"Model digest: {MODEL.digest}" in lines


def test_points_and_relativities(tmp_path):
    assert lines_of(MODEL, tmp_path, points=(600, 50, 20))["20 to 40"][:2] == (-29, 0)
    counts = replace(MODEL, labels=(), objective=Poisson())
    assert lines_of(counts, tmp_path)["20 to 40"][:4] == pytest.approx([1, 0, np.e, 1])
    with pytest.raises(InputError, match=r"end the name in \.xlsx"):
        MODEL.to_excel(tmp_path / "card.csv")
