"""The kernels on machines unlike this one, each in a process of its own."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest

import leastloss

HAS_AVX2 = platform.machine() in ("x86_64", "AMD64") and llvm.get_host_cpu_features().get("avx2")
HASWELL = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+avx,+sse4.2"}

AT_THE_NARROW_WIDTH = """
import sys, pytest
status = pytest.main(sys.argv[1:])
assert sys.modules["leastloss.kernels.simd"].NARROW_BYTES == 64
sys.exit(status)
"""

WITHOUT_A_CACHE = """
import importlib, pkgutil, numpy, leastloss.kernels as kernels
for module in pkgutil.iter_modules(kernels.__path__):
    importlib.import_module(f"leastloss.kernels.{module.name}")
assert kernels.columns._widen.stats.cache_path is None
assert kernels.columns.column_range(numpy.array([[1.0], [3.0]])).sum() == 2
"""


def run(script, *arguments, **settings):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)


@pytest.mark.skipif(not HAS_AVX2, reason="needs x86-64 with AVX2")
def test_every_test_in_this_folder_passes_at_the_narrow_width():
    arguments = Path(__file__).parent, f"--ignore={__file__}", "-q", "-pno:cacheprovider"
    done = run(AT_THE_NARROW_WIDTH, *arguments, **HASWELL)
    assert done.returncode == 0, done.stdout + done.stderr


def test_kernels_run_with_no_writable_cache_folder(tmp_path):
    copy = tmp_path / "leastloss"
    shutil.copytree(leastloss.__path__[0], copy, ignore=shutil.ignore_patterns("__pycache__"))
    blocked = copy / "kernels/__pycache__"
    blocked.touch()  # not even root can make a folder where a file is
    folders = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    done = run(WITHOUT_A_CACHE, PYTHONPATH=str(tmp_path), **folders)
    assert done.returncode == 0, done.stderr
