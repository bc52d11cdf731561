"""From typed columns to a matrix of features, by automatic preparation or by a formula."""

from leastloss.tables.features.automatic import prepare
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.design import Design, Term

__all__ = ["Columns", "Design", "Term", "prepare"]
