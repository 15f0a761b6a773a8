from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from tests.explain.loans import RELATED, WEIGHTS, X, moved, typed, with_bands


def drawn(model, name, frame):
    ax = model.plot(name, frame, ax=Figure().subplots())
    return ax, *ax.lines[0].get_data()


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["equal", "weighted"])
def test_a_plot_draws_the_change_in_the_mean_score(joined, weights):
    model = joined if weights is None else replace(joined, sample_weight="w")
    frame = RELATED.assign(w=weights)
    _, ages, effects = drawn(model, "age", frame)
    expected = [moved(model, frame, "age", age, weights) for age in ages[::15]]
    np.testing.assert_allclose(effects[::15], expected)
    ax, _, effects = drawn(model, "senior", frame)
    levels = [label.get_text() for label in ax.get_xticklabels()]
    np.testing.assert_allclose(effects, [moved(model, frame, "senior", x, weights) for x in levels])


def test_without_rows_an_effect_is_exact_or_is_called_an_estimate(joined):
    ax, _, effects = drawn(joined, "plan", None)
    assert effects == pytest.approx([moved(joined, RELATED, "plan", x) for x in ("basic", "plus")])
    assert ax.get_ylabel() == "effect on the log-odds"
    assert drawn(joined, "age", None)[0].get_ylabel() == "estimated effect on the log-odds"


def test_a_band_is_the_interval_of_the_columns_table():
    ax, ages, effects = drawn(with_bands(typed("+1 age above 60…70")), "age", X)
    band = ax.collections[0].get_paths()[0].vertices
    assert set(band[band[:, 0] == ages[-1], 1].round(9)) == set((effects[0] + [0.4, 2.1]).round(9))
