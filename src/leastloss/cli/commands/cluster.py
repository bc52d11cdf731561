from typing import Annotated

from typer import Option

from leastloss.cli.options import Features, Ignore, Scale, Seed, Table
from leastloss.cli.running import job


@job
def cluster(
    table: Table,
    k: Annotated[
        str | None,
        Option("-k", "--k", metavar="auto|N", help="The number of clusters. Chosen by default."),
    ] = None,
    scale: Scale = None,
    features: Features = None,
    ignore: Ignore = None,
    seed: Seed = None,
) -> None:
    """Find groups of similar rows, or learn that there are none.

    \b
    Example:
      leastloss cluster shoppers.csv --report shoppers.html -o segments.csv
    """
