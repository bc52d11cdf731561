"""Matrix factorisation of ratings and of events, and top-N lists.

Peers are handed a ready sparse matrix, while ours starts from the two columns of ids.
"""

import copy
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.case import Case, Contest, Peer
from benchmarks.data import public
from leastloss import ImplicitFactorization, MatrixFactorization
from leastloss.rows.threads import thread_count


def rated(name):
    table = public(f"ratings/{name}.parquet")
    ids = [np.unique(table[:, j].to_numpy(), return_inverse=True)[1] for j in (0, 1)]
    return np.column_stack(ids), table["rating"].to_numpy().astype(float)


def movielens():
    return rated("movielens_small_ratings")


def jester():
    return rated("jester1")


def simulated_events(n, n_users, n_items, n_tastes=40):
    """Distinct pairs with a long tail on both sides. Each user has two tastes among the items."""
    random = np.random.default_rng(0)
    activity = random.lognormal(0, 1, n_users)
    users = random.choice(n_users, n * 3 // 2, p=activity / activity.sum())
    taste = random.integers(n_tastes, size=(n_users, 2))[users, random.integers(2, size=len(users))]
    rank = (n_items // n_tastes * random.random(len(users)) ** 2.5).astype(int)
    cells = random.permutation(np.unique(users * n_items + rank * n_tastes + taste))[:n]
    return np.column_stack(
        [np.unique(ids, return_inverse=True)[1] for ids in divmod(cells, n_items)]
    )


def simulated_ratings(n, n_users, n_items):
    random, X = np.random.default_rng(1), simulated_events(n, n_users, n_items)
    users, items = (random.normal(0, 0.55, (count, 6)) for count in (n_users, n_items))
    taste = sum(users[X[:, 0], j] * items[X[:, 1], j] for j in range(6))
    return X, np.clip(np.round(3.4 + taste + random.normal(0, 0.6, len(X))), 1, 5)


class Split:
    """A random 80/20 split, scored by the RMSE of predictions held within the ratings' range."""

    def __init__(self, X, y):
        held = np.random.default_rng(0).random(len(y)) < 0.2
        self.X, self.y, self.new_X, self.new_y = X[~held], y[~held], X[held], y[held]
        self.shape = tuple(X.max(axis=0) + 1)

    def rmse(self, predict):
        errors = predict(self.new_X).clip(self.y.min(), self.y.max()) - self.new_y
        return np.sqrt(np.mean(errors**2))


def als(X, y, penalty, n_factors=32):
    """`penalty` is about the best for cmfrec, in the ratings' units."""
    split = Split(X, y)
    matrix = sparse.coo_matrix((split.y.astype(np.float32), split.X.T), split.shape)
    settings = {"k": n_factors, "niter": 15, "lambda_": penalty, "nthreads": thread_count()}
    peer = Peer(
        "cmfrec",
        "cmfrec",
        lambda m: m.CMF(**settings, precompute_for_predictions=False).fit(matrix),
        answer=lambda model: lambda X: model.predict(*X.T),
    )
    model = MatrixFactorization(n_factors, solver="als", alpha=penalty / split.y.std(), max_iter=15)
    return Contest(lambda: model.fit(split.X, split.y).predict, [peer], split.rmse, tolerance=1e-3)


def gibbs(X, y, sweeps):
    split = Split(X, y)

    def indicators(X):
        columns, pointers = (X + np.array([0, split.shape[0]])).ravel(), 2 * np.arange(len(X) + 1)
        return sparse.csr_matrix((np.ones(X.size), columns, pointers), (len(X), sum(split.shape)))

    matrix = indicators(split.X)
    settings = {"n_iter": sweeps, "n_kept_samples": sweeps - 5, "group_shapes": list(split.shape)}
    peer = Peer(
        "myFM",
        "myfm",
        lambda m: m.MyFMRegressor(rank=16).fit(matrix, split.y, **settings),
        once=True,
        answer=lambda model: lambda X: model.predict(indicators(X)),
    )
    model = MatrixFactorization(16, max_iter=sweeps)
    return Contest(lambda: model.fit(split.X, split.y).predict, [peer], split.rmse, tolerance=3e-3)


class Events:
    """Both libraries' ALS on one objective: an event has weight 3, and the penalty is 20."""

    def __init__(self, X, n_factors):
        self.X, self.n_factors = X, n_factors
        self.matrix = sparse.csr_matrix((np.ones(len(X), np.float32), X.T))

    def ours(self, sweeps=15):
        return ImplicitFactorization(self.n_factors, alpha=20, max_iter=sweeps).fit(self.X)

    def theirs(self, als, sweeps=15):
        with threadpool_limits(1, "blas"):  # as it asks
            model = als.AlternatingLeastSquares(
                self.n_factors, 20, 3, iterations=sweeps, random_state=0
            )
            model.fit(self.matrix, show_progress=False)
        return model

    def objective(self, factors):
        users, items = (np.asarray(side, np.float64) for side in factors)
        scores = sum(users[self.X[:, 0], j] * items[self.X[:, 1], j] for j in range(self.n_factors))
        every_cell = np.vdot(users.T @ users, items.T @ items)
        events = np.sum(3 * (1 - scores) ** 2 - scores**2)
        return every_cell + events + 20 * (np.vdot(users, users) + np.vdot(items, items))


def implicit_als(X, n_factors, once=False):
    events = Events(X, n_factors)

    def ours():
        model = events.ours()
        return model.user_factors_, model.item_factors_

    peer = Peer(
        "implicit",
        "implicit.als",
        events.theirs,
        once=once,
        answer=lambda m: (m.user_factors, m.item_factors),
    )
    return Contest(ours, [peer], events.objective, tolerance=1e-3)


def top_ten(X, once=False):
    """From the same vectors, so the lists are the same. Ours also finds a reason for each item."""
    events = Events(X, 64)
    model = events.ours(sweeps=3)
    users, items = (np.float32(side) for side in (model.user_factors_, model.item_factors_))

    def theirs(als):
        with threadpool_limits(1, "blas"):
            peer = als.AlternatingLeastSquares(64)
            peer.user_factors, peer.item_factors = users, items
            return peer.recommend(np.arange(len(users)), events.matrix, 10)[1]

    peer = Peer("implicit", "implicit.als", theirs, once=once)
    return Contest(
        lambda: model.recommend(n=10)["score"],
        [peer],
        lambda scores: 1 / np.asarray(scores).mean(),
        tolerance=1e-4,
    )


def one_request(ours, theirs):
    """From the same vectors. We take a raw id and give a data frame, and the peer bare arrays."""
    events = Events(movielens()[0], 64)
    model = events.ours(sweeps=3)

    @cache
    def peer(als):
        found = als.AlternatingLeastSquares(64)
        found.user_factors = np.float32(model.user_factors_)
        found.item_factors = np.float32(model.item_factors_)
        return found

    implicit = Peer("implicit", "implicit.als", lambda m: theirs(peer(m), events.matrix))
    return Contest(lambda: ours(model), [implicit])


def from_ratings(ours, theirs, spelt=False):
    """Both are fitted to MovieLens, with ids that are numbers or, in a data frame, text."""
    X, y = movielens()
    X = pd.DataFrame(X, columns=["UserId", "ItemId"]).astype(str) if spelt else X
    data = X.assign(Rating=y) if spelt else sparse.coo_matrix((y, X.T))
    model = MatrixFactorization(16, solver="als").fit(X, y)
    peer = cache(lambda m: m.CMF(k=16, nthreads=thread_count()).fit(data))
    return Contest(lambda: ours(model, X), [Peer("cmfrec", "cmfrec", lambda m: theirs(peer(m), X))])


def prediction(rows, spelt=False):
    return from_ratings(
        lambda model, X: model.predict(X[:rows]),
        lambda model, X: model.predict(*np.asarray(X[:rows]).T),
        spelt,
    )


def new_user():
    """We also add the user to the model, where the peer only gives a vector."""
    items, ratings = np.arange(20), 1.0 + np.arange(20) % 5
    return from_ratings(
        lambda model, _: copy.copy(model).add_user(-1, items, ratings),
        lambda model, _: model.factors_warm(X_col=items, X_val=ratings),
    )


def five_million():
    return simulated_events(5_000_000, 100_000, 20_000)


CASES = [
    Case("Ratings, ALS, 32 factors", "MovieLens small", lambda: als(*movielens(), 13), 3),
    Case("Ratings, ALS, 32 factors", "Jester", lambda: als(*jester(), 330), 3),
    Case(
        "Ratings, ALS, 32 factors",
        "500k simulated",
        lambda: als(*simulated_ratings(500_000, 9_000, 3_000), 8),
    ),
    Case("Ratings, Gibbs, 100 sweeps", "MovieLens small", lambda: gibbs(*movielens(), 100), 5),
    Case("Ratings, Gibbs, 40 sweeps", "Jester", lambda: gibbs(*jester(), 40), 5),
    Case(
        "Implicit ALS, 64 factors", "MovieLens small", lambda: implicit_als(movielens()[0], 64), 2
    ),
    Case(
        "Implicit ALS, 64 factors",
        "5M events",
        lambda: implicit_als(five_million(), 64, once=True),
        2,
    ),
    Case("Implicit ALS, 100 factors", "MovieLens small", lambda: implicit_als(movielens()[0], 100)),
    Case("Top 10 for every user", "MovieLens small", lambda: top_ten(movielens()[0]), 2),
    Case("Top 10 for every user", "5M events", lambda: top_ten(five_million(), once=True), 2),
    Case("Ratings, ALS, 128 factors", "MovieLens small", lambda: als(*movielens(), 13, 128)),
    Case(
        "Implicit ALS, 16 factors",
        "300 events",
        lambda: implicit_als(simulated_events(300, 30, 80), 16),
    ),
    Case(
        "Top 10 for one user",
        "MovieLens small",
        lambda: one_request(lambda m: m.recommend(3), lambda m, seen: m.recommend(3, seen[3])),
    ),
    Case(
        "10 items like one",
        "MovieLens small",
        lambda: one_request(lambda m: m.similar_items(3), lambda m, _: m.similar_items(3, 11)),
    ),
    Case("Ratings, predict, text ids in pandas", "100k pairs", lambda: prediction(100_000, True)),
    Case("Ratings, predict", "one pair", lambda: prediction(1)),
    Case("Ratings, add a user", "MovieLens small", new_user),
]
