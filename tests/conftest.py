import pytest
from hypothesis import settings

from benchmarks.environment import NoDataError, key_numba_cache, shared_folder

key_numba_cache()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    try:
        return shared_folder()
    except NoDataError as error:
        pytest.skip(str(error))
