"""The `detect` job."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from leastloss.errors import InputError
from leastloss.estimators.parameters import require_choice, require_number
from leastloss.jobs import inputs
from leastloss.jobs.detect.labels import Known
from leastloss.jobs.detect.sections import sections
from leastloss.jobs.detect.study import Rule, Study
from leastloss.jobs.detect.summary import summarise
from leastloss.jobs.population import Observed, Population
from leastloss.jobs.result import Result
from leastloss.jobs.source import Source
from leastloss.jobs.validation import generator
from leastloss.tables.features import Columns
from leastloss.tables.table import Table

_FEWEST_ROWS = 10


def detect(
    table: Any,
    *,
    labels: str | None = None,
    rate: float | None = None,
    false_alarm_rate: float | None = None,
    threshold: float | None = None,
    covariance: str | None = None,
    components: int = 1,
    features: inputs.Names = None,
    ignore: inputs.Names = None,
    seed: int = 0,
    **reading: Any,
) -> Result:
    """Find the unusual rows of a file or a data frame, and say what is unusual about each.

    One of four things sets the threshold: `labels`, a column that marks known anomalies; `rate`,
    the share of rows to flag; `false_alarm_rate`, the share of normal rows to flag (by default
    0.001); or `threshold`, a log density. `covariance` is "full" or "diagonal", `components` is
    the number of groups that normal rows form, and `reading` takes the options of reading a table.
    """
    if sum(given is not None for given in (labels, rate, false_alarm_rate, threshold)) > 1:
        raise InputError("Give only one of --labels, --rate, --false-alarm-rate and --threshold.")
    for option, share in ("--rate", rate), ("--false-alarm-rate", false_alarm_rate):
        if share is not None:
            require_number(option, share, above=0, below=1)
    if threshold is not None:
        require_number("--threshold", threshold, above=-1e300)
    require_choice("--covariance", covariance or "full", ("full", "diagonal"))
    require_number("--components", components, least=1, whole=True)
    rng = generator(seed)

    with Source.of(table, **reading).open(seed) as table:
        known = None if labels is None else Known.read(table, table.find(labels))
        names = inputs.feature_names(table, features, ignore, [known.name] if known else [])

        def observe(table: Table) -> Observed:
            anomalies = {"the label marks an anomaly": known.marks(table)} if known else {}
            return Observed(Columns.of(table.columns(names), table.n_rows), gaps=anomalies)

        seen, population = observe(table), Population.of(table, observe)
        inputs.usable_rows(table, seen.gaps, max(_FEWEST_ROWS, 3 * components))
        study = Study.run(
            seen.columns,
            inputs.find_all(table, features),
            Rule(known, rate, threshold, false_alarm_rate),
            population,
            rng,
            covariance=covariance,
            n_components=components,
            random_state=int(rng.integers(2**32)),
        )
        study, shown = study.over_all(population.table) if population else (study, table)
    summary = summarise(study, shown)
    if population:
        how = population.note("prepare the columns, count labels, set the threshold and chart")
        summary = replace(summary, notes=[how, *summary.notes])
    return Result(
        study.model,
        summary,
        [table],
        sections=partial(sections, study, shown),
        rows=partial(study.model.predict, table),
    )
