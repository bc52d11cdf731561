from typing import Annotated

from typer import Option

from leastloss.cli.options import Features, Ignore, Seed, Table
from leastloss.cli.running import job


@job
def regress(
    table: Table,
    target: Annotated[str | None, Option(metavar="COL", help="The column to predict.")] = None,
    formula: Annotated[
        str | None,
        Option(metavar="F", help='Fit exactly this, such as "log(price) ~ area + district".'),
    ] = None,
    loss: Annotated[
        str | None,
        Option(metavar="NAME", help="squared (the default), absolute, huber or quantile."),
    ] = None,
    quantile: Annotated[
        float | None, Option(metavar="Q", help="The quantile to predict, between 0 and 1.")
    ] = None,
    solver: Annotated[
        str | None, Option(metavar="NAME", help="For squared loss: auto, normal, qr or gradient.")
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="For --solver gradient. Chosen if left out.")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="Each row's weight.")] = None,
    cluster_by: Annotated[
        str | None, Option(metavar="COL[,COL]", help="Groups of rows that are not independent.")
    ] = None,
    features: Features = None,
    ignore: Ignore = None,
    seed: Seed = 0,
) -> None:
    """Predict a number from the other columns, with a validated linear model.

    \b
    Example:
      leastloss regress flats.csv --target price --report flats.html
    """
