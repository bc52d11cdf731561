from typing import Annotated

from typer import Option

from leastloss.cli.options import Features, Ignore, Scale, Seed, Table
from leastloss.cli.running import job


@job
def reduce(
    table: Table,
    keep: Annotated[
        str | None,
        Option(
            metavar="SHARE|N",
            help="A share of the variance (0.95 by default), or a number of components.",
        ),
    ] = None,
    scale: Scale = None,
    features: Features = None,
    ignore: Ignore = None,
    seed: Seed = None,
) -> None:
    """Replace many columns by a few principal components.

    \b
    Example:
      leastloss reduce cars.csv --keep 0.9 --report cars.html -o scores.csv
    """
