"""Choosing the device to train on, and seeding it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nsdt.errors import InputError
from nsdt.models.training import GLOBAL_STATE_LOCK

NVML_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"


def choose_device(accelerator: str) -> str:
    """Return "cpu", "cuda" or "mps". Only "gpu" selects Apple's MPS; "auto" is CUDA or the CPU."""
    if accelerator == "cpu":
        return "cpu"
    with strict_cuda_check():
        if torch.cuda.is_available():
            return "cuda"
    if accelerator == "auto":
        return "cpu"
    if torch.mps.is_available():
        return "mps"
    raise InputError(
        "accelerator is 'gpu', but torch finds no GPU that it can use; set it to 'cpu' or 'auto', "
        "or install a build of torch that matches the GPU's driver"
    )


@contextmanager
def strict_cuda_check() -> Iterator[None]:
    """Make `torch.cuda.is_available()` ask whether CUDA can start.

    Importing Lightning sets a variable that makes it only count the cards. With a driver too old
    for this build of torch the answer is then True, and even a fit on the CPU crashes when
    Lightning saves the cards' random state.
    """
    with GLOBAL_STATE_LOCK:
        previous = os.environ.pop(NVML_CHECK, None)
        try:
            yield
        finally:
            if previous is not None:
                os.environ[NVML_CHECK] = previous


def seed_device(seed: int, device: str) -> None:
    """Seed the CPU's generator and that of `device`. `torch.manual_seed` would seed every GPU."""
    torch.default_generator.manual_seed(seed)
    if device != "cpu":
        torch.get_device_module(device).manual_seed(seed)
