"""Cross-validation for panels, in which a model is only ever tested on its future."""

import datetime
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator

from leastloss.arrays import Ints
from leastloss.errors import InputError
from leastloss.estimators.dates import row_dates
from leastloss.estimators.parameters import require_number


class WalkForward(BaseCrossValidator):
    """Split by date: test on the last dates in turn, and train on those well before each test.

    A row's target is a return that starts on its date and ends `horizon` later. The row is trained
    on only if that end comes before the first test date. Rows may be in any order.

    Parameters
    ----------
    n_splits : int
    horizon : int, timedelta or str
        A count of distinct dates, or a length of time such as "20d" or "1mo". Months,
        quarters and years get five more days, for dates that move with weekends and month ends.
    window : int or None
        Train on at most this many of the latest dates. None lets the training set expand.
    test_size : int or None
        Dates in each test. None leaves the first training set about as many as each test has.
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        n_splits: int = 5,
        *,
        horizon: int | str | datetime.timedelta | np.timedelta64 = 1,
        window: int | None = None,
        test_size: int | None = None,
    ) -> None:
        self.n_splits = n_splits
        self.horizon = horizon
        self.window = window
        self.test_size = test_size

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """How many tests there are."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """The numbers of the training rows and of the test rows. `groups` holds each row's date."""
        require_number("n_splits", self.n_splits, least=1, whole=True)
        for name in "window", "test_size":
            if getattr(self, name) is not None:
                require_number(name, getattr(self, name), least=1, whole=True)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        of_rows = row_dates(groups, n_rows)
        # NumPy is several times quicker on whole numbers, and when it sorts them to count them.
        times = of_rows.astype(np.int64) if of_rows.dtype.kind == "M" else of_rows
        distinct, _ = np.unique(times, return_counts=True)
        dates = distinct.astype(of_rows.dtype)
        n_known = self._n_known(dates)
        n_testable = int(np.count_nonzero(n_known))
        size = self.test_size or max((n_testable + 1) // (self.n_splits + 1), 1)
        if size * self.n_splits > n_testable:
            raise InputError(
                f"{self.n_splits} splits need {size * self.n_splits} dates to test on, but with "
                f"horizon={self.horizon!r} only {n_testable} of the {len(dates)} have anything to "
                "train on. Use fewer splits."
            )

        def rows_of(first: int, end: int) -> Ints:
            return np.flatnonzero((distinct[first] <= times) & (times <= distinct[end - 1]))

        for start in range(len(dates) - size * self.n_splits, len(dates), size):
            end = n_known[start]
            yield rows_of(max(end - (self.window or end), 0), end), rows_of(start, start + size)

    def _n_known(self, dates: NDArray[Any]) -> Ints:
        """For each date, how many of the first dates have a return that ended before it."""
        horizon = self.horizon
        if not isinstance(horizon, str | datetime.timedelta | np.timedelta64):
            require_number("horizon", horizon, least=0, whole=True)
            return np.maximum(np.arange(len(dates)) - horizon, 0)
        if dates.dtype.kind != "M":
            raise InputError(
                f"horizon={horizon!r} needs dates as groups. For numbers, give a count."
            )
        if isinstance(horizon, str):
            ends = _later(dates, horizon)
        elif np.datetime_data((span := np.timedelta64(horizon)).dtype)[0] in ("M", "Y", "generic"):
            raise InputError(f'horizon={horizon!r} has no fixed length. Write it like "1mo".')
        else:
            ends = dates + span
        if not (ends >= dates).all():
            raise InputError(f"horizon must not be negative, and it is {horizon!r}.")
        return np.searchsorted(np.maximum.accumulate(ends), dates)


def _later(dates: NDArray[Any], span: str) -> NDArray[Any]:
    import polars as pl

    try:
        ends = pl.Series(dates.astype("M8[us]")).dt.offset_by(span).to_numpy()
    except pl.exceptions.PolarsError:
        raise InputError(f'horizon must be written like "20d" or "1mo", not {span!r}.') from None
    # Monthly dates wander with weekends and month ends: a month after 28 February may well mean
    # 31 March. The later reading is the safe one.
    return ends + np.timedelta64(5 if span.endswith(("mo", "q", "y")) else 0, "D")
