from typing import Annotated

from typer import Option

from leastloss.cli.options import Features, Ignore, Seed, Table
from leastloss.cli.running import job


@job
def reduce(
    table: Table,
    keep: Annotated[
        str, Option(metavar="SHARE|N", help="A share of the variance, or a number of components.")
    ] = "0.95",
    scale: Annotated[bool, Option(help="Give every column the same spread.")] = True,
    features: Features = None,
    ignore: Ignore = None,
    seed: Seed = 0,
) -> None:
    """Replace many columns by a few principal components.

    \b
    Example:
      leastloss reduce cars.csv --keep 0.9 --report cars.html -o scores.csv
    """
