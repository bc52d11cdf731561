from typing import Annotated

from typer import Option

from leastloss.cli.options import Features, Ignore, Seed, Table, Target
from leastloss.cli.running import job


@job
def classify(
    table: Table,
    target: Target = None,
    formula: Annotated[
        str | None,
        Option(metavar="F", help='Use exactly these terms, such as "left ~ log(fee) + plan".'),
    ] = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="auto (the default), logistic, linear-svm or rbf-svm."),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The class to find, against all the others.")
    ] = None,
    cost_miss: Annotated[
        float | None,
        Option(metavar="COST", help="The cost of missing a positive row. 1 by default."),
    ] = None,
    cost_false_alarm: Annotated[
        float | None,
        Option(metavar="COST", help="The cost of calling another row positive. 1 by default."),
    ] = None,
    features: Features = None,
    ignore: Ignore = None,
    seed: Seed = None,
) -> None:
    """Predict a class from the other columns, with calibrated probabilities.

    \b
    Example:
      leastloss classify customers.csv --target left --cost-miss 5 --report customers.html
    """
