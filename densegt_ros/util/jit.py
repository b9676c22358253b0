"""The one set of Numba options that every per-pixel loop uses."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from densegt_ros.util.progress import console

# Fast maths except for its "no NaN, no infinity" promises: NaN marks a lost position.
_FAST_MATHS = {"reassoc", "contract", "arcp", "nsz", "afn"}
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile once, keep the result on disk if there is a place for it, and release the GIL while it runs."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATHS, error_model="numpy")(function)
    try:
        compiled._cache = _ForgivingCache(function)
    except RuntimeError:
        _say_that_nothing_is_kept()
    return cast(Function, compiled)


class _ForgivingCache(FunctionCache):
    """As `cache=True`, but a file that a power cut has emptied, or a full disk, only costs a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def _say_that_nothing_is_kept() -> None:
    console.print(
        "Neither the installation nor the home folder can be written, so every start compiles the per-pixel loops. "
        "Set XDG_CACHE_HOME to a folder that can be."
    )
