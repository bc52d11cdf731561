"""Training against validation error over the settings that were searched."""

from collections.abc import Iterator

import numpy as np

from leastloss.arrays import Floats
from leastloss.jobs.classify.calibration import calibrate
from leastloss.jobs.classify.candidates import METHODS, Candidate, scores_of_each
from leastloss.jobs.classify.task import Task
from leastloss.jobs.classify.trial import ALL, Trial
from leastloss.jobs.exhibits import series
from leastloss.views.numbers import number
from leastloss.views.summary import Axis, Heatmap, Plot, Section


def bias_and_variance(search: Trial) -> Iterator[Section]:
    """For the most flexible method that was tried."""
    task, verdict = search.task, search.verdicts[ALL]
    best = verdict.finalists[-1]
    tried = [c for c in search.scores if c.method == best.method and np.inf > c.C]
    if len(tried) < 2:
        return
    train = task.take(search.folds != 0)

    def error(candidate: Candidate, rows: Task, scores: Floats) -> float:
        calibration = verdict.calibrations[candidate]
        if rows is train and candidate.method != "logistic":
            # The held-out one mutes a model that has learnt noise, which is what this should show.
            calibration = calibrate(train, scores.astype(np.float64))
        odds = calibration.log_probabilities(scores)
        return float(rows.mean(odds.argmax(axis=1) != rows.y))

    own_scores = zip(tried, scores_of_each(tried, train, train, len(task)), strict=True)
    seen = {c: error(c, train, scores) for c, scores in own_scores}
    unseen = {c: error(c, task, search.scores[c]) for c in tried}

    def chart(label: str, setting: str, along: list[Candidate]) -> Plot:
        x = [getattr(candidate, setting) for candidate in along]
        curves = [
            series(name, x, [errors[candidate] for candidate in along], "line")
            for name, errors in (("Held out", unseen), ("Trained on", seen))
        ]
        return Plot(Axis(label, log=True), Axis("Rows wrong", "percent"), curves)

    over_C = chart(
        f"C, at width {number(best.width)}" if best.width else "C",
        "C",
        [c for c in tried if c.width == best.width],
    )
    exhibits: list[Plot | Heatmap] = [over_C]
    if best.width:
        widths, Cs = sorted({c.width for c in tried}), sorted({c.C for c in tried})
        errors = np.reshape([unseen[c] for c in tried], (len(widths), len(Cs))).tolist()
        labels = [[number(value) for value in values] for values in (widths, Cs)]
        marked = widths.index(best.width), Cs.index(best.C)
        exhibits += [
            chart(f"Width, at C = {number(best.C)}", "width", [c for c in tried if c.C == best.C]),
            Heatmap(
                "Width", "C (held-out rows wrong)", labels[0], labels[1], errors, "percent", marked
            ),
        ]
    knob = "A larger C or a narrower kernel" if best.width else "A larger C"
    yield Section(
        "Bias against variance",
        f"{knob} lets {METHODS[best.method]} follow its training rows more closely. Where both "
        "errors are high it is too stiff (bias), and where they are far apart it has learnt noise "
        f"(variance). These are the {len(task):,} rows of the search, which chose by log loss.",
        [*exhibits],
    )
