"""The `cluster` job."""

from functools import partial
from typing import Any

from leastloss.errors import InputError
from leastloss.jobs.cluster.sections import sections
from leastloss.jobs.cluster.study import Study
from leastloss.jobs.cluster.summary import summarise
from leastloss.jobs.inputs import Names
from leastloss.jobs.population import amended
from leastloss.jobs.result import Result
from leastloss.jobs.source import Source
from leastloss.jobs.space import Cloud
from leastloss.jobs.validation import generator

MOST_CLUSTERS = 1_000


def cluster(
    table: Any,
    k: int | str = "auto",
    *,
    scale: bool = True,
    features: Names = None,
    ignore: Names = None,
    seed: int = 0,
    **reading: Any,
) -> Result:
    """Find groups of similar rows in a file or a data frame, by k-means.

    `k` is the number of clusters. "auto" chooses it, and may answer that there are none. Without
    `scale`, numbers keep their own units. `reading` takes the options of reading a table, such as
    `sheet`, `decimal`, `memory` and `workers`.
    """
    asked, rng = _count(str(k).strip()), generator(seed)
    with Source.of(table, **reading).open(seed) as table:
        cloud, notes = Cloud.read(table, features, ignore, scale)
        study = Study.run(cloud, asked, rng)
    return Result(
        study.model,
        amended(
            summarise(study, table, notes),
            study.census,
            "prepare the columns, choose k, and describe the clusters",
        ),
        [table],
        sections=partial(sections, study),
        rows=partial(study.model.predict, table),
    )


def _count(text: str) -> int | None:
    if text == "auto":
        return None
    if not (text.isdecimal() and 0 < float(text) <= MOST_CLUSTERS):
        raise InputError(
            f"-k must be auto or a whole number from 1 to {MOST_CLUSTERS:,}, not {text!r}."
        )
    return int(text)
