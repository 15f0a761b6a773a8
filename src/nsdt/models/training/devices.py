"""Choosing and seeding the device, and keeping a fit independent of the caller's torch state."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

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


@contextmanager
def isolated(seed: int) -> Iterator[None]:
    """Run the block seeded, with gradients on, in float32, and in one thread at a time.

    Dropout and layer initialization draw from torch's one global generator, so fits in threads
    must take turns to be reproducible. Use processes to fit in parallel.
    """
    with (
        GLOBAL_STATE_LOCK,
        torch.random.fork_rng(devices=[]),
        torch.inference_mode(False),
        torch.enable_grad(),
        default_precision_and_device(),
    ):
        torch.default_generator.manual_seed(seed)
        callers_dtype = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            torch.set_default_dtype(callers_dtype)


@contextmanager
def default_precision_and_device() -> Iterator[None]:
    """Switch off the caller's autocast and default device. Both belong to this thread alone."""
    with ExitStack() as stack:
        for device in ("cpu", "cuda", "mps"):
            if torch.is_autocast_enabled(device):
                stack.enter_context(torch.autocast(device, enabled=False))
        if torch.get_default_device().type != "cpu":  # only if needed: it slows every torch call
            stack.enter_context(torch.device("cpu"))
        yield
