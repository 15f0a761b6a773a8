"""Training on a CUDA GPU, against the same fit on the CPU."""

from functools import partial

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback

from nsdt import GNSDTRegressor
from nsdt.models.baselines.tabm import TabMClassifier
from tests.models.neural import NEURAL_MODELS, X, Y

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

GNSDT = NEURAL_MODELS["gnsdt"]
MODELS = NEURAL_MODELS | {
    "tabm": partial(TabMClassifier, n_members=2, d_block=8, max_epochs=2, random_state=0),
    "boosted start": partial(GNSDT, start="boosting"),
    "random start": partial(GNSDT, start="random", binning="equal_width"),
    "minimum": partial(GNSDT, tnorm="minimum"),
    "bilinear": partial(GNSDT, tnorm="lukasiewicz", operator="bilinear"),
}
AMOUNT = X["size"].fillna(3.0) + (X.kind == "a") + 1


def on_both(model, y):
    """Dropout and the regularizers draw from the device's own generator, so they are off."""
    off = {key: 0.0 for key in ("dropout", "regularizer_weight") if key in model().get_params()}
    return [model(accelerator=device, **off).fit(X, y) for device in ("cpu", "gpu")]


@pytest.mark.parametrize("y", [Y, X.kind], ids=["two classes", "three"])
@pytest.mark.parametrize("name", MODELS)
def test_classifiers_agree_with_the_cpu(name, y):
    cpu, gpu = on_both(MODELS[name], y)
    np.testing.assert_allclose(gpu.predict_proba(X), cpu.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "gamma"])
def test_regressors_agree_with_the_cpu(loss):
    model = partial(GNSDTRegressor, loss=loss, max_leaves=6, max_epochs=2, random_state=0)
    cpu, gpu = on_both(model, AMOUNT)
    np.testing.assert_allclose(gpu.predict(X), cpu.predict(X), rtol=1e-3)


class Interrupt(Callback):
    def on_train_epoch_start(self, trainer, module):
        assert module.device.type == "cuda"
        if trainer.current_epoch == 1:
            raise KeyboardInterrupt


@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_a_fit_resumes_on_the_gpu_and_leaves_its_network_on_the_cpu(name, tmp_path):
    model = partial(NEURAL_MODELS[name], accelerator="gpu")
    with pytest.raises(KeyboardInterrupt):
        model().fit(X, Y, checkpoint_dir=tmp_path, callbacks=[Interrupt()])
    resumed = model().fit(X, Y, checkpoint_dir=tmp_path)
    unbroken = model().fit(X, Y)
    np.testing.assert_allclose(resumed.predict_proba(X), unbroken.predict_proba(X), atol=1e-4)
    assert not any(parameter.is_cuda for parameter in resumed.network_.parameters())
