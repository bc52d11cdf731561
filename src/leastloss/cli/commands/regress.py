from typing import Annotated

from typer import Option

from leastloss.cli.options import Features, Ignore, Loss, Quantile, Seed, Table, Target
from leastloss.cli.running import job


@job
def regress(
    table: Table,
    target: Target = None,
    formula: Annotated[
        str | None,
        Option(metavar="F", help='Use exactly these terms, such as "log(price) ~ area".'),
    ] = None,
    loss: Loss = None,
    quantile: Quantile = None,
    solver: Annotated[
        str | None,
        Option(
            metavar="NAME", help="For squared loss: auto (the default), normal, qr or gradient."
        ),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="For --solver gradient. Chosen by default.")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="Each row's weight.")] = None,
    cluster_by: Annotated[
        str | None, Option(metavar="COL[,COL]", help="Groups of rows that are not independent.")
    ] = None,
    features: Features = None,
    ignore: Ignore = None,
    seed: Seed = None,
) -> None:
    """Predict a number from the other columns, with a validated linear model.

    \b
    Example:
      leastloss regress flats.csv --target price --report flats.html
    """
