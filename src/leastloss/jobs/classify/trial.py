"""Candidates on trial, and the choice among them.

A choice is made once from all folds, for the final model, and once without each fold. Only the
latter ever meets that fold's rows, so neither the search nor the calibration flatters a figure.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.special import entr

from leastloss.arrays import Floats, Ints, Mask
from leastloss.jobs.classify.calibration import as_they_are, calibrate
from leastloss.jobs.classify.candidates import Candidate, scores_of_each
from leastloss.jobs.classify.model import Calibration
from leastloss.jobs.classify.task import Task
from leastloss.jobs.validation import cross_validate, within_noise
from leastloss.rows.abandon import abandoning, in_parallel

ALL = -1
"""In place of a fold that is left out: none."""

WORST_LOSS = 35.0
"""A row's log loss is cut off here, at a probability of about 1e-15."""

_NEGLIGIBLE = 0.02  # a difference in log loss, as a share of that of knowing nothing
_OVERCONFIDENT = 0.05  # a penalty that gains this much is needed, however noisy the evidence


@dataclass(frozen=True)
class Verdict:
    """On the rows of some folds, each scored by models that had not seen it."""

    finalists: list[Candidate]  # one for each method
    contenders: list[Candidate]  # those of them that more rows might favour
    chosen: Candidate
    calibrations: dict[Candidate, Calibration]


@dataclass(frozen=True)
class Trial:
    task: Task
    folds: Ints
    scores: dict[Candidate, Floats]  # (rows, classes), held out; 0 in folds that did not ask
    verdicts: dict[int, Verdict]  # by the fold that was left out

    @classmethod
    def run(cls, task: Task, folds: Ints, entrants: Mapping[int, list[Candidate]]) -> "Trial":
        """`entrants` are the candidates for each verdict, the simplest first."""
        every = sorted({candidate for some in entrants.values() for candidate in some})
        verdicts: dict[int, Verdict] = {}

        def fit_and_score(train: Mask, test: Mask) -> Floats:
            held = np.unique(folds[test]).tolist()
            askers = held if len(held) > 1 else [*held, ALL]
            asked = [c for c in every if any(c in entrants[fold] for fold in askers)]
            scores = np.zeros((len(every), test.sum(), task.n_classes), np.float32)
            found = scores_of_each(asked, task.take(train), task.take(test), len(task))
            scores[list(map(every.index, asked))] = found
            return scores

        def choose(scores: Floats, rows: Mask) -> int:
            fold = ALL if rows.all() else int(folds[~rows][0])
            entered = {c: scores[every.index(c)] for c in entrants[fold]}
            verdicts[fold] = _judge(task.take(rows), entered)
            return every.index(verdicts[fold].chosen)

        if len(every) == 1 and every[0].method == "logistic":  # nothing to choose or calibrate
            verdict = Verdict(every, every, every[0], {every[0]: as_they_are(task.n_classes)})
            verdicts |= dict.fromkeys(entrants, verdict)
        with abandoning(fit_and_score) as watched:
            validation = cross_validate(folds, watched, None if verdicts else choose)
        return cls(task, folds, dict(zip(every, validation.predictions, strict=True)), verdicts)

    def probabilities(self, method: str | None = None) -> Floats:
        """Each row's, by the whole procedure run without its fold, or by one method's part."""
        found = np.empty((len(self.task), self.task.n_classes))
        for fold in range(self.folds.max() + 1):
            verdict, own = self.verdicts[fold], self.folds == fold
            used = next((c for c in verdict.finalists if c.method == method), verdict.chosen)
            scores = self.scores[used][own].astype(np.float64)
            found[own] = np.exp(verdict.calibrations[used].log_probabilities(scores))
        return found


def _judge(task: Task, scores: dict[Candidate, Floats]) -> Verdict:
    """By log loss after calibration: the best of each method, then the simplest within noise."""
    candidates = list(scores)

    def assess(index: int) -> tuple[Calibration, Floats]:
        own = scores[candidates[index]].astype(np.float64)
        is_logistic = candidates[index].method == "logistic"
        calibration = as_they_are(task.n_classes) if is_logistic else calibrate(task, own)
        logs = calibration.log_probabilities(own)[np.arange(len(task)), task.y]
        # Akaike's allowance for the numbers that these same rows chose: calibration, C and width
        optimism = 0 if is_logistic else (task.n_classes + 2) / len(task)
        return calibration, np.minimum(-logs, WORST_LOSS) + optimism

    calibrations, found = zip(*in_parallel(assess, len(candidates)), strict=True)
    losses = dict(zip(candidates, found, strict=True))

    def simplest(rivals: Sequence[Candidate], most: float = np.inf) -> Candidate:
        table = np.array([losses[rival] for rival in rivals])
        means, ignorance = task.mean(table), entr(task.totals / task.totals.sum()).sum()
        behind = (means - means.min()) / ignorance
        tied = (behind <= _NEGLIGIBLE) | (within_noise(table, task.weights) & (behind <= most))
        return rivals[int(tied.argmax())]

    finalists = []
    for _, group in groupby(candidates, lambda candidate: candidate.method):
        alike = list(group)
        plain = [c for c in alike if np.inf == c.C]  # which alone have standard errors
        penalised = sorted(alike[len(plain) :], key=lambda c: float(task.mean(losses[c])))
        finalists.append(simplest(plain + penalised[:1], _OVERCONFIDENT))
    # More rows only bring two linear methods closer, so the second must be ahead already.
    first, chosen = finalists[0], simplest(finalists)
    contenders = [
        c
        for c in finalists
        if c in (first, chosen) or c.method != "linear-svm" or simplest([first, c]) == c
    ]
    return Verdict(finalists, contenders, chosen, dict(zip(candidates, calibrations, strict=True)))
