"""A fit depends on its data and settings alone, and leaves the process as it found it."""

import logging
import os
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback

from nsdt.models.baselines.adapter import Adapter
from nsdt.models.baselines.knn import NearestNeighbors
from tests.models.neural import NEURAL_MODELS, X, Y

every_model = pytest.mark.parametrize("name", NEURAL_MODELS)


def fit_and_predict(name):
    return NEURAL_MODELS[name]().fit(X, Y).predict_proba(X)


lone_fit = cache(fit_and_predict)


def process_state():
    return {
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "levels": [logging.getLogger(n).level for n in ("pytorch_lightning", "lightning_fabric")],
        "filters": list(warnings.filters),
        "environment": dict(os.environ),
        "generator": torch.get_rng_state().tolist(),
    }


def test_fits_in_threads_equal_lone_fits_and_leave_no_state_behind():
    names = [*NEURAL_MODELS, *NEURAL_MODELS]
    expected = [lone_fit(name) for name in names]
    before = process_state()
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda name: NEURAL_MODELS[name]().fit(X, Y), names))
    assert process_state() == before
    np.testing.assert_array_equal([model.predict_proba(X) for model in models], expected)


@every_model
def test_another_seed_gives_another_model(name):
    model = NEURAL_MODELS[name](random_state=1).fit(X, Y)
    assert model.history_ != NEURAL_MODELS[name]().fit(X, Y).history_


def test_a_callback_may_fit_another_model():
    class FitAnother(Callback):
        def on_train_batch_end(self, trainer, *_):
            if trainer.global_step == 1:
                self.probabilities = fit_and_predict("nsdt")

    model = NEURAL_MODELS["gnsdt"]().fit(X, Y, callbacks=[inner := FitAnother()])
    np.testing.assert_array_equal(model.predict_proba(X), lone_fit("gnsdt"))
    np.testing.assert_array_equal(inner.probabilities, lone_fit("nsdt"))


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


MODES = {
    "inference_mode": torch.inference_mode,
    "no_grad": torch.no_grad,
    "float64": partial(default_dtype, torch.float64),
    "autocast": partial(torch.autocast, "cpu"),
    "another default device": partial(torch.device, "meta"),
}


def torch_modes():
    return (
        torch.is_inference_mode_enabled(),
        torch.is_grad_enabled(),
        torch.get_default_dtype(),
        torch.is_autocast_enabled("cpu"),
        torch.empty(0).device,
    )


@every_model
@pytest.mark.parametrize("mode", MODES)
def test_the_callers_torch_mode_does_not_matter_and_is_kept(name, mode):
    expected = lone_fit(name)
    with MODES[mode]():
        before = torch_modes()
        np.testing.assert_array_equal(fit_and_predict(name), expected)
        assert torch_modes() == before


def as_numpy(value):
    """The same value in the narrowest NumPy type, where arithmetic overflows soonest."""
    if isinstance(value, dict):
        return {key: as_numpy(item) for key, item in value.items()}
    if isinstance(value, list):
        return np.array(value)
    if type(value) is int:
        return np.min_scalar_type(value).type(value)
    if type(value) is float:
        return np.float32(value) if float(np.float32(value)) == value else np.float64(value)
    return np.array(value)[()]


@every_model
def test_numpy_settings_give_the_same_model_and_a_checkpoint_that_resumes(name, tmp_path, caplog):
    model = NEURAL_MODELS[name]()
    settings = {key: as_numpy(value) for key, value in model.get_params().items()}
    model.set_params(**settings).fit(X, Y, checkpoint_dir=tmp_path)
    np.testing.assert_array_equal(model.predict_proba(X), lone_fit(name))
    assert all(value is settings[key] for key, value in model.get_params().items())

    assert (tmp_path / "last.ckpt").exists()
    NEURAL_MODELS[name]().fit(X, Y, checkpoint_dir=tmp_path)
    assert "starts over" not in caplog.text


def test_numpy_settings_of_the_adapter_and_the_nearest_neighbours():
    table = np.random.default_rng(0).normal(size=(300, 2))

    def probabilities(number):
        model = Adapter(NearestNeighbors(n_neighbors=number(7)), random_state=number(1))
        return model.fit(table, table[:, 0] > 0).predict_proba(table)

    np.testing.assert_array_equal(probabilities(np.uint8), probabilities(int))
