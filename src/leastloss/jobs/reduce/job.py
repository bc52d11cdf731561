"""The `reduce` job."""

from contextlib import suppress
from functools import partial
from typing import Any

from leastloss.errors import InputError
from leastloss.jobs.inputs import Names
from leastloss.jobs.population import amended
from leastloss.jobs.reduce.sections import sections
from leastloss.jobs.reduce.study import Study
from leastloss.jobs.reduce.summary import summarise
from leastloss.jobs.result import Result
from leastloss.jobs.source import Source
from leastloss.jobs.space import Cloud
from leastloss.jobs.validation import generator


def reduce(
    table: Any,
    keep: float | str = 0.95,
    *,
    scale: bool = True,
    features: Names = None,
    ignore: Names = None,
    seed: int = 0,
    **reading: Any,
) -> Result:
    """Replace the columns of a file or a data frame by a few principal components.

    `keep` is a share of the variance, such as 0.95, or a whole number of components. Without
    `scale`, numbers keep their own units. `reading` takes the options of reading a table, such as
    `sheet`, `decimal`, `memory` and `workers`.
    """
    wanted, rng = _count_or_share(str(keep).strip()), generator(seed)
    with Source.of(table, **reading).open(seed) as table:
        cloud, notes = Cloud.read(table, features, ignore, scale)
        study = Study.run(cloud, wanted, rng)
    return Result(
        study.model,
        amended(summarise(study, table, notes), study.census),
        [table],
        sections=partial(sections, study),
        rows=partial(study.model.predict, table),
    )


def _count_or_share(text: str) -> int | float:
    with suppress(ValueError):
        if text.isdecimal() and int(text) > 0:
            return int(text)
        if 0 < (share := float(text[:-1]) / 100 if text.endswith("%") else float(text)) <= 1:
            return share
    raise InputError(
        "--keep must be a share of the variance, such as 0.95, or a whole number of components, "
        f"not {text!r}."
    )
