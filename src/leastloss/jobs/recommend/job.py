"""The `recommend` job."""

from functools import partial
from typing import Any

import polars as pl

from leastloss.errors import InputError
from leastloss.estimators.ids import id_column
from leastloss.jobs.inputs import Names
from leastloss.jobs.recommend.catalogue import Catalogue, read_catalogue
from leastloss.jobs.recommend.model import check_top
from leastloss.jobs.recommend.sections import sections
from leastloss.jobs.recommend.study import Study
from leastloss.jobs.recommend.summary import summarise
from leastloss.jobs.recommend.task import Roles, read_task
from leastloss.jobs.result import Result
from leastloss.jobs.source import Source
from leastloss.jobs.validation import generator
from leastloss.tables.cells import respelt, tidy

_OF_BOTH_TABLES = "decimal", "date_format", "encoding", "missing"


def recommend(
    table: Any,
    user: str,
    item: str,
    rating: str | None = None,
    *,
    weights: str | None = None,
    time: str | None = None,
    items: Any = None,
    title: str | None = None,
    features: Names = None,
    ignore: Names = None,
    for_user: Any = None,
    top: int = 10,
    seed: int = 0,
    **reading: Any,
) -> Result:
    """Fit and validate a recommender, from a file or a data frame with a row for each rating.

    Without `rating`, each row is an event such as a purchase, and `weights` may name its strength.
    With `time`, each user's latest rows are the ones held out. `items` is a table with the same
    column of ids; `title`, `features` and `ignore` name its columns. The summary shows the `top`
    items of `for_user`, and `rows()` has everybody's. `reading` is as for `regress`.
    """
    check_top(top)
    if items is None and (title or features or ignore):
        raise InputError("--title, --features and --ignore name columns of --items, so give that.")
    rng = generator(seed)
    asked = None if for_user is None else _as_read(for_user)

    tables = [Source.of(table, **reading).whole()]
    task, notes = read_task(tables[0], Roles(user, item, rating, weights, time))
    catalogue = Catalogue(task.items)
    if items is not None:
        shared = {name: value for name, value in reading.items() if name in _OF_BOTH_TABLES}
        tables.append(Source.of(items, **shared).whole())
        catalogue, more = read_catalogue(
            tables[1], task.roles.item, task.items, title, features, ignore
        )
        notes += more
    study = Study.run(task, catalogue, rng)
    return Result(
        study.model,
        summarise(study, tables[0], notes, asked, top),
        tables,
        sections=partial(sections, study, asked, top),
        rows=partial(study.model.lists, task.users.labels, top),
    )


def _as_read(user: Any) -> str:
    """An id as the reader would spell it."""
    text = tidy(id_column([user]).cast(pl.String))
    return str(respelt(text, text)[0])
