from typing import Annotated

from typer import Option

from leastloss.cli.options import Features, Ignore, Seed, Table
from leastloss.cli.running import job


@job
def detect(
    table: Table,
    labels: Annotated[
        str | None,
        Option(metavar="COL", help="A column that marks known anomalies, to set the threshold."),
    ] = None,
    rate: Annotated[
        float | None, Option(metavar="R", help="Flag this share of the rows, such as 0.01.")
    ] = None,
    false_alarm_rate: Annotated[
        float | None,
        Option(metavar="R", help="The share of normal rows to flag. 0.001 by default."),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="Flag rows whose log density is below this.")
    ] = None,
    covariance: Annotated[
        str | None,
        Option(metavar="NAME", help="full (the default), or diagonal to take each column alone."),
    ] = None,
    components: Annotated[
        int | None,
        Option(metavar="N", help="The number of groups that normal rows form. 1 by default."),
    ] = None,
    features: Features = None,
    ignore: Ignore = None,
    seed: Seed = None,
) -> None:
    """Find the unusual rows, and say what is unusual about each.

    \b
    Example:
      leastloss detect servers.csv --report servers.html -o scored.csv
    """
