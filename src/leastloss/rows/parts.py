"""Rows that are held in parts, of which only a few are in any one memory at a time."""

import itertools
import math
import operator
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.rows.base import Block, Cache, Rows
from leastloss.rows.memory import Matrix, MemoryRows

S = TypeVar("S")
T = TypeVar("T")
V = TypeVar("V")

_MOST_CACHES = 2  # beside one part


class Parts(ABC, Generic[V]):
    """Values too large to hold together. Functions take a value and its index, and are pure."""

    @abstractmethod
    def reduce(self, function: Callable[[V, int], T], merge: Callable[[T, T], T]) -> T:
        """Merge the function's answers, earlier parts on the left."""

    @abstractmethod
    def map(self, function: Callable[[V, int], T], *, keep: bool) -> "Parts[T]":
        """Other parts: worked out once and kept, or else anew whenever they are visited."""

    @abstractmethod
    def stack(
        self, function: Callable[[V, int], NDArray[Any]], like: NDArray[Any], sizes: Sequence[float]
    ) -> Any:
        """The function's arrays, joined but not in memory. Their rows are as those of `like`."""


@dataclass
class Part:
    """Consecutive rows, perhaps none."""

    X: Matrix
    y: Floats
    weights: Floats | None = None
    groups: Ints | None = None
    left_out: Counter[str] = field(default_factory=Counter)  # how many other rows, by cause
    caches: dict[str, tuple[int, Cache[Any]]] = field(default_factory=dict)

    def rows(self, start: int) -> Rows:
        """`start` is the number of the first row among those of all the parts."""
        own = MemoryRows(self.X, self.y, self.weights, self.groups)
        return own.view(lambda block: replace(block, start=start + block.start))

    def __reduce__(self) -> tuple[Any, ...]:
        return Part, (self.X, self.y, self.weights, self.groups, self.left_out)  # no caches

    def __sizeof__(self) -> int:
        """Dask moves a part that looks small from worker to worker, and never spills it."""
        X = self.X.data if issparse(self.X) else self.X  # type: ignore[attr-defined]
        beside = (
            array.nbytes for array in (self.y, self.weights, self.groups) if array is not None
        )
        return getattr(X, "nbytes", 8 * len(self.y)) + sum(beside)


class PartRows(Rows):
    """Each part is cut into blocks where it lies. Answers agree with memory's to rounding."""

    def __init__(self, parts: Parts[Part], sizes: Sequence[float], like: Part) -> None:
        """`like` is a made-up part of one row. Only `stack` works where a size is NaN, unknown."""
        self._parts, self._sizes, self._like = parts, sizes, like
        known = [0 if math.isnan(size) else int(size) for size in sizes]
        self._starts = list(itertools.accumulate(known, initial=0))
        self.n_rows, self.n_columns = self._starts[-1], like.X.shape[1]
        self.n_targets, self.has_groups = like.y.shape[1], like.groups is not None

    @classmethod
    def counted(cls, parts: Parts[Part], like: Part) -> "PartRows":
        sizes = parts.reduce(lambda part, _: [len(part.y)], operator.add)
        if not any(sizes):
            raise InputError("There are no rows: at least 1 sample is required.")
        return cls(parts, sizes, like)

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add
    ) -> T:
        return self.over_parts(lambda part, start: part.rows(start).reduce(function, merge), merge)

    def over_parts(self, function: Callable[[Part, int], T], merge: Callable[[T, T], T]) -> T:
        """Merge a function of each part that has rows, and of the number of its first."""
        starts = self._starts

        def unless_empty(part: Part, index: int) -> list[T]:
            return [function(part, starts[index])] if len(part.y) else []

        def merged(left: list[T], right: list[T]) -> list[T]:
            return [merge(*left, *right)] if left and right else left or right

        return self._parts.reduce(unless_empty, merged)[0]

    def stack(self, function: Callable[[Block], NDArray[Any]]) -> Any:
        starts, none = self._starts, self._like.rows(0).stack(function)[:0]

        def of_part(part: Part, index: int) -> NDArray[Any]:
            found = part.rows(starts[index]).stack(function) if len(part.y) else none
            return np.asarray(found, none.dtype)

        return self._parts.stack(of_part, none, self._sizes)

    def cache(self, build: Callable[[Block], S], least_rows: int = 1) -> Cache[S]:
        return _BesideParts(self, build, least_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """A block function may mention the rows that it runs on, but they do not travel with it."""
        return _Elsewhere, (self.n_rows, self.n_columns)


@dataclass
class _Elsewhere:
    n_rows: int
    n_columns: int


class _BesideParts(Cache[S]):
    """States last as long as the part stays in memory: on a worker, from one pass to the next."""

    def __init__(self, rows: PartRows, build: Callable[[Block], S], least_rows: int) -> None:
        super().__init__(rows, build)
        self._over_parts, self._least_rows = rows.over_parts, least_rows
        self._name, self._n_passes = uuid4().hex, 0

    def reduce(self, function: Callable[[S], T], merge: Callable[[T, T], T] = operator.add) -> T:
        name, n_passes = self._name, self._n_passes
        build, least_rows = self._build, self._least_rows
        self._n_passes += 1

        def of_part(part: Part, start: int) -> T:
            n_seen, states = part.caches.pop(name, (None, None))
            if states is None or n_seen != n_passes:  # a copy of the part served the last pass
                states = part.rows(start).cache(build, least_rows)
            answer = states.reduce(function, merge)
            part.caches = dict(
                [*part.caches.items(), (name, (n_passes + 1, states))][-_MOST_CACHES:]
            )
            return answer

        return self._over_parts(of_part, merge)

    def stack(self, function: Callable[[S], NDArray[Any]]) -> Any:
        build = self._build
        return self._rows.stack(lambda block: function(build(block)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()
