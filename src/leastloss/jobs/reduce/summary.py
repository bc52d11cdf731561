"""What `reduce` says on one screen."""

from collections.abc import Iterator

import numpy as np

from leastloss.arrays import Floats
from leastloss.jobs.exhibits import metric
from leastloss.jobs.reduce.model import score_names
from leastloss.jobs.reduce.study import SHUFFLES, Study
from leastloss.jobs.validation import N_FOLDS
from leastloss.tables.features.wording import listing
from leastloss.tables.table import Table
from leastloss.views.numbers import number
from leastloss.views.summary import Cell, Grid, Heading, Summary

_HIGHLIGHTS, _TERMS = 6, 20  # components


def summarise(study: Study, table: Table, notes: list[str]) -> Summary:
    space = study.model.space
    held_out = None if study.held_out is None else study.held_out[study.count - 1]
    return Summary(
        title="Principal components",
        source=table.name,
        answer=" ".join(_answer(study, held_out)),
        rows_read=table.n_rows,
        rows_used=len(study.cloud),
        metrics=[
            metric("components", "Components kept", study.count, style="count"),
            metric(
                "variance_kept", "Variance kept", study.shares.sum(), study.chance_kept, "percent"
            ),
            metric("held_out_variance_kept", "Variance kept, held out", held_out, style="percent"),
            metric(
                "beyond_chance", "Components beyond chance", study.n_beyond_chance, style="count"
            ),
        ],
        baseline_label="shuffled columns",
        highlights=components(study, _HIGHLIGHTS),
        notes=[*table.notes, *notes, *study.cloud.notes(space), *_notes(study)],
        terms=_loadings(study),
    )


def components(study: Study, most: int) -> Grid:
    headings = [
        Heading("Component", "text"),
        Heading("Variance", "percent"),
        Heading("Mostly", "text"),
    ]
    rows: list[list[Cell]] = [
        [name, float(share), _mostly(axis, study.model.space.names)]
        for name, share, axis in zip(
            score_names(most), study.shares, study.model.axes, strict=False
        )
    ]
    return Grid(headings, rows)


def _mostly(axis: Floats, names: list[str]) -> str:
    """The three heaviest terms at most, with their signs."""
    heaviest = np.argsort(-np.abs(axis).round(6), kind="stable")[:3]
    heaviest = heaviest[np.abs(axis[heaviest]) >= np.abs(axis).max() / 2]
    return ", ".join(("+" if axis[j] > 0 else "−") + names[j] for j in heaviest)


def _loadings(study: Study) -> Grid:
    axes = study.model.axes[:_TERMS]
    headings = [Heading("term", "text"), *map(Heading, score_names(len(axes)))]
    named = zip(study.model.space.names, axes.T.tolist(), strict=True)
    return Grid(headings, [[name, *loadings] for name, loadings in named])


def _answer(study: Study, held_out: float | None) -> Iterator[str]:
    count, real, n_columns = study.count, study.n_beyond_chance, len(study.model.space.design.steps)
    width = study.model.space.width
    yield (
        ("One component keeps" if count == 1 else f"{count:,} components keep")
        + f" {number(study.shares.sum(), 'percent')} of the variance in "
        + ("one column" if n_columns == 1 else f"{n_columns:,} columns")
        + (f" ({width:,} terms, with one for each label)" if width > 2 * n_columns else "")
        + ("." if held_out is None else f", and {number(held_out, 'percent')} on unseen rows.")
    )
    if n_columns == 1:
        return
    if real == 0:
        yield "No component stands out from chance: these columns have little in common."
    elif real < count and real < len(study.scree):
        first = "the first stands" if real == 1 else f"the first {real} stand"
        yield (
            f"Only {first} out from chance, with {number(study.shares[:real].sum(), 'percent')} "
            f"of the variance: use --keep {real} for just the patterns that the columns share."
        )
    elif real > count:
        yield f"The first {real} stand out from chance, so some shared patterns are left out."


def _notes(study: Study) -> Iterator[str]:
    keep, space = study.keep, study.model.space
    if isinstance(keep, float):
        yield f"Kept the fewest components that reach {number(keep, 'percent')} of the variance."
    elif keep > study.count:
        yield f"Kept {study.count:,}, not {keep:,}: the rows vary in no more directions than that."
    if study.count > _TERMS:
        yield f"Loadings are listed for the first {_TERMS} components. The model has them all."
    if len(lost := np.flatnonzero((study.column_shares < 0.5) & ~space.is_label)):
        yield f"The components keep less than half of {listing([space.names[j] for j in lost])}."
    sampled = f", on a random {len(study.sample):,} rows" * (len(study.sample) < len(study.cloud))
    chance = f"Chance is the best of {SHUFFLES} shuffles of each column"
    if study.held_out is None:
        yield f"{chance}. There are too few rows to hold any out."
    else:
        yield f"{chance}, and held-out variance is from {N_FOLDS}-fold cross-validation{sampled}."
