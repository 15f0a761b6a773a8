import numpy as np
import pytest

from nsdt.datasets import planted


@pytest.fixture(scope="session")
def mixed():
    """Planted rows with missing cells in a numeric and a categorical column."""
    data = planted.load(n_rows=800)
    X, rng = data.X.copy(), np.random.default_rng(0)
    for name in ("age", "plan"):
        X[name] = X[name].mask(rng.random(len(X)) < 0.1)
    return X, data.y
