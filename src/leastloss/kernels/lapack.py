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
    """Arguments are as in Fortran, but a matrix brings its leading dimension along.

    Their types are not checked: each must be the one that the routine expects.
    """
    _call("cython_blas", name, arguments)


def lapack(name: str, *arguments: Any) -> int:
    """The same. The last argument, `info`, is returned."""
    info = np.zeros(1, np.intc)
    _call("cython_lapack", name, (*arguments, info))
    return int(info[0])


def _call(module: str, name: str, arguments: tuple[Any, ...]) -> None:
    _routine(module, name)(*(each for value in arguments for each in _pointers(value)))


@cache
def _routine(module: str, name: str) -> Any:
    return ctypes.CFUNCTYPE(None)(get_cython_function_address(f"scipy.linalg.{module}", name))


def _pointers(value: str | float | Floats) -> list[Any]:
    if isinstance(value, str):
        return [value.encode()]
    if isinstance(value, int | np.integer):
        return [ctypes.byref(ctypes.c_int(int(value)))]
    if not isinstance(value, np.ndarray):
        real = ctypes.c_float if isinstance(value, np.float32) else ctypes.c_double
        return [ctypes.byref(real(value))]
    height, address = len(value), ctypes.c_void_p(value.ctypes.data)
    if height > 1 and value.size and value.strides[0] != value.itemsize:
        raise ValueError("Fortran needs each column to be contiguous.")
    if value.ndim == 1:
        return [address]
    leading = value.strides[1] // value.itemsize
    if value.size > height > leading:
        raise ValueError("Fortran needs each column to lie after the one before.")
    return [address, *_pointers(max(leading, height, 1))]
