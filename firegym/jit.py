"""Compile with numba, and keep its cache honest."""

import warnings
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

from firegym import ellipse, fires, lanes, ops, rule, task  # noqa: F401 (importing them declares the portable functions)

# numba's cache notices a change only in the file that defines a kernel, so all files here go into its name.
# Whatever a kernel calls must therefore stay out of subfolders.
_SOURCE_DIGEST = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls. It is cached on disk and lets other threads run."""
    function.__qualname__ += f"_{_SOURCE_DIGEST:08x}"
    try:
        return njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        warnings.warn("firegym compiles at every start until NUMBA_CACHE_DIR names a writable folder", stacklevel=1)
        return njit(nogil=True, error_model="numpy")(function)


def compiled(function: ops.Function) -> ops.Function:
    """A function that kernels call."""
    return register_jitable(error_model="numpy")(function)


def inlined(function: ops.Function) -> ops.Function:
    """A function that kernels call in their inner loops."""
    return register_jitable(error_model="numpy", forceinline=True)(function)


for _function in ops.PORTABLE:
    inlined(_function)
