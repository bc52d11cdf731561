"""Time and peak memory of three commands on 0.4 GB and 4 GB of Parquet, for docs/scale.md.

Run `python -m benchmarks.streaming`. It needs about 10 GB of temporary space.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

FILE_ROWS, FILES = 1_250_000, (2, 20)
COMMANDS = {
    "regress": ["--target", "y"],
    "classify": ["--target", "c", "--ignore", "y", "--method", "logistic"],
    "cluster": ["--ignore", "y,c"],
}


def write(path, seed):
    """19 numbers around six centres, a category, a numeric target and a class."""
    fixed, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    slopes, centres = fixed.normal(size=19) / 3, 2 * fixed.normal(size=(6, 19))
    X = random.standard_normal((FILE_ROWS, 19)) + centres[random.integers(0, 6, FILE_ROWS)]
    pl.DataFrame(X, [f"x{j}" for j in range(19)]).with_columns(
        g=pl.Series(list("abcd")).gather(random.integers(0, 4, FILE_ROWS)),
        y=X @ slopes + random.standard_normal(FILE_ROWS),
        c=X @ slopes + random.logistic(size=FILE_ROWS) > 0,
    ).write_parquet(path, compression="uncompressed")


def measure(name, folder):
    """Seconds, and the most megabytes that the process held."""
    command = [sys.executable, "-m", "leastloss", name, folder, *COMMANDS[name], "--memory", "1GB"]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1.024 / 1e3


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for first, count in zip((0, *FILES), FILES, strict=False):
            # In another process, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                indices = range(first, count)
                list(pool.map(write, (Path(folder, f"{i}.parquet") for i in indices), indices))
            size = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e9
            for name in COMMANDS:
                if not first:
                    measure(name, folder)  # compiles
                seconds, peak = measure(name, folder)
                print(f"| `{name}` | {size:.1f} GB | {seconds:.1f} s | {peak:.0f} MB |", flush=True)
