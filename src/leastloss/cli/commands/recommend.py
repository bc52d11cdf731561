from pathlib import Path
from typing import Annotated

from typer import Option

from leastloss.cli.options import Seed, Table
from leastloss.cli.running import job


@job
def recommend(
    table: Table,
    user: Annotated[str, Option(metavar="COL", help="Who rated or chose.")],
    item: Annotated[str, Option(metavar="COL", help="What they rated or chose.")],
    rating: Annotated[
        str | None, Option(metavar="COL", help="The rating. Without it, each row is an event.")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COL", help="An event's strength, such as a quantity.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="Validate on each user's latest rows.")
    ] = None,
    items: Annotated[
        Path | None, Option(metavar="TABLE", help="The items' titles and features, by the same id.")
    ] = None,
    title: Annotated[
        str | None, Option(metavar="COL", help="The titles in --items. Found by default.")
    ] = None,
    features: Annotated[
        str | None, Option(metavar="A,B", help="Use only these columns of --items.")
    ] = None,
    ignore: Annotated[
        str | None, Option(metavar="A,B", help="Leave these columns of --items out.")
    ] = None,
    for_user: Annotated[
        str | None, Option("--for", metavar="USER", help="Show this user's list.")
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", help="The length of a list. 10 by default.")
    ] = None,
    seed: Seed = None,
) -> None:
    """Recommend items to each user, from ratings or purchases.

    -o writes every user's list.

    \b
    Example:
      leastloss recommend ratings.csv --user viewer --item film --rating stars --for 7
    """
