"""How much to search and validate. Work is counted, not timed, so that the answer never varies."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from leastloss.jobs.classify.candidates import METHODS, Candidate
from leastloss.jobs.classify.task import Task
from leastloss.tables.features import Design

FEWEST_TO_CHOOSE = 20
"""With fewer rows, validation cannot tell candidates apart."""

_MOST_TO_SEARCH, _MOST_TO_VALIDATE = 3_000, 20_000  # rows
_SEARCH_NUMBERS, _VALIDATION_NUMBERS = 1.5e6, 4e7  # rows × terms × classes
_MANY_PAIRS, _MANY_COEFFICIENTS = 500, 1_000

_LOGISTIC_CS, _FEW_LOGISTIC_CS = (0.001, 0.01, 0.1, 1.0, 10.0), (0.03, 1.0)
_LINEAR_CS, _FEW_LINEAR_CS = (0.001, 0.03, 1.0), (0.003,)
_KERNEL_CS, _FEW_KERNEL_CS = (0.1, 1.0, 10.0, 100.0), (1.0, 10.0)
_WIDTHS, _FEW_WIDTHS = (0.2, 0.4, 0.8, 1.6, 3.2), (0.4, 0.8)


@dataclass(frozen=True)
class Plan:
    candidates: list[Candidate]
    search_rows: int
    validation_rows: int


def plan_for(task: Task, method: str, rng: np.random.Generator) -> Plan:
    glimpse, _ = task.sample(_MOST_TO_VALIDATE, rng)
    plain = glimpse.design(tame=False)
    d, k = len(plain.terms), task.n_classes
    row_cost = max(d, 1) * (k - 1)
    return Plan(
        _candidates(glimpse, method, plain),
        int(np.clip(_SEARCH_NUMBERS / row_cost, max(500, 20 * k), _MOST_TO_SEARCH)),
        int(np.clip(_VALIDATION_NUMBERS / row_cost, _MOST_TO_SEARCH, _MOST_TO_VALIDATE)),
    )


def _candidates(task: Task, method: str, plain: Design) -> list[Candidate]:
    d, k = len(plain.terms), task.n_classes
    is_tiny = len(task) < FEWEST_TO_CHOOSE
    if not d or (method in ("auto", "logistic") and (task.formula or is_tiny)):
        return [Candidate(False, "logistic")]
    if is_tiny:
        return [Candidate(False, method, _WIDTHS[2] * (method == "rbf-svm"), C=1.0)]

    tame = not task.formula and task.design(tame=True).notes != plain.notes
    is_large = d * (k - 1) > _MANY_COEFFICIENTS
    logistic_Cs = _FEW_LOGISTIC_CS if is_large else _LOGISTIC_CS
    linear_Cs = _FEW_LINEAR_CS if is_large else _LINEAR_CS
    few = k * (k - 1) // 2 > _MANY_PAIRS
    kernels = product(*((_FEW_WIDTHS, _FEW_KERNEL_CS) if few else (_WIDTHS, _KERNEL_CS)))
    unpenalised = [] if is_large or d >= len(task) / 2 else sorted({False, tame})
    every = [
        *(Candidate(tamed, "logistic") for tamed in unpenalised),
        *(Candidate(tame, "logistic", C=C) for C in logistic_Cs),
        *(Candidate(tame, "linear-svm", C=C) for C in linear_Cs),
        *(Candidate(tame, "rbf-svm", width, C=C) for width, C in kernels),
    ]
    return [c for c in every if c.method in (METHODS if method == "auto" else [method])]
