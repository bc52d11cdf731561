"""The evidence on the page of `cluster`."""

from collections.abc import Iterator

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.jobs.cluster.profiles import Profiles
from leastloss.jobs.cluster.stability import STABLE
from leastloss.jobs.cluster.study import Study
from leastloss.jobs.cluster.summary import clusters
from leastloss.jobs.exhibits import MOST_POINTS, finite, series
from leastloss.jobs.maps import Map
from leastloss.views.summary import (
    Axis,
    Cell,
    Grid,
    Heading,
    Heatmap,
    Histogram,
    Plot,
    Section,
    Series,
)

_LISTED, _COMPARED, _TERMS = 50, 12, 15
_ABREAST = 7  # clusters that a table has room for


def sections(study: Study) -> list[Section]:
    if study.k == 1:
        return [_map(study), *_elbow(study)]
    return [_sizes(study), _map(study), _profiles(study), *_elbow(study)]


def _sizes(study: Study) -> Section:
    text = (
        "Clusters are numbered by size, and the figures in brackets are their means, or the share "
        "of their rows with a label. Stability is how much of a cluster comes back when everything "
        f"is done again on resampled rows: below {STABLE:.0%}, do not rely on its borders."
    )
    if study.k > _LISTED:
        text += f" These are the {_LISTED} largest."
    return Section("The clusters", text, [clusters(study, _LISTED, n_traits=3)])


def _profiles(study: Study) -> Section:
    profiles, k = study.profiles, min(study.k, _COMPARED)
    between = np.nan_to_num(profiles.contrasts) ** 2 @ study.sizes
    shown = np.argsort(-between, kind="stable")[:_TERMS].tolist()
    names, numbers = [profiles.name(j) for j in shown], [str(c + 1) for c in range(k)]
    contrasts = [[finite(value) for value in profiles.contrasts[j, :k]] for j in shown]
    tables = [_means(profiles, shown, some) for some in np.array_split(range(k), -(-k // _ABREAST))]
    text = (
        "The colours show how far each cluster lies above or below the average, in standard "
        "deviations. The table gives the same means in the original units. The columns that differ "
        "most come first."
    )
    if k < study.k or len(shown) < len(between):
        text += f" Shown are {len(shown)} terms for the {k} largest clusters."
    colours = Heatmap("", "Cluster", names, numbers, contrasts)
    return Section("What sets them apart", text, [colours, *tables])


def _means(profiles: Profiles, terms: list[int], which: Ints) -> Grid:
    headings = [Heading("", "text"), Heading("All rows")]
    headings += [Heading(f"Cluster {c + 1}") for c in which]
    means = np.column_stack([profiles.overall, profiles.means[:, which]])
    rows: list[list[Cell]] = [
        [profiles.name(j), *(profiles.written(j, mean) for mean in means[j])] for j in terms
    ]
    return Grid(headings, rows)


def _map(study: Study) -> Section:
    view = Map.of(study.points)
    rows, centres = view.place(study.points), view.place(study.model.centres)
    if view.is_flat:
        return _line(rows[0], centres[0])
    text = f"Each point is a row, on the two directions that show {view.share} of the variance."
    if study.k > 1 and view.pca.explained_variance_ratio_.sum() < 0.99:
        text += " Clusters that overlap here may lie apart in the other directions."
    drawn = np.random.default_rng(0).permutation(len(study.labels))[:MOST_POINTS]
    if len(drawn) < len(study.cloud):
        text += f" A random {len(drawn):,} rows are drawn."
    (x, y), labels = rows[:, drawn], study.labels[drawn]
    if study.k > _COMPARED:  # too many to tell apart by colour
        groups = [series("Rows", x, y), series("Centres", centres[0], centres[1])]
    else:
        groups = [
            series(f"Cluster {c + 1}", x[labels == c], y[labels == c]) for c in range(study.k)
        ]
    return Section("A map of the rows", text, [view.plot(groups)], shows_rows=True)


def _line(rows: Floats, centres: Floats) -> Section:
    counts, edges = np.histogram(rows, 40)
    marks = Series("Centres", centres.tolist(), [0.0] * len(centres))
    chart = Histogram(Axis("pc1"), Axis("Rows", "count"), edges.tolist(), counts.tolist(), [marks])
    text = "The rows vary in one direction only. This is how they lie along it."
    return Section("A map of the rows", text, [chart], shows_rows=True)


def _elbow(study: Study) -> Iterator[Section]:
    choice, elbow = study.choice, study.choice.elbow
    if len(elbow.k) == 1:
        return
    shown = slice(max(3 * study.k, 3 * choice.k, 2 * (elbow.elbow or 0), 12))
    k, left = elbow.k[shown], np.exp(-elbow.fall[shown])
    lines = [
        series("This table", k, left, "line"),
        series("No clusters", k, np.exp(-elbow.reference[shown]), "guide"),
    ]
    marks = {"Elbow": elbow.elbow, "Asked for" if study.asked else "Chosen": study.k}
    if study.k == elbow.elbow:
        marks = {"Elbow" if study.asked else "Elbow, chosen": study.k}
    for name, at in marks.items():
        if at and 1 < at <= len(k):
            lines.append(series(f"{name}: {at}", [at, at], [left.min(), 1], "line"))
    text = (
        "More clusters always leave less variance unexplained, even in data that has none: that is "
        "the dashed line. The best number is the one that beats it by the largest factor, provided "
        "that the rows thin out between the clusters."
    )
    if choice.basis == "numbers":
        text += " Labels always split rows, so this curve is of the numbers alone."
    elif choice.basis == "shuffled labels":
        text += f" Beyond {choice.k}, shuffled labels would gain about as much."
    if choice.k == 1:
        text += " No number of clusters passes here."
    axes = (
        Axis("Clusters", "count"),
        Axis("Variance unexplained", "percent", log=bool(1e-6 < left.min() < 0.03)),
    )
    yield Section("How many clusters", text, [Plot(*axes, lines)])
