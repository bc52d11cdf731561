"""What `recommend` says on one screen."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from leastloss.jobs.exhibits import metric
from leastloss.jobs.recommend.candidates import CONTENT, POPULARITY
from leastloss.jobs.recommend.model import Fitted
from leastloss.jobs.recommend.study import Study
from leastloss.jobs.recommend.validation import LENGTH, Contest
from leastloss.jobs.validation import within_noise
from leastloss.tables.table import Table
from leastloss.views.numbers import number
from leastloss.views.summary import Grid, Heading, Metric, Style, Summary

LIST_SCORES: list[tuple[str, str, Style]] = [
    (f"precision_at_{LENGTH}", f"Precision at {LENGTH}", "percent"),
    (f"ndcg_at_{LENGTH}", f"NDCG at {LENGTH}", "number"),
    ("coverage", "Items in some list", "percent"),
]


def summarise(study: Study, table: Table, notes: list[str], user: str | None, top: int) -> Summary:
    shown = None if user is None else list_for(study.model, user, top)
    whom = f"every {study.model.user}" if user is None else f"{study.model.user} {user}"
    opening = " ".join(_opening(study.model, user, shown, top))
    return Summary(
        title=f"Recommendations for {whom}",
        source=table.name,
        answer=" ".join([opening, *_answer(study)]).strip(),
        rows_read=table.n_rows,
        rows_used=study.task.n_rows,
        metrics=list(_metrics(study)),
        baseline_label="biases or popularity" if study.task.scale else "popularity",
        highlights=shown,
        notes=[*table.notes, *notes, *_notes(study)],
        highlights_show_rows=True,
        quotes=[opening],
    )


def list_for(model: Fitted, user: str, top: int) -> Grid:
    """One user's list, with the reason for each item."""
    found = model.lists(pl.Series([user]), top)
    rows = zip(
        found["rank"],
        found[:, 3 if model.titles else 2],
        found["prediction"],
        found["because"],
        strict=True,
    )
    headings = [
        Heading("Rank", "count"),
        Heading("Title" if model.titles else model.item, "text"),
        Heading("Predicted" if model.rater else "Score"),
        Heading("Because you liked" if model.rater else "Because you chose", "text"),
    ]
    return Grid(headings, [list(row) for row in rows])


def _opening(model: Fitted, user: str | None, shown: Grid | None, top: int) -> Iterator[str]:
    if shown is None:
        return
    if model.history.users.find(pl.Series([user]))[0] < 0:
        yield f"There is no {model.user} {user!r}, so this list is a fallback: the average user's."
    elif not shown.rows:
        yield f"There is nothing to recommend: {model.user} {user} has seen every item."
    else:
        yield f"The first choice for {model.user} {user} is {shown.rows[0][1]}."
        if len(shown.rows) < top:
            yield "The list is short, since that user has seen every other item."


def _answer(study: Study) -> Iterator[str]:
    ratings, lists = study.ratings, study.lists
    if lists:
        ours, naive = (f"{LENGTH * lists.scores(which)[0]:.2f}" for which in (None, 0))
        did = "liked" if study.task.scale else "chose"
        yield (
            f"On average, a top {LENGTH} holds {ours} items that the user {did} among those held "
            f"out, against {naive} for the most popular items."
        )
        if _is_no_better(lists):
            yield "That is not clearly better: these users' tastes are hard to tell apart."
    if ratings:
        ours, naive = map(number, ratings.scores())
        yield (
            f"Predicted ratings have an error of {ours}, against {naive} for "
            "user and item biases alone."
        )
        if _is_no_better(ratings):
            yield "That error is not clearly lower."
    if not (lists or ratings):
        yield "The model was fitted, but too few users have several items to validate it."


def _is_no_better(contest: Contest) -> bool:
    """Whether the baseline is within noise of the whole procedure."""
    both = np.array([contest.honest(contest.losses), contest.losses[0]])
    return bool(within_noise(both, margin=0)[1])


def _metrics(study: Study) -> Iterator[Metric]:
    ratings, lists = study.ratings, study.lists
    if study.task.scale:
        yield metric("rmse", "RMSE, held out", *(ratings.scores() if ratings else (None, None)))
    ours, naive = (lists.scores(which) if lists else [None] * 3 for which in (None, 0))
    for (key, label, style), value, baseline in zip(LIST_SCORES, ours, naive, strict=True):
        yield metric(key, label, value, baseline, style)


def _notes(study: Study) -> Iterator[str]:
    task, roles, n_items = study.task, study.task.roles, len(study.catalogue.items)
    size = f"{n_items:,} items for {len(task.users):,} users"
    yield f"Ranked {size} by {study.ranker}{_why(study.lists, 'NDCG')}."
    if study.ranker == POPULARITY:
        yield "Lists therefore differ only in leaving out what each user has seen."
    if study.model.rater and study.model.ranker and study.lists:
        yield "Lists are not in the order of the predicted ratings, which made worse ones."
    if task.scale:
        yield f"Predicted ratings by {study.rater}{_why(study.ratings, 'RMSE')}."
        yield f"A rating counts as liked from the mean up, which is {number(task.scale.mean)}."
    elif not roles.weights:
        yield "Each row is an event. If a column holds ratings, name it with --rating."
    if unrated := n_items - len(task.items):
        by_features = study.model.content or study.rater == CONTENT
        yield f"Nobody has chosen {unrated:,} of the items" + (
            ", so their features predict their ratings." if by_features else "."
        )
    if study.catalogue.features is not None and not task.scale:
        yield "The items' features are not used, since they need ratings."
    if study.lists or study.ratings:
        which = "the latest fifth" if roles.time else "a random fifth"
        order = f", by {roles.time}" if roles.time else ""
        sampled = study.n_validated < len(task.users)
        whose = f"each of {study.n_validated:,} random users" if sampled else "each user"
        yield (
            f"Held out {which} of the items of {whose}{order}. Each half of the users judged "
            "the model that the other half chose."
        )


def _why(contest: Contest | None, score: str) -> str:
    return f": the best of {len(contest.names)} by {score}" if contest else ", unvalidated"
