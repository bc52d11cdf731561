"""How kernels are compiled: serial, free of the GIL, and cached on disk where possible."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)

    def compile_lazily(function: Function) -> Function:
        dispatcher = jit(function)
        with contextlib.suppress(RuntimeError):  # raised when no cache folder is writable
            dispatcher.enable_caching()
        return dispatcher

    return compile_lazily


kernel = _compiler()
"""Strict IEEE arithmetic, in the order written."""

inlined = _compiler(forceinline=True, no_cpython_wrapper=True)
"""A part of other kernels. It cannot be called from Python."""


def given(array: NDArray[Any]) -> NDArray[Any]:
    """An input as kernels take it, C-ordered and read-only: each other form would compile anew."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
