import numpy as np
import pandas as pd
import pytest

from tests.explain.loans import X, typed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("-2 age above 30…40\n+1 age above 60…70", "--decreasing age"),
        ("-2 age above 30…40\n+1 age above 60…70", "40, then up by 1.00 from 60 to 70"),
        (
            "-2 age above 30…40\n+1 age above 45…50\n-2 age above 60…70",
            "down by 3.00 from 30 to 70, but on the way up by 1.00 from 45 to 50",
        ),
        ("+3 age above 40…60\n-3 age above 40.5…60.5", "cancel"),
        ("+1 age above 79.9…79.95", "rests on about 1 row"),
    ],
)
def test_a_review_names_what_makes_no_sense(rules, text, words):
    assert any(words in warning for warning in typed(text).review(X))
    assert rules.review(X) == []


def test_adjacent_segments_of_a_curve_reverse_but_do_not_cancel():
    (warning,) = typed("+2 age above 49…50\n-2 age above 50…51").review(X)
    assert "up by 2.00 from 49 to 50, then down by 2.00 from 50 to 51" in warning


def test_steps_reverse_at_their_thresholds():
    (warning,) = typed("+2 age above 30…30\n-1 age above 60…60").review(X)
    assert "up by 2.00 at 30, then down by 1.00 at 60" in warning


def test_whole_weights_are_counts_of_rows():
    model = typed("+1 age above 40…60")
    cells = pd.DataFrame({"age": np.tile([30, 50, 70], 2)})
    assert model.review(cells, sample_weight=[500] * 6) == []
    (warning,) = model.review(cells, sample_weight=[1, 1, 999] * 2)
    assert "about 4 rows of 2,002" in warning
