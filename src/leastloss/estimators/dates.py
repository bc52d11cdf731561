"""From the dates that the user passed as `groups` to an array that sorts in time order."""

import datetime
import re
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from leastloss.errors import InputError
from leastloss.estimators.groups import factorised

_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ][\d:.]+)?)?")


def row_dates(groups: Any, n_rows: int) -> NDArray[Any]:
    """Numbers or datetime64, one for each row. A time with a zone is taken in UTC."""
    if groups is None:
        raise InputError("Pass each row's date as groups.")
    column = groups if nw.dependencies.is_into_series(groups) else np.asarray(groups)
    if np.shape(column) not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"groups must hold one date for each of the {n_rows} rows.")
    dates, index = factorised(column)
    if dates.dtype == object:
        distinct = [_sortable(label) for label in dates]
        if len({isinstance(label, np.datetime64) for label in distinct}) > 1:
            raise InputError("groups mixes dates with numbers or with missing values.")
        dates = np.array(distinct)
    if dates.dtype.kind not in "iufM":
        raise InputError(f"groups must hold dates or numbers, not {dates.dtype}.")
    if np.ma.is_masked(groups) or (dates.dtype.kind in "fM" and not np.isfinite(dates).all()):
        raise InputError("groups has missing values: every row needs a date.")
    return dates[index]


def _sortable(label: Any) -> Any:
    if hasattr(label, "to_timestamp"):  # a pandas Period
        label = label.to_timestamp()
    if label is None or not isinstance(label == label, bool | np.bool_) or label != label:
        raise InputError("groups has missing values: every row needs a date.")
    if isinstance(label, int | float | np.number | np.datetime64):
        return label
    if isinstance(label, datetime.datetime) and label.tzinfo:
        label = label.astimezone(datetime.UTC).replace(tzinfo=None)
    try:
        if isinstance(label, datetime.date) or _ISO.fullmatch(str(label)):
            return np.datetime64(label)
    except ValueError:
        pass
    # Sorted as text, "10/1/2024" would come before "2/1/2023".
    raise InputError(f"groups must hold dates, numbers or text like 2024-03-31, not {label!r}.")
