"""The `classify` job."""

from functools import partial
from typing import Any

from leastloss.estimators.parameters import require_choice
from leastloss.jobs.classify.candidates import METHODS
from leastloss.jobs.classify.sections import sections
from leastloss.jobs.classify.study import Study
from leastloss.jobs.classify.summary import summarise
from leastloss.jobs.classify.task import Costs, read_task
from leastloss.jobs.inputs import Names
from leastloss.jobs.population import amended
from leastloss.jobs.result import Result
from leastloss.jobs.source import Source
from leastloss.jobs.validation import generator
from leastloss.rows.threads import serial_blas


def classify(
    table: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    method: str = "auto",
    positive: object = None,
    cost_miss: float | None = None,
    cost_false_alarm: float | None = None,
    features: Names = None,
    ignore: Names = None,
    seed: int = 0,
    **reading: Any,
) -> Result:
    """Fit and validate a classifier with calibrated probabilities, from a file or a data frame.

    With `target`, the job prepares the other columns itself, and `method` is "logistic",
    "linear-svm", "rbf-svm", or "auto" to compare them. With `formula` it uses exactly those terms,
    and "auto" is plain logistic regression. `positive` names the class to find, and the two costs
    set the threshold for calling it. `reading` takes the options of reading a table.
    """
    require_choice("--method", method, ("auto", *METHODS))
    costs, rng = Costs.of(cost_miss, cost_false_alarm), generator(seed)

    with Source.of(table, **reading).open(seed) as table, serial_blas():
        task, population, notes = read_task(
            table, target, formula, features, ignore, positive, costs
        )
        study = Study.run(task, method, population, rng)
    return Result(
        study.model,
        amended(summarise(study, table, notes), study.census),
        [table],
        sections=partial(sections, study),
        rows=partial(study.model.predict, table),
    )
