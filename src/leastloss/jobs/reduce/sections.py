"""The evidence on the page of `reduce`."""

from collections.abc import Iterator

import numpy as np

from leastloss.jobs.exhibits import series
from leastloss.jobs.maps import Map
from leastloss.jobs.reduce.model import score_names
from leastloss.jobs.reduce.study import SHUFFLES, Study
from leastloss.jobs.reduce.summary import components
from leastloss.views.summary import Axis, Bars, Heatmap, Plot, Section, Series

_COMPONENTS, _TERMS, _ARROWS = 8, 20, 8


def sections(study: Study) -> list[Section]:
    return [*_scree(study), _loadings(study), *_biplot(study), *_held_out(study), _columns(study)]


def _scree(study: Study) -> Iterator[Section]:
    if len(study.scree) > 1:
        numbers = np.arange(1, len(study.scree) + 1)
        lines = [
            series("This table", numbers, study.scree, "line"),
            series(f"Best of {SHUFFLES} shuffles", numbers, study.chance, "guide"),
        ]
        yield Section(
            "How many components are real",
            "Each component's share of the variance. Shuffling every column destroys what the "
            "columns have in common, so a component above the dashed line is a shared pattern. "
            "One below it may still carry a single column's own variation.",
            [Plot(Axis("Component", "count"), Axis("Share of the variance", "percent"), lines)],
        )


def _loadings(study: Study) -> Section:
    axes, names = study.model.axes[:_COMPONENTS], study.model.space.names
    weights = np.abs(axes) * np.sqrt(study.shares[:_COMPONENTS, None])
    shown = np.argsort(-weights.max(axis=0), kind="stable")[:_TERMS]
    shown = shown[np.argsort(weights.argmax(axis=0)[shown], kind="stable")]
    text = (
        "A row's score on a component is the sum of its centred"
        + (" and scaled" if study.cloud.scaled else "")
        + " columns, each times its loading. Columns with large loadings of one sign rise and fall "
        "together."
    )
    if len(axes) < study.count or len(shown) < len(names):
        text += f" Shown are the first {len(axes)} components and their {len(shown)} main terms."
    labels = [names[j] for j in shown]
    loadings = Heatmap("", "", labels, score_names(len(axes)), axes[:, shown].T.tolist())
    return Section("What each component is made of", text, [loadings, components(study, len(axes))])


def _biplot(study: Study) -> Iterator[Section]:
    view = Map.of(study.points)
    if view.is_flat:
        return
    scores = view.place(study.points)
    arrows = view.pca.components_ * np.sqrt(view.pca.explained_variance_)[:, None]
    lengths = np.hypot(*arrows)
    longest = np.argsort(-lengths, kind="stable")[:_ARROWS]
    x, y = (arrows[:, longest] * np.quantile(np.hypot(*scores), 0.98) / lengths.max()).tolist()
    names = [study.model.space.names[j] for j in longest]
    yield Section(
        "Rows and columns on one map",
        f"The first two components show {view.share} of the variance. Each point is a row. Each "
        "arrow points to where a column is high, and arrows that point the same way belong to "
        "columns that go together."
        + (f" Only the {_ARROWS} longest are drawn." if len(lengths) > _ARROWS else ""),
        [view.plot([series("Rows", *scores[:2]), Series("Columns", x, y, "arrows", names)])],
        shows_rows=True,
    )


def _held_out(study: Study) -> Iterator[Section]:
    if study.held_out is not None and len(study.held_out) > 1:
        numbers = np.arange(1, len(study.held_out) + 1)
        fitted = np.cumsum(max(study.shares, study.scree, key=len))
        lines = [
            series("Rows held out", numbers, study.held_out, "line"),
            series("Rows fitted", numbers, fitted, "guide"),
            series(f"Kept: {study.count}", [study.count] * 2, [0, 1], "line"),
        ]
        yield Section(
            "How much is kept of new rows",
            "The share of the variance that the first components keep, in rows that took no part "
            "in finding them. Where it falls short of the dashed line, the components are partly "
            "fitted to chance.",
            [Plot(Axis("Components", "count"), Axis("Variance kept", "percent"), lines)],
        )


def _columns(study: Study) -> Section:
    shares, names = study.column_shares, study.model.space.names
    worst = np.argsort(shares, kind="stable")[:_TERMS]
    return Section(
        "How much is kept of each column",
        "The share of each column's variance that survives, lowest first. The rest is lost when "
        "scores are restored to the original columns.",
        [
            Bars(
                Axis("Variance kept", "percent"),
                [names[j] for j in worst],
                {"": shares[worst].tolist()},
            )
        ],
    )
