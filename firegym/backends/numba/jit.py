"""Compile with numba, and keep its cache honest."""

import inspect
import warnings
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[2]
# numba's cache notices a change only in the file that defines a kernel. So a kernel may use only the code of these
# layers and of its own folder, and a digest of all that goes into its name.
COMPILED_LAYERS = ("physics", "core", "backends/numba")


@cache
def _digest(own_folder: Path) -> int:
    folders = [*(_PACKAGE / layer for layer in COMPILED_LAYERS), own_folder]
    files = (path for folder in folders for path in sorted(folder.iterdir()) if path.suffix in (".py", ".csv"))
    return zlib.crc32(b"".join(path.read_bytes() for path in files))


def is_watched(function: Callable[..., Any]) -> bool:
    """Whether every kernel is compiled again when this function's file changes."""
    return Path(inspect.getfile(function)).parent in [_PACKAGE / layer for layer in COMPILED_LAYERS]


def kernel(function: Callable[..., Any], cached: bool = True) -> Any:
    """A compiled function that Python calls. It is cached on disk and lets other threads run."""
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).parent):08x}"
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(cache=cached, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        warnings.warn("firegym compiles at every start until NUMBA_CACHE_DIR names a writable folder", stacklevel=1)
        return njit(**options)(function)


def specialised(template: Any, name: str, **values: Any) -> Callable[..., Any]:
    """A copy of a function that sees these global values. numba could not cache a closure over them."""
    function = FunctionType(template.__code__, template.__globals__ | values)
    function.__qualname__ = f"{template.__qualname__}_{name}"
    return function


def compiled(function: Function) -> Function:
    """A function that kernels call."""
    return register_jitable(error_model="numpy", fastmath={"contract"})(function)


def inlined(function: Function) -> Function:
    """A function that kernels call in their inner loops."""
    return register_jitable(error_model="numpy", forceinline=True)(function)
