"""SciPy's BLAS and LAPACK, in place on parts of matrices and free of the GIL.

SciPy's Python wrappers copy a part that is not contiguous, and most of them hold the GIL.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from leastloss.arrays import Floats


def blas(name: str, *arguments: Any) -> None:
    """Arguments are as in Fortran, but a matrix brings its leading dimension along."""
    _routine("cython_blas", name)(*(each for value in arguments for each in _pointers(value)))


def lapack(name: str, *arguments: Any) -> int:
    """The same. The last argument, `info`, is returned."""
    info = ctypes.c_int()
    pointers = (each for value in arguments for each in _pointers(value))
    _routine("cython_lapack", name)(*pointers, ctypes.byref(info))
    return info.value


@cache
def _routine(module: str, name: str) -> Any:
    return ctypes.CFUNCTYPE(None)(get_cython_function_address(f"scipy.linalg.{module}", name))


def _pointers(value: str | float | Floats) -> list[Any]:
    if isinstance(value, str):
        return [value.encode()]
    if not isinstance(value, np.ndarray):
        real = ctypes.c_float if isinstance(value, np.float32) else ctypes.c_double
        return [ctypes.byref(ctypes.c_int(value) if isinstance(value, int) else real(value))]
    if len(value) > 1 and value.size and value.strides[0] != value.itemsize:
        raise ValueError("Fortran needs each column to be contiguous.")
    leading = [max(stride // value.itemsize, len(value), 1) for stride in value.strides[1:]]
    return [ctypes.c_void_p(value.ctypes.data), *(ctypes.byref(ctypes.c_int(n)) for n in leading)]
