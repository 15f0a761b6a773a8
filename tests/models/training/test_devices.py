"""Choosing the device, and isolating a fit from the process that runs it."""

import logging
import os
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files

import numpy as np
import pytest
import torch
import yaml
from lightning_fabric.accelerators import MPSAccelerator as FabricMPS
from pytorch_lightning import Callback
from torch.nn.functional import embedding_bag
from torch.utils._python_dispatch import TorchDispatchMode

from nsdt.errors import InputError
from nsdt.models.baselines.adapter import Adapter
from nsdt.models.baselines.knn import NearestNeighbors
from nsdt.models.nsdt.operators import Bags
from nsdt.models.training.devices import NVML_CHECK, choose_device
from tests.models.neural import NEURAL_MODELS, X, Y

# Machines with a GPU, imitated on the CPU. These tests do not show that a real GPU works.


@pytest.mark.parametrize(
    ("has_cuda", "has_mps", "expected"),
    [
        (True, False, {"cpu": "cpu", "auto": "cuda", "gpu": "cuda"}),
        (False, True, {"cpu": "cpu", "auto": "cpu", "gpu": "mps"}),
        (False, False, {"cpu": "cpu", "auto": "cpu"}),
    ],
)
def test_auto_means_cuda_or_the_cpu(monkeypatch, has_cuda, has_mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_cuda)
    monkeypatch.setattr(torch.mps, "is_available", lambda: has_mps)
    assert {accelerator: choose_device(accelerator) for accelerator in expected} == expected


def test_auto_trains_on_the_cpu_of_a_mac(monkeypatch):
    expected = NEURAL_MODELS["gnsdt"]().fit(X, Y).predict_proba(X)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    monkeypatch.setattr(FabricMPS, "is_available", lambda: True)
    model = NEURAL_MODELS["gnsdt"](accelerator="auto").fit(X, Y)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


@pytest.fixture
def old_nvidia_driver(monkeypatch):
    """A CUDA build of torch, and a card that NVML lists but the CUDA runtime cannot start."""

    def fail_to_start():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setenv(NVML_CHECK, "1")  # as importing Lightning does
    monkeypatch.setattr(torch.cuda, "_is_compiled", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda.random, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda.random, "_lazy_init", fail_to_start)
    monkeypatch.setattr(torch._C, "_cuda_getDeviceCount", lambda: 0, raising=False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    assert torch.cuda.is_available()
    with pytest.raises(RuntimeError, match="too old"):
        torch.cuda.get_rng_state_all()


@pytest.mark.usefixtures("old_nvidia_driver")
@pytest.mark.parametrize("accelerator", ["cpu", "auto"])
def test_with_an_old_nvidia_driver_a_fit_runs_on_the_cpu(accelerator, tmp_path):
    for _ in ("first", "resumed"):
        model = NEURAL_MODELS["gnsdt"](accelerator=accelerator).fit(X, Y, checkpoint_dir=tmp_path)
        assert len(model.history_) == 2
    assert os.environ[NVML_CHECK] == "1"


@pytest.mark.usefixtures("old_nvidia_driver")
def test_asking_for_a_gpu_that_cannot_start_is_explained():
    with pytest.raises(InputError, match=r"finds no GPU that it can use.*driver"):
        NEURAL_MODELS["gnsdt"](accelerator="gpu").fit(X, Y)


class OperatorLog(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names, self.dtypes = set(), set()

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **(kwargs or {}))
        self.names.add(operator.name())
        self.dtypes.update(x.dtype for x in (*args, result) if isinstance(x, torch.Tensor))
        return result


class LogBatches(Callback):
    """Logs the operators that run on the device: the forward, backward and optimizer steps."""

    def __init__(self):
        self.operators = OperatorLog()

    def on_train_batch_start(self, *_):
        self.operators.__enter__()

    def on_train_batch_end(self, *_):
        self.operators.__exit__(None, None, None)


@pytest.fixture(scope="module")
def missing_on_mps():
    """The operators without an MPS kernel, from the table that torch is built from."""
    text = (files("torchgen") / "packaged/ATen/native/native_functions.yaml").read_text("utf-8")
    table = {entry["func"].partition("(")[0]: entry for entry in yaml.load(text, yaml.CSafeLoader)}

    def runs_on_mps(entry):
        if "dispatch" not in entry and "structured_delegate" not in entry:
            return True  # it is composed of other operators
        backends = ", ".join(entry.get("dispatch", {})).split(", ")
        if any(backend == "MPS" or backend.startswith("Composite") for backend in backends):
            return True
        return "structured_delegate" in entry and runs_on_mps(table[entry["structured_delegate"]])

    missing = {f"aten::{name}" for name, entry in table.items() if not runs_on_mps(entry)}
    # torch picks an attention kernel by device, so these never run on MPS.
    return {name for name in missing if "attention_for_cpu" not in name}


@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_training_uses_no_operator_or_dtype_that_mps_lacks(name, missing_on_mps, monkeypatch):
    def sum_as_on_a_gpu(bags, table):
        return embedding_bag(bags.index.int(), table, mode="sum")

    monkeypatch.setattr(Bags, "sum", sum_as_on_a_gpu)
    NEURAL_MODELS[name](max_epochs=1).fit(X, Y, callbacks=[log := LogBatches()])
    assert "aten::_fused_adamw_" in log.operators.names
    assert missing_on_mps
    assert log.operators.names & missing_on_mps == set()
    assert torch.float64 not in log.operators.dtypes


# A fit depends on its data and settings alone, and leaves the process as it found it.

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
