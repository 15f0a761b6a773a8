"""Keeping a fit independent of the caller's torch state, and leaving that state as it was."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from nsdt.models.training import GLOBAL_STATE_LOCK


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
