"""The `regress` job."""

from functools import partial
from typing import Any

from leastloss.errors import InputError
from leastloss.estimators.by_loss import loss_named
from leastloss.jobs.inputs import Names
from leastloss.jobs.population import Population, amended
from leastloss.jobs.regress.sections import sections
from leastloss.jobs.regress.study import Study
from leastloss.jobs.regress.summary import summarise
from leastloss.jobs.regress.task import Question
from leastloss.jobs.result import Result
from leastloss.jobs.source import Source
from leastloss.jobs.validation import generator


def regress(
    table: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    loss: str | None = None,
    quantile: float | None = None,
    solver: str = "auto",
    learning_rate: float | None = None,
    weights: str | None = None,
    cluster_by: Names = None,
    features: Names = None,
    ignore: Names = None,
    seed: int = 0,
    **reading: Any,
) -> Result:
    """Fit and validate a linear model of a number, from a file or a data frame.

    With `target`, the job prepares the other columns itself and compares a few models. With
    `formula`, it fits exactly what that says. `loss` is "squared" (the default), "absolute",
    "huber" or "quantile". `weights` and `cluster_by` name columns, and `reading` takes the
    options of reading a table, such as `sheet`, `decimal`, `memory` and `workers`.
    """
    chosen_loss = loss_named(loss or ("squared" if quantile is None else "quantile"), quantile)
    settings: dict[str, Any] = {} if solver == "auto" else {"solver": solver}
    if settings and chosen_loss.name != "squared":
        raise InputError(f"--solver is for squared loss: {chosen_loss.name} loss has its own.")
    if learning_rate is not None:
        if solver != "gradient":
            raise InputError("--learning-rate needs --solver gradient.")
        settings["learning_rate"] = learning_rate
    rng = generator(seed)

    with Source.of(table, **reading).open(seed) as table:
        question = Question.of(table, target, formula, features, ignore, weights, cluster_by)
        task, notes = question.task(table, chosen_loss)
        population = Population.of(table, question.observe)
        study = Study.run(task, population, rng, **settings)
    model = study.solution.model
    return Result(
        model,
        amended(summarise(study, table, notes), study.solution.census),
        [table],
        sections=partial(sections, study, table.locate),
        rows=partial(model.predict, table),
    )
