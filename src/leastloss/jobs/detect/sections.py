"""The evidence on the page of `detect`."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from sklearn.metrics import precision_recall_curve

from leastloss import progress
from leastloss.arrays import Floats
from leastloss.jobs.detect.labels import Trial
from leastloss.jobs.detect.study import Study
from leastloss.jobs.detect.summary import blame
from leastloss.jobs.detect.wording import reason
from leastloss.jobs.exhibits import series
from leastloss.solvers.gaussian.detector import Detector
from leastloss.solvers.gaussian.warps import POWERS, Warp
from leastloss.tables.table import Table
from leastloss.views.numbers import number
from leastloss.views.summary import Axis, Bars, Grid, Heading, Histogram, Plot, Section

_FEWEST_RANKED, _MOST_RANKED = 10, 40
_LEADING = 3  # columns, among which a row's name is looked for
_BARS, _COLUMNS, _TRANSFORMS, _BINS = 10, 24, 6, 30


def sections(study: Study, table: Table) -> list[Section]:
    progress.report("Examining the fit")
    blamed = blame(study)
    return [
        _ranked(study, table),
        _scores(study),
        *_reasons(blamed),
        *(_labels(study.trial) if study.trial else ()),
        *_columns(study, blamed),
    ]


def _ranked(study: Study, table: Table) -> Section:
    count = study.n_flagged
    rows = study.ranking[: min(max(count + 3, _FEWEST_RANKED), _MOST_RANKED)]
    columns = [("Where", [table.locate(int(row)) for row in rows])]
    if name := _identifier(study):
        labels = study.columns.take(rows).labels(name)
        columns.append((name, [labels.spellings[code] or "" for code in labels.codes]))
    columns.append(("Flagged", np.where(study.flagged[rows], "yes", "no").tolist()))
    if known := study.rule.known:
        kinds = np.where(known.anomalous[rows], "anomaly", "normal")
        columns.append(("Label", np.where(known.labelled[rows], kinds, "").tolist()))
    columns.append(("Reason", list(map(reason, study.model.clues(study.columns.take(rows))))))
    titles, texts = zip(*columns, strict=True)
    headings = [Heading("Score"), *(Heading(title, "text") for title in titles)]
    cells = list(map(list, zip(study.scores[rows].tolist(), *texts, strict=True)))
    text = (
        "An expected range holds 95% of the normal rows that are like this one in their other "
        "values. A row can be unusual without being wrong."
    )
    if count > len(rows):
        text += f" These are the first {len(rows)} of {count:,} flagged rows: -o writes them all."
    return Section("The most unusual rows", text, [Grid(headings, cells)], shows_rows=True)


def _identifier(study: Study) -> str | None:
    """A leading column that was set aside and tells the rows apart: a name before a number."""
    leading = list(study.columns.kinds.items())[:_LEADING]
    for name, kind in sorted(leading, key=lambda column: column[1] != "text"):
        is_spare = name not in study.model.names and kind != "date"
        if is_spare and study.columns.labels(name).counts()[:-1].max(initial=0) == 1:
            return name
    return None


def _scores(study: Study) -> Section:
    threshold, least = study.model.threshold, study.scores.min()
    most = max(threshold, np.median(study.scores), least + 1)
    edges = np.linspace(least, most + min(study.scores.max() - most, most - least).clip(1), 51)
    counts = np.histogram(study.scores[: study.n_typical].clip(max=edges[-1]), edges)[0]
    guide = series("Threshold", [threshold] * 2, [0.5, counts.max()], "guide")
    rows = Axis("Rows", "count", log=True)
    chart = Histogram(Axis("Score"), rows, edges.tolist(), counts.tolist(), [guide])
    text = (
        "A score is minus the log density, so one point higher is 2.7 times less likely. Rows to "
        f"the right of the threshold, {number(threshold)}, are flagged."
    )
    if study.scores.max() > edges[-1]:
        text += f" The last bar also holds all higher scores, up to {number(study.scores.max())}."
    return Section("Scores and the threshold", text, [chart])


def _reasons(blamed: Counter[str]) -> Iterator[Section]:
    if len(blamed) > 1:
        names, counts = zip(*blamed.most_common(_BARS), strict=True)
        text = f"The main reason of {blamed.total():,} flagged rows, from the worst down."
        bars = Bars(Axis("Rows", "count"), list(names), {"": list(map(float, counts))})
        yield Section("Where the anomalies are", text, [bars])


def _labels(trial: Trial) -> Iterator[Section]:
    precision, recall, levels = precision_recall_curve(trial.truth, trial.scores)
    at = levels.searchsorted(trial.threshold)
    lines = [
        series("Every threshold", recall[:-1], precision[:-1], "line"),
        series("The best F1", recall[[at]], precision[[at]]),
        series("Flagging at random", [0, 1], [trial.truth.mean()] * 2, "guide"),
    ]
    text = (
        "A lower threshold catches more of the known anomalies, at the price of more false "
        "alarms. Each row is scored by a model that had not seen it."
    )
    axes = Axis("Anomalies caught", "percent"), Axis("Alerts that are right", "percent")
    yield Section("What another threshold would do", text, [Plot(*axes, lines)])


def _columns(study: Study, blamed: Counter[str]) -> Iterator[Section]:
    """Where there are too many to show, those that are blamed most often come first."""
    model = study.model
    order = sorted(range(len(model.numbers)), key=lambda j: -blamed[model.numbers[j].name])
    warps = {warp.column: warp for warp in model.warps}
    bent = [j for j in order if j in warps][:_TRANSFORMS]
    for j in bent:
        name, power = model.numbers[j].name, POWERS[warps[j].power]
        text = (
            f"{name} is skewed, so a plain Gaussian would flag its long tail. The curve is what "
            "the model expects: in the original units, and then on the scale that it works on."
        )
        charts = _as_given(study, j, warps[j]), _transformed(study, warps[j])
        yield Section(f"{name}, before and after a {power}", text, [*charts])
    if rest := [j for j in order if j not in bent]:
        text = "Each column's rows, without the farthest, under the curve that the model expects."
        text += f" These are {_COLUMNS} of {len(rest):,}." if len(rest) > _COLUMNS else ""
        title = "The other columns" if bent else "What normal looks like"
        yield Section(title, text, [_as_given(study, j, warps.get(j)) for j in rest[:_COLUMNS]])


def _as_given(study: Study, j: int, warp: Warp | None) -> Histogram:
    model, column = study.model, study.model.numbers[j]

    def density(x: Floats) -> Floats:
        if warp:
            return _marginal(model.detector, j, warp(x)) * warp.slope(x)
        return _marginal(model.detector, j, x)

    axis = Axis(column.name, dates=column.kind == "date")
    return _histogram(axis, study.sample.numbers(column.name), density, model.whole[j])


def _transformed(study: Study, warp: Warp) -> Histogram:
    detector, j = study.model.detector, warp.column
    name, gaussian = study.model.numbers[j].name, detector.gaussians[0]
    centre, unit = gaussian.mean[j], gaussian.deviations[j]
    axis = Axis(f"{POWERS[warp.power]} of {name}, standardised")
    z = (warp(study.sample.numbers(name)) - centre) / unit
    return _histogram(axis, z, lambda z: unit * _marginal(detector, j, centre + unit * z))


def _histogram(
    axis: Axis, values: Floats, density: Callable[[Floats], Floats], whole: bool = False
) -> Histogram:
    values = values[np.isfinite(values)]
    edges = _edges(values, whole)
    counts, x = np.histogram(values, edges)[0], np.linspace(edges[0], edges[-1], 120)
    heights = density(x) * len(values) * (edges[1] - edges[0])
    # A peak much narrower than a bin would flatten the bars.
    curve = series("", x, heights.clip(max=2 * counts.max()), "line")
    return Histogram(axis, Axis("Rows", "count"), edges.tolist(), counts.tolist(), [curve])


def _edges(values: Floats, whole: bool) -> Floats:
    """Bins over the bulk. Whole numbers get bins that hold equally many of them."""
    low, high = np.quantile(values, [0.025, 0.975])
    reach = (high - low) / 2 or np.inf
    low, high = max(low - reach, values.min()), min(high + reach, values.max())
    if whole and high < 1e15:
        width = np.ceil((high - low + 1) / _BINS)
        return np.floor(low) - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    return np.linspace(low, max(high, low + 1e-9 * (abs(low) or 1)), _BINS + 1)


def _marginal(detector: Detector, j: int, x: Floats) -> Floats:
    """The fitted density of one column."""
    means, deviations = np.array([(g.mean[j], g.deviations[j]) for g in detector.gaussians]).T
    z = ((x[:, None] - means) / deviations).clip(-40, 40)
    return np.exp(-(z**2) / 2) / deviations @ detector.shares / np.sqrt(2 * np.pi)
