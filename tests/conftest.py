import hashlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

# Numba's cache misses an edit to a callee in another file, so its folder is keyed on all of them.
_sources = sorted((ROOT / "src/leastloss/kernels").glob("*.py"))
_key = hashlib.sha256(b"".join(path.read_bytes() for path in _sources)).hexdigest()[:12]
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".cache/numba" / _key)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the public `data/` and `forms/`, which are not part of the project."""
    folder = Path(os.environ.get("LEASTLOSS_SHARED", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("no reference data: set LEASTLOSS_SHARED to the folder that holds data/")
    return folder
