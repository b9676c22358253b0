"""The one set of Numba options that every per-pixel loop uses."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Fast maths except for its "no NaN, no infinity" promises: NaN marks a lost position.
_FAST_MATHS = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile once, keep the result on disk, and release the GIL while it runs."""
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=_FAST_MATHS, error_model="numpy")(function))
