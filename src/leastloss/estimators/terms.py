"""The table of terms that every model with standard errors answers with."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtr, stdtrit

from leastloss.arrays import Floats
from leastloss.estimators.parameters import require_number

if TYPE_CHECKING:
    import polars as pl

INTERCEPT = "intercept"


def critical_value(level: float, df: float) -> float:
    """How many standard errors an interval reaches to either side."""
    require_number("level", level, above=0, below=1)
    return -stdtrit(df, (1 - level) / 2)


def terms_frame(
    names: Sequence[str], estimates: Floats, errors: Floats, df: float, level: float
) -> "pl.DataFrame":
    """What cannot be estimated is null."""
    import polars as pl  # fitting alone should not pay for this import

    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = estimates / errors
    reach = critical_value(level, df) * errors
    columns = {
        "term": pl.Series(names, dtype=pl.String),
        "estimate": estimates,
        "std_error": errors,
        "statistic": statistic,
        "p_value": 2 * stdtr(df, -np.abs(statistic)),
        "ci_low": estimates - reach,
        "ci_high": estimates + reach,
    }
    return pl.DataFrame(columns, nan_to_null=True)
