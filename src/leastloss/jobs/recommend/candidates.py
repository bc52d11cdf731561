"""The models that `recommend` compares, each fitted when it is first asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from leastloss.arrays import Floats
from leastloss.estimators.history import is_liked
from leastloss.kernels.lists import Lists, single
from leastloss.rows.ratings import Ratings, Scale
from leastloss.solvers import gibbs, implicit
from leastloss.solvers.alternating import biases_alone
from leastloss.solvers.content import content
from leastloss.solvers.factors import Factors

BIASES, FACTORISATION, CONTENT = "biases alone", "Bayesian factorisation", "regression on features"
POPULARITY, IMPLICIT = "popularity", "implicit factorisation"

_SWEEPS = 8  # of implicit factorisation, whose lists settle early
_PENALTIES = {"": 1.0, ", light penalty": 0.55, ", heavy penalty": 1.35}  # times the usual one
_DISLIKED = 0.25  # the strength of an event that was rated below the mean


@dataclass
class Candidates:
    """Models of the same ratings or events. The first of each kind is its baseline."""

    seen: Lists
    n_items: int
    scale: Scale | None
    features: Floats | None
    seed: int
    _fitted: dict[str, Factors] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Factors:
        if name not in self._fitted:
            self._fitted[name] = (self.raters | self.rankers)[name]()
        return self._fitted[name]

    @property
    def raters(self) -> dict[str, Callable[[], Factors]]:
        """Those that predict ratings."""
        if not self.scale:
            return {}
        found = {BIASES: lambda: biases_alone(self._ratings), FACTORISATION: self._gibbs}
        if (features := self.features) is not None:
            found[CONTENT] = lambda: content(self._ratings, features, None).factors
        return found

    @property
    def rankers(self) -> dict[str, Callable[[], Factors]]:
        """Those that make lists. Rating an item at all can say as much as liking it."""
        found: dict[str, Callable[[], Factors]] = {POPULARITY: self._popularity}
        sources = {" of all ratings": False, " of likes": True} if self.scale else {"": False}
        for of, liked_only in sources.items():
            for remark, share in _PENALTIES.items():
                found[IMPLICIT + of + remark] = partial(self._implicit, liked_only, share)
        return found | {name: fit for name, fit in self.raters.items() if name != BIASES}

    @cached_property
    def _ratings(self) -> Ratings:
        return Ratings.in_memory(self.seen, self.n_items, self.scale or Scale())

    def _gibbs(self) -> Factors:
        rng = np.random.default_rng(self.seed)
        return gibbs.gibbs(self._ratings, gibbs.N_FACTORS, gibbs.SWEEPS, rng).factors

    def _popularity(self) -> Factors:
        """The share of users who liked each item."""
        likes = np.bincount(self.seen.columns[is_liked(self.seen.values)], minlength=self.n_items)
        return Factors.of(np.zeros((len(self.seen), 1)), likes[:, None] / len(self.seen), Scale())

    def _implicit(self, liked_only: bool, share: float) -> Factors:
        lists = self.seen
        if self.scale:
            liked = is_liked(lists.values)
            strengths = np.where(liked, np.float32(1), np.float32(_DISLIKED))
            lists = replace(lists, values=single(implicit.extra_confidence(strengths)))
            lists = lists.where(liked) if liked_only and liked.any() else lists
        events = Ratings.in_memory(lists, self.n_items, Scale())
        penalty, rng = share * implicit.usual_penalty(events), np.random.default_rng(self.seed)
        n_factors = min(implicit.N_FACTORS, self.n_items, len(lists))
        factors = implicit.implicit(events, n_factors, penalty, _SWEEPS, rng).factors
        factors.users[:-1][lists.counts == 0] = factors.users[-1]  # who liked nothing is a stranger
        return factors
