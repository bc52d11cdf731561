"""From typed columns to a matrix of features, by automatic preparation or by a formula."""

from leastloss.tables.features.automatic import prepare
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.design import Design, Term
from leastloss.tables.features.expressions import Expression
from leastloss.tables.features.formula import Formula

__all__ = ["Columns", "Design", "Expression", "Formula", "Term", "prepare"]
