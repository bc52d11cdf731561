"""Compare the candidates on held-out ratings, and fit the winners to all of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from leastloss.estimators.history import is_liked
from leastloss.jobs.recommend.candidates import CONTENT, FACTORISATION, Candidates
from leastloss.jobs.recommend.catalogue import Catalogue
from leastloss.jobs.recommend.model import Fitted
from leastloss.jobs.recommend.task import Task
from leastloss.jobs.recommend.validation import ListContest, RatingContest, rmse, split
from leastloss.rows.threads import serial_blas
from leastloss.solvers.factors import Doubt, Factors


@dataclass(frozen=True)
class Study:
    task: Task
    catalogue: Catalogue
    n_validated: int  # users
    ratings: RatingContest | None
    lists: ListContest | None
    rater: str | None
    ranker: str
    model: Fitted

    @classmethod
    def run(cls, task: Task, catalogue: Catalogue, rng: np.random.Generator) -> Self:
        setting = len(catalogue.items), task.scale, catalogue.features, int(rng.integers(2**63))
        train, test = split(task.seen, task.times, rng)
        with serial_blas():
            models = Candidates(train, *setting)
            ratings, lists = RatingContest.run(models, test), ListContest.run(models, test)

            models = Candidates(task.seen, *setting)
            ranker = lists.winner if lists else list(models.rankers)[1]
            rater = ratings.winner if ratings else FACTORISATION if task.scale else None
            predictor = models[rater] if rater else None
            if ratings and predictor and not predictor.doubt:
                predictor = _with_error(predictor, rmse(ratings.errors[ratings.chosen]))
            has_unrated = len(catalogue.items) > len(task.items) and CONTENT in models.raters
            model = Fitted(
                task.roles.user,
                task.roles.item,
                task.users.labels.to_list(),
                catalogue.items.labels.to_list(),
                None if catalogue.titles is None else catalogue.titles.to_list(),
                task.seen.pointers,
                task.seen.columns,
                is_liked(task.seen.values),
                ranker=None if ranker == rater else models[ranker],
                rater=predictor,
                content=models[CONTENT] if has_unrated and rater != CONTENT else None,
            )
        return cls(task, catalogue, len(train), ratings, lists, rater, ranker, model)


def _with_error(factors: Factors, error: float) -> Factors:
    """The same uncertainty for every pair."""
    users, items = np.zeros(len(factors.users)), np.zeros(len(factors.items))
    return replace(factors, doubt=Doubt(users + (error / factors.scale.spread) ** 2, users, items))
