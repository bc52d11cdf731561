"""What the benchmarks and the tests both need from their surroundings."""

import hashlib
import os
from pathlib import Path

ROOT = Path(__file__).parent.parent


class NoDataError(Exception):
    """The public data is not at hand, so whatever needs it is skipped."""


def shared_folder():
    """The folder that holds the public `data/` and `forms/`, which are not part of the project."""
    folder = Path(os.environ.get("LEASTLOSS_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        raise NoDataError("no reference data: set LEASTLOSS_SHARED to the folder that holds data/")
    return folder


def key_numba_cache():
    """Numba's cache misses an edit to a callee in another file, so key its folder on them all."""
    sources = sorted((ROOT / "src/leastloss/kernels").glob("*.py"))
    key = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".cache/numba" / key)
