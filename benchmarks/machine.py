"""The hardware and the versions that a run measured."""

import platform
import re
import tomllib
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from llvmlite import binding as llvm

from benchmarks.environment import ROOT
from leastloss.rows.threads import thread_count


def machine():
    features = llvm.get_host_cpu_features()
    widest = [name for name in ("avx512f", "avx2", "neon") if features.get(name)][:1]
    processor = ", ".join([llvm.get_host_cpu_name(), *widest])
    hardware = f"{thread_count()} threads of an {platform.machine()} processor ({processor})"
    software = ", ".join([f"Python {platform.python_version()}", *_versions()])
    return f"Measured on {hardware}, under {platform.system()}.\n{software}."


def _versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extra = project["optional-dependencies"]["bench"]
    peers = [re.match(r"[\w.-]+", line)[0] for line in extra]
    peers = [name for name in peers if name not in ("leastloss", "setuptools")]
    for name in ["leastloss", "numpy", "scipy", "numba", "polars", "scikit-learn", *peers]:
        with suppress(PackageNotFoundError):
            yield f"{name} {version(name)}"
