import numpy as np
import pandas as pd

from nsdt.datasets import planted
from nsdt.table.objectives import Gamma, Logistic, Softmax
from nsdt.workflow.cautions import leak_warnings


def test_only_columns_that_give_the_target_away_warn():
    data = planted.load(n_rows=1000)
    X = data.X.assign(
        refund=np.where(data.y, data.X["income"], np.nan),
        days=data.y + data.X["debt_ratio"] / 2,
        serial=np.arange(1000).astype(str),
    )
    assert list(leak_warnings(X, data.y, Logistic())) == ["refund", "days"]


def test_leaks_are_found_for_amounts_and_many_classes():
    rng = np.random.default_rng(0)
    price = rng.lognormal(size=900)
    X = pd.DataFrame({"tax": price * 0.2, "size": price * rng.lognormal(0, 0.3, 900)})
    assert list(leak_warnings(X, price, Gamma())) == ["tax"]
    assert list(leak_warnings(X, np.digitize(price, [0.7, 1.5]), Softmax(3))) == ["tax"]


def test_noise_in_a_small_wide_table_does_not_warn():
    X = pd.DataFrame(np.random.default_rng(0).random((60, 300))).rename(columns=str)
    assert leak_warnings(X, np.arange(60) < 12, Logistic()) == {}
    assert leak_warnings(X, np.arange(60) ** 2.0, Gamma()) == {}
