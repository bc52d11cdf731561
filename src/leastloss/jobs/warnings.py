"""An estimator warns; a job writes a note."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def as_notes() -> Iterator[list[str]]:
    """Collect the warnings given inside the block. The list is filled when the block ends."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield notes
    notes += dict.fromkeys(str(warning.message) for warning in caught)
