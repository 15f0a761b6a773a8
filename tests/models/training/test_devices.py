"""Machines with a GPU, imitated on the CPU. These tests do not show that a real GPU works."""

import os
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
from nsdt.models.nsdt.operators import Bags
from nsdt.models.training.devices import NVML_CHECK, choose_device
from tests.models.neural import NEURAL_MODELS, X, Y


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
