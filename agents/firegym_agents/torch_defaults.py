"""The agents compute in float32 and start on the CPU, whatever defaults the caller has given torch."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

FLOAT32_CPU: dict[str, Any] = {"dtype": torch.float32, "device": "cpu"}


@contextmanager
def usual_torch_defaults() -> Iterator[None]:
    """For a whole job. The default dtype is shared by all threads, so a single call passes `FLOAT32_CPU` instead."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        # A device's context slows every operation, so it is entered only where it changes something.
        with nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu"):
            yield
    finally:
        torch.set_default_dtype(before)
