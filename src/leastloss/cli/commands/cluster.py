from typing import Annotated

from typer import Option

from leastloss.cli.options import Features, Ignore, Seed, Table
from leastloss.cli.running import job


@job
def cluster(
    table: Table,
    k: Annotated[
        str, Option("-k", "--k", metavar="auto|N", help="The number of clusters.")
    ] = "auto",
    scale: Annotated[bool, Option(help="Give every column the same spread.")] = True,
    features: Features = None,
    ignore: Ignore = None,
    seed: Seed = 0,
) -> None:
    """Find groups of similar rows, or learn that there are none.

    \b
    Example:
      leastloss cluster shoppers.csv --report shoppers.html -o segments.csv
    """
