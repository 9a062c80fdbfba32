"""`torch.compile`, where there is a compiler."""

import warnings
from collections.abc import Callable
from typing import Any

import torch


def compiled_if_possible(function: Callable[..., Any], user: str, dynamic: bool = False) -> Callable[..., Any]:
    """`torch.compile` fails only at a call where there is no compiler. The function then runs as it is."""
    chosen = torch.compile(function, dynamic=dynamic)

    def call(*arguments: Any) -> Any:
        nonlocal chosen
        try:
            return chosen(*arguments)
        except RuntimeError as error:
            if chosen is function:
                raise
            result, chosen = function(*arguments), function  # this raises what is not the compiler's
            warnings.warn(f"{user} runs uncompiled, and slower: {str(error).splitlines()[0]}", stacklevel=3)
            return result

    return call
