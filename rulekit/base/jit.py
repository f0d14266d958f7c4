"""Compile row loops with Numba."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from rulekit.base.errors import log

Loop = TypeVar("Loop", bound=Callable[..., Any])


def kernel(loop: Loop) -> Loop:
    """Compile on first call, keep the result on disk, and let other threads run meanwhile."""
    try:
        return cast(Loop, numba.njit(loop, nogil=True, cache=True, error_model="numpy"))
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return cast(Loop, numba.njit(loop, nogil=True, error_model="numpy"))


@functools.cache
def _say_compiling() -> None:
    log.info("Compiling the row loops. This takes a few seconds, on the first run only.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("rulekit"):
            _say_compiling()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

# Once a block this large has been freed, glibc reuses the memory of smaller ones. Until then it hands each of
# NumPy's temporaries back to the system, and faulting them in again takes a third of a small fit's time.
np.empty(30_000_000, np.uint8)
