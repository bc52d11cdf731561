"""What `cluster` says on one screen."""

from collections.abc import Iterator

import numpy as np

from leastloss.jobs.cluster.stability import RESAMPLES, STABLE
from leastloss.jobs.cluster.study import Study
from leastloss.jobs.exhibits import finite, metric
from leastloss.tables.features.wording import listing
from leastloss.tables.table import Table
from leastloss.views.numbers import number
from leastloss.views.summary import Cell, Grid, Heading, Metric, Summary

_HIGHLIGHTS, _NAMED = 8, 3
_FEW_ROWS = 3  # a cluster so small is likelier a mistake in the data than a kind of row


def summarise(study: Study, table: Table, notes: list[str]) -> Summary:
    return Summary(
        title="Clusters of similar rows",
        source=table.name,
        answer=" ".join(_answer(study)),
        rows_read=table.n_rows,
        rows_used=len(study.cloud),
        metrics=list(_metrics(study)),
        baseline_label="shuffled columns",
        highlights=clusters(study, _HIGHLIGHTS, n_traits=2) if study.k > 1 else None,
        notes=[*table.notes, *notes, *study.cloud.notes(study.model.space), *_notes(study)],
        terms=_means(study),
    )


def clusters(study: Study, most: int, n_traits: int) -> Grid:
    headings = [Heading("Cluster", "text"), Heading("Rows", "count")]
    headings += [Heading("Stability", "percent"), Heading("What sets it apart", "text")]
    rows: list[list[Cell]] = [
        [
            c + 1,
            int(study.sizes[c]),
            finite(study.overlaps[c].round(2)),
            ", ".join(study.profiles.traits(c, n_traits)) or "near the average in every column",
        ]
        for c in range(min(study.k, most))
    ]
    return Grid(headings, rows)


def _means(study: Study) -> Grid:
    """A date is the time since the day that its term names."""
    profiles, design = study.profiles, study.model.space.design
    headings = [Heading("term", "text"), Heading("overall")]
    headings += [Heading(f"cluster_{c + 1}") for c in range(study.k)]
    rows: list[list[Cell]] = []
    for step, part in study.model.space.design.parts():
        origin, unit = getattr(step, "origin", 0), getattr(step, "unit", 1)
        for j in range(part.start, part.stop):
            means = (np.append(profiles.overall[j], profiles.means[j]) - origin) / unit
            rows.append([design.terms[j].name, *map(finite, means)])
    return Grid(headings, rows)


def _metrics(study: Study) -> Iterator[Metric]:
    yield metric("clusters", "Clusters", study.k, style="count")
    yield metric(
        "variance_explained", "Variance explained", study.explained, study.chance, "percent"
    )
    if study.stability:
        held_out, known = study.stability.explained, ~np.isnan(study.overlaps)
        mean = (
            np.average(study.overlaps[known], weights=study.sizes[known]) if known.any() else None
        )
        label = "Variance explained, held out"
        yield metric("held_out_variance_explained", label, held_out, style="percent")
        yield metric("stability", "Stability", mean, style="percent")


def _answer(study: Study) -> Iterator[str]:
    k, chosen = study.k, study.choice.k
    if k == 1 and not study.asked:
        yield (
            "No clear clusters: no division of the rows stands out from what one cloud would give. "
            "To cut them into segments anyway, give their number with -k."
        )
        return
    yield (
        f"The rows {'were divided' if study.asked else 'fall'} into {_counted(k)}, which "
        f"explain{'s' * (k == 1)} {number(study.explained, 'percent')} of the variance."
    )
    shaky = [str(c + 1) for c in np.flatnonzero(study.overlaps < STABLE)]
    if len(shaky) == k:
        yield "None comes back reliably when the rows are resampled."
    elif len(shaky) > _NAMED:
        yield f"{len(shaky)} of them do not come back reliably when the rows are resampled."
    elif shaky:
        subject = f"Cluster {shaky[0]} does" if len(shaky) == 1 else f"Clusters {listing(shaky)} do"
        yield f"{subject} not come back reliably when the rows are resampled."
    elif not np.isnan(study.overlaps).any():
        yield "Each comes back when the rows are resampled."
    if chosen == 1 < k:
        yield "They may be only slices of one cloud: the table shows no clear clusters."
    elif chosen != k:
        yield f"Left to choose, the job finds {_counted(chosen)}."


def _notes(study: Study) -> Iterator[str]:
    choice, elbow = study.choice, study.choice.elbow
    if not study.asked:
        tried = f"Tried 1 to {len(elbow.k)} clusters against data that has none"
        if len(elbow.k) == 1:
            yield "There are too few rows to tell clusters from chance."
        elif choice.basis == "shuffled labels":
            yield f"{tried}, and set aside those that shuffled labels would also give."
        else:
            yield (
                tried
                + (
                    ", on the numbers alone, as labels always split rows"
                    * (choice.basis == "numbers")
                )
                + (f". The runner-up is {elbow.runner_up}." if elbow.runner_up else ".")
            )
    if study.k < (study.asked or 0):
        yield f"With only {study.k:,} distinct rows, there cannot be {study.asked:,} clusters."
    else:
        yield from study.warnings
    tiny = np.flatnonzero(
        (study.sizes <= _FEW_ROWS) & (study.sizes < study.sizes.sum() / 20 / study.k)
    )
    if len(tiny):
        which = f"cluster{'s' * (len(tiny) > 1)} {listing([str(c + 1) for c in tiny])}"
        yield f"Check the very few rows of {which} for mistakes: they lie far from the others."
    if study.k > _HIGHLIGHTS:
        yield f"The terminal lists the {_HIGHLIGHTS} largest clusters. --json has the means of all."
    if study.stability:
        yield (
            f"Stability is a cluster's overlap with its best match in {RESAMPLES} resamples"
            + (f" of a random {len(study.points):,} rows" * (len(study.points) < len(study.cloud)))
            + "."
        )


def _counted(k: int) -> str:
    return "one cluster" if k == 1 else f"{k:,} clusters"
