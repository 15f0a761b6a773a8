"""Each neural model at its smallest, with dropout where it has any, and a table to fit."""

from functools import partial

import numpy as np
import pandas as pd

from nsdt import GNSDTClassifier, NSDTClassifier
from nsdt.models.baselines.autoint import AutoIntClassifier
from nsdt.models.baselines.ft_transformer import FTTransformerClassifier
from nsdt.models.baselines.snn import SNNClassifier

_QUICK = {"max_epochs": 2, "dropout": 0.125, "random_state": 0}
NEURAL_MODELS = {
    "nsdt": partial(NSDTClassifier, max_leaves=6, **_QUICK),
    "gnsdt": partial(GNSDTClassifier, max_leaves=6, regularizers={"ranking": 2.0}, **_QUICK),
    "snn": partial(SNNClassifier, d_layers=[8, 8], **_QUICK),
    "autoint": partial(AutoIntClassifier, n_layers=1, d_token=8, **_QUICK),
    "ft_transformer": partial(FTTransformerClassifier, n_blocks=1, d_token=8, **_QUICK),
}

_rng = np.random.default_rng(0)
X = pd.DataFrame({"size": _rng.uniform(0, 10, 100), "kind": _rng.choice(list("abc"), 100)})
Y = ((X["size"] > 6) | (X.kind == "a")).to_numpy()
X.loc[::10, "size"] = np.nan
