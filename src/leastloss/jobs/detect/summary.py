"""What `detect` says on one screen."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score

from leastloss.jobs.detect.labels import Known, Trial
from leastloss.jobs.detect.model import Fitted
from leastloss.jobs.detect.study import WORST, Study
from leastloss.jobs.detect.wording import reason
from leastloss.jobs.exhibits import finite, metric
from leastloss.solvers.gaussian.warps import POWERS
from leastloss.tables.features.wording import listing
from leastloss.tables.table import Table
from leastloss.views.numbers import number
from leastloss.views.summary import Cell, Grid, Heading, Metric, Summary

_HIGHLIGHTS = 6
_FEW_LABELS, _MANY_LABELS = 20, 100
_MANY_FLAGGED = 0.05


def summarise(study: Study, table: Table) -> Summary:
    metrics = list(_metrics(study))
    flagged = study.ranking[: min(study.n_flagged, _HIGHLIGHTS)]
    clues = study.model.clues(study.columns.take(flagged))
    worst: list[list[Cell]] = [
        [table.locate(int(row)), finite(study.scores[row]), reason(found[:1])]
        for row, found in zip(flagged, clues, strict=True)
    ]
    headings = [Heading("Where", "text"), Heading("Score"), Heading("Main reason", "text")]
    return Summary(
        title="Unusual rows",
        source=table.name,
        answer=" ".join(_answer(study, {m.key: m.value for m in metrics})),
        rows_read=table.n_read,
        rows_used=study.n_rows,
        metrics=metrics,
        baseline_label="flagging at random" if study.trial else "if all were normal",
        highlights=Grid(headings, worst) if worst else None,
        notes=[*table.notes, *study.notes, *_on_the_fit(study), *_on_the_threshold(study)],
        terms=_terms(study.model),
        highlights_show_rows=True,
    )


def blame(study: Study) -> Counter[str]:
    """How often each column is the main reason, among the flagged rows or the worst of them."""
    rows = study.ranking[: min(study.n_flagged, WORST)]
    return Counter(c[0].column for c in study.model.clues(study.columns.take(rows)) if c)


def _metrics(study: Study) -> Iterator[Metric]:
    n, count = study.n_rows, study.n_flagged
    rate = study.rule.alarm_rate if study.is_gaussian else None  # which long tails would exceed
    if study.trial:
        yield from _held_out(study.trial)
    yield metric("flagged", "Rows flagged", count, style="count")
    yield metric("flagged_share", "Share flagged", count / n, rate, "percent")
    yield metric("threshold", "Threshold on the score", study.model.threshold)


def _held_out(trial: Trial) -> Iterator[Metric]:
    truth, flags = trial.truth, trial.flags()
    ours = chance = [None] * 3
    if flags is not None:
        hits = np.array([(truth & flags).sum(), truth.mean() * flags.sum()])
        counts = np.array([max(flags.sum(), 1), truth.sum(), (flags.sum() + truth.sum()) / 2])
        ours, chance = (hits[:, None] / counts).tolist()
    yield metric("precision", "Precision, held out", ours[0], chance[0], "percent")
    yield metric("recall", "Recall, held out", ours[1], chance[1], "percent")
    yield metric("f1", "F1, held out", ours[2], chance[2])
    yield metric("auc", "AUC, held out", roc_auc_score(truth, trial.scores), 0.5)


def _answer(study: Study, metrics: dict[str, float | None]) -> Iterator[str]:
    n, count, rate = study.n_rows, study.n_flagged, study.rule.alarm_rate
    if count:
        share = number(count / n, "percent")
        yield f"{count:,} of the {n:,} rows ({share}) {'is' if count == 1 else 'are'} flagged."
    else:
        yield f"None of the {n:,} rows is unusual enough to be flagged."
    if count and rate and study.is_gaussian and count <= rate * n + 2 * np.sqrt(rate * n):
        yield "That is about as many as chance alone would flag."
    elif count > 1 and (blamed := blame(study)):
        yield f"The reason is most often {blamed.most_common(1)[0][0]}."
    if count and rate and not study.is_gaussian:
        yield (
            "These rows have long tails, so a flag means far from the typical row, and many "
            "flagged rows may be sound. Start from the highest scores."
        )
    if metrics.get("recall") is not None:
        recall, precision = (number(metrics[key], "percent") for key in ("recall", "precision"))
        yield (
            f"On rows that it had not seen, the model catches {recall} of the known anomalies, "
            f"and {precision} of its alerts are right."
        )
    if (known := study.rule.known) and known.anomalous.mean() > 0.5:
        yield f"Warning: {known.name} marks most rows as anomalies. Is it the wrong way round?"


def _on_the_fit(study: Study) -> Iterator[str]:
    model = study.model
    if model.numbers:
        k, full = len(model.shares), model.covariances.ndim == 3
        yield (
            f"Fitted {f'a mixture of {k} Gaussians' if k > 1 else 'a Gaussian'} to the typical "
            f"rows of {listing([column.name for column in model.numbers])}"
            + ("." if full else ", taking each column alone.")
        )
    for power, words in POWERS.items():
        if names := [model.numbers[w.column].name for w in model.warps if w.power == power]:
            yield f"Took a shifted {words} of {listing(names)}, which makes the bulk Gaussian."
    if model.categories:
        names = [category.column for category in model.categories]
        yield f"A rare label counts as evidence in {listing(names)}."
    if names := [name for name in model.names if study.columns.missing(name).any()]:
        yield f"Rows with gaps in {listing(names)} are judged by their other values."


def _on_the_threshold(study: Study) -> Iterator[str]:
    rule = study.rule
    if rule.known:
        yield from _on_the_labels(rule.known)
    elif rule.rate is not None:
        yield f"The threshold keeps alerts within {number(rule.rate, 'percent')} of these rows."
    elif rule.threshold is not None:
        yield f"Flagged rows whose log density is below {number(rule.threshold)}, as asked."
    else:
        rate = number(rule.alarm_rate, "percent")
        yield (
            f"The threshold is set to flag {rate} of normal rows."
            if study.is_gaussian
            else "The rows are not Gaussian, so the threshold comes from the scores' own tail, "
            f"and may flag more than {rate} of normal rows. --rate sets a budget instead."
        )
        if study.n_flagged / study.n_rows > _MANY_FLAGGED + 2 * (rule.alarm_rate or 0):
            yield (
                "So many flagged rows may be a normal group of their own, or a long tail: "
                "try --components, or set a budget with --rate."
            )


def _on_the_labels(known: Known) -> Iterator[str]:
    count = known.anomalous.sum()
    yield known.note
    yield "Fitted without the known anomalies, and chose the threshold with the best F1."
    if count < 2:
        yield "One known anomaly can set the threshold, but cannot also test it."
        return
    yield (
        "Precision and recall are from cross-validation: each fold meets a model and a threshold "
        "from the others."
        + (" With so few anomalies they are rough." if count < _FEW_LABELS else "")
    )
    if count >= _MANY_LABELS:
        yield (
            f"With {count:,} known anomalies, classify with {known.name} as its target can learn "
            "what they look like, and may catch more of that kind."
        )


def _terms(model: Fitted) -> Grid:
    """The median and the 95% range of each number, in each component."""
    headings = [Heading("term", "text"), Heading("transform", "text")]
    headings += [Heading("median"), Heading("usual_low"), Heading("usual_high")]
    warps, rows = {warp.column: warp for warp in model.warps}, []
    for k, gaussian in enumerate(model.detector.gaussians):
        for j, column in enumerate(model.numbers):
            usual = gaussian.mean[j] + gaussian.deviations[j] * np.array([0, -1.96, 1.96])
            usual = (warps[j].inverse(usual) if j in warps else usual).clip(*column.span or ())
            name = column.name + (" (days since 1970)" if column.kind == "date" else "")
            name += f", group {k + 1}" if len(model.shares) > 1 else ""
            rows.append([name, POWERS[warps[j].power] if j in warps else "none", *usual.tolist()])
    return Grid(headings, rows)
