"""The evidence on the page of `recommend`."""

from collections.abc import Iterator

import numpy as np

from leastloss.jobs.exhibits import ON_CHOOSING, series
from leastloss.jobs.recommend.model import LEVEL, STDS
from leastloss.jobs.recommend.study import Study
from leastloss.jobs.recommend.summary import LIST_SCORES, list_for
from leastloss.jobs.recommend.validation import LENGTH, ListContest, RatingContest, rmse
from leastloss.views.numbers import number
from leastloss.views.summary import Axis, Bars, Cell, Grid, Heading, Plot, Section

_SUPPORT = {"0": 0, "1 to 4": 1, "5 to 19": 5, "20 to 99": 20, "100 or more": 100}
_FEWEST_IN_A_BAR = 20
_ITEMS, _NEIGHBOURS = 8, 3


def sections(study: Study, user: str | None, top: int) -> list[Section]:
    return [
        *_one_list(study, user, top),
        *(_lists(study, study.lists) if study.lists else ()),
        *(_ratings(study.ratings) if study.ratings else ()),
        *_neighbours(study),
        *_long_tail(study),
    ]


def _one_list(study: Study, user: str | None, top: int) -> Iterator[Section]:
    model, counts = study.model, study.task.seen.counts
    text = "Items that this user has not seen, the best first."
    if user is None:
        user = model.users[np.argsort(counts, kind="stable")[len(counts) // 2]]
        text += " The user is an example, with a history of middling length."
    if model.rater and model.ranker and study.lists:
        text += " The order is not that of the predicted ratings, which made worse lists."
    if (grid := list_for(model, user, top)).rows:
        yield Section(f"The list for {model.user} {user}", text, [grid], shows_rows=True)


def _lists(study: Study, contest: ListContest) -> Iterator[Section]:
    scores = [contest.scores(candidate) for candidate in range(len(contest.names))]
    headings = [Heading("Ranked by", "text"), *(Heading(*own[1:]) for own in LIST_SCORES)]
    did = "liked" if study.task.scale else "chose"
    rows: list[list[Cell]] = [
        [name, *map(float, own)] for name, own in zip(contest.names, scores, strict=True)
    ]
    by_rank = [hits.mean(axis=0) for hits in (contest.honest(contest.hits), contest.hits[0])]
    ranks = 1 + np.arange(len(by_rank[0]))
    yield Section(
        "How good are the lists?",
        f"Each of {contest.losses.shape[1]:,} users got a top {LENGTH} from models that had not "
        f"seen a fifth of their items. A hit is one of those that they {did}. Precision is the "
        "share of hits, and NDCG also rewards putting them first. Both understate, since an item "
        f"that the user never came across counts as a miss. {ON_CHOOSING}",
        [
            Grid(headings, rows, contest.chosen),
            Plot(
                Axis("Place in the list", "count"),
                Axis("Hits", "percent"),
                [
                    series("This model", ranks, by_rank[0], "line"),
                    series("Popularity", ranks, by_rank[1], "line"),
                ],
            ),
        ],
    )


def _ratings(contest: RatingContest) -> Iterator[Section]:
    errors, stds = (
        contest.honest(values, contest.users) for values in (contest.errors, contest.stds)
    )
    rows: list[list[Cell]] = [
        [name, rmse(own), float(np.abs(own).mean())]
        for name, own in zip(contest.names, contest.errors, strict=True)
    ]
    headings = [Heading("Predicted by", "text"), Heading("RMSE"), Heading("MAE")]
    bands = np.digitize(contest.support, list(_SUPPORT.values())) - 1
    shown = np.flatnonzero(np.bincount(bands) >= _FEWEST_IN_A_BAR)
    by_band = Bars(
        Axis("RMSE"),
        [f"Items with {list(_SUPPORT)[band]} ratings" for band in shown],
        {
            name: [rmse(own[bands == band]) for band in shown]
            for name, own in [("This model", errors), ("Biases alone", contest.errors[0])]
        },
    )
    inside = number(np.mean(np.abs(errors) <= STDS * stds), "percent")
    yield Section(
        "How good are the predicted ratings?",
        f"Errors on {len(errors):,} held-out ratings. Biases alone know only how generous each "
        f"user is and how well liked each item. Each prediction comes with a {LEVEL:.0%} interval, "
        f"which held the actual rating {inside} of the time. {ON_CHOOSING}",
        [Grid(headings, rows, contest.chosen), *([by_band] if len(shown) > 1 else [])],
    )


def _neighbours(study: Study) -> Iterator[Section]:
    model = study.model
    popular = np.argsort(-model.history.popularity, kind="stable")[:_ITEMS]
    best, similarities = model.orderer.similar(popular, _NEIGHBOURS)
    rows: list[list[Cell]] = [
        [name, " · ".join(model.shown(near[alike > 0]))]
        for name, near, alike in zip(model.shown(popular), best, similarities, strict=True)
        if (alike > 0).any()
    ]
    if rows:
        yield Section(
            "Which items go together?",
            "The most popular items, each beside those that the model places nearest to it.",
            [Grid([Heading("Item", "text"), Heading("Most like it", "text")], rows)],
        )


def _long_tail(study: Study) -> Iterator[Section]:
    popularity, counts = study.model.history.popularity, study.task.seen.counts
    if len(popularity) < 2 * LENGTH:
        return
    order = np.argsort(-popularity, kind="stable")
    amounts = {"In the table": popularity}
    if study.lists:
        offered = study.lists.honest(study.lists.lists)
        amounts["In the lists"] = np.bincount(offered[offered >= 0], minlength=len(order))
    steps = np.unique(np.linspace(0, len(order), 400).astype(int))
    shares = {name: np.cumsum([0, *own[order]]) / own.sum() for name, own in amounts.items()}
    tenth = [number(share[len(order) // 10], "percent") for share in shares.values()]
    yield Section(
        "How far do the lists reach?" if study.lists else "How popular are the items?",
        f"The median user has {number(np.median(counts))} of the {len(order):,} items. The most "
        f"popular tenth of the items make up {tenth[0]} of the table"
        + (f" and {tenth[1]} of the lists." if study.lists else "."),
        [
            Plot(
                Axis("Items, the most popular first", "percent"),
                Axis("Cumulative share", "percent"),
                [
                    series(name, steps / len(order), share[steps], "line")
                    for name, share in shares.items()
                ],
            )
        ],
    )
