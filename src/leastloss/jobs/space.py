"""A table as points whose distances mean something, for the jobs that have no target.

Two rows differ in a standardised number by a squared distance of 2 on average. So do two rows with
different labels, when each label has a plain 0/1 indicator. Standardising the indicators instead
would let a rare label, or a column of many labels, outweigh everything else.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct, structs

from leastloss.arrays import Floats, Ints, Mask
from leastloss.errors import InputError
from leastloss.jobs import inputs
from leastloss.jobs.encoded import Encoded
from leastloss.jobs.model import require_array
from leastloss.jobs.population import Census, Observed, Population, n_typical
from leastloss.jobs.validation import at_most
from leastloss.kernels.columns import rescale
from leastloss.rows.base import Rows
from leastloss.rows.memory import MemoryRows
from leastloss.solvers.moments import column_moments
from leastloss.tables.features import Columns, Design, Term
from leastloss.tables.features.automatic import Draft
from leastloss.tables.features.calendar import date_parts
from leastloss.tables.features.design import AnyStep, level_terms, named_apart
from leastloss.tables.features.statistics import is_constant, spread
from leastloss.tables.features.steps import Gap, Levels, Number
from leastloss.tables.features.taming import fences
from leastloss.tables.features.wording import listing
from leastloss.tables.table import Table

_FARTHEST = 1e140  # keeps the distance of a wild value finite
_INFLATION = 2  # of a standard deviation by wild values, from which they are capped
_FEWEST_TO_CAP = 20
_SAMPLE_NUMBERS = 2_000_000


class Space(Struct, frozen=True, forbid_unknown_fields=True):
    design: Design
    centre: np.ndarray
    scale: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.centre, self.width)
        require_array(self.scale, self.width)
        if not self.width or self.scale.min() <= 0:
            raise ValueError("a space needs terms, and a positive scale for each")

    @property
    def width(self) -> int:
        return len(self.design.terms)

    @property
    def names(self) -> list[str]:
        return self.design.names

    @property
    def is_label(self) -> Mask:
        return np.array([term.indicator for term in self.design.terms])

    def points(self, columns: Columns) -> Floats:
        features = self.design.matrix(columns)
        with np.errstate(over="ignore"):
            features -= self.centre
            features /= self.scale
        return features.clip(-_FARTHEST, _FARTHEST, out=features)

    def shuffled(
        self, points: Floats, rng: np.random.Generator, labels_only: bool = False
    ) -> Floats:
        """The same values in each column, with nothing left to relate one column to another."""
        terms, is_label = np.ascontiguousarray(points.T), self.is_label
        shuffled = terms.copy()
        for _, part in self.design.parts():
            if is_label[part.start] or not labels_only:
                terms[part].take(rng.permutation(len(points)), 1, shuffled[part], "clip")
        return shuffled.T


@dataclass(frozen=True)
class Cloud:
    """The rows to learn from, and how to make points of them."""

    columns: Columns
    scaled: bool
    keep: Collection[str]  # columns that were asked for by name
    population: Population | None = None  # that these rows are a digest of

    @classmethod
    def read(
        cls, table: Table, features: inputs.Names, ignore: inputs.Names, scaled: bool
    ) -> tuple["Cloud", list[str]]:
        """The usable rows, and notes on what was left out."""
        if not (names := inputs.feature_names(table, features, ignore, ())):
            raise InputError(f"--ignore leaves no column of {table.name} to use.")

        def observe(table: Table) -> Observed:
            columns = Columns.of(table.columns(names), table.n_rows)
            return Observed(columns, gaps=inputs.blank_rows(columns))

        seen, keep = observe(table), inputs.find_all(table, features)
        if unfit := _misleading(seen.columns, keep):
            names = [name for name in names if not any(name in some for some in unfit.values())]
            seen = observe(table)
        aside = [f"Set aside {listing(some)} ({why})." for why, some in unfit.items()]
        used, notes = inputs.usable_rows(table, seen.gaps)
        cloud = cls(seen.columns.take(used), scaled, keep, Population.of(table, observe))
        return cloud, [*notes, *aside]

    def __len__(self) -> int:
        return self.columns.n_rows

    def take(self, rows: Ints | Mask) -> "Cloud":
        return replace(self, columns=self.columns.take(rows))

    def sample(self, most: int, space: Space, rng: np.random.Generator) -> Ints:
        """The numbers of `most` rows at most, and of fewer if they are wide."""
        size = min(most, max(_SAMPLE_NUMBERS // space.width, 500))
        return at_most(size, n_typical(self.columns, self.population), rng)

    def learn(self) -> Space:
        """The space in which these rows are centred and scaled."""
        design = _design(self.columns, self.keep, cap=self.scaled)
        centres = [_centre(step, self.columns) for step in design.steps]
        if not any(varies for _, varies in centres):
            raise InputError(" ".join(["No usable column varies from row to row.", *design.notes]))
        spreads = np.array([term.step for term in design.terms])
        is_number = np.array([not term.indicator for term in design.terms])
        # A lone 0/1 term must go as far as the two that a change of label moves.
        lone = [not isinstance(step, Levels) for step in design.steps for _ in range(step.width)]
        scale = np.where(is_number, spreads, np.where(lone, 0.5**0.5, 1.0))
        if not self.scaled and is_number.any():
            typical = np.hypot.reduce(spreads[is_number]) / np.sqrt(is_number.sum())
            scale = np.where(is_number, 1.0, scale / typical)
        return Space(design, np.concatenate([means for means, _ in centres]), scale)

    def learn_whole(self) -> tuple[Space, Rows, Census | None]:
        """As `learn`, with every row's point too. Means and scales are those of every row."""
        space = self.learn()
        if not self.population:
            return space, MemoryRows(Encoded(self.columns, space.points, space.width).held()), None
        rough, census = self.population.rows(space.points, space.width)
        found, none = column_moments(rough), np.zeros(space.width)
        spreads = np.sqrt(found.squares / found.weight)
        is_scaled = self.scaled & ~space.is_label & (np.sqrt(found.squares) > found.rounding)
        mean, factor = found.mean, np.where(is_scaled, spreads, 1.0)
        space = Space(space.design, space.centre + space.scale * mean, space.scale * factor)
        rows = rough.view(
            lambda block: replace(block, X=rescale(block.X, mean, 1 / factor, none)[0])
        )
        return space, rows, census

    def notes(self, space: Space) -> Iterator[str]:
        yield from space.design.notes
        if not space.is_label.all():
            yield (
                "Scaled each number by its standard deviation, so that its unit does not matter."
                if self.scaled
                else "Left the numbers unscaled, so those with the widest spread count most."
            )
        if labelled := list(dict.fromkeys(t.source for t in space.design.terms if t.indicator)):
            names = listing(labelled)
            yield f"A change of label in {names} counts as a typical change in one number."


def _misleading(columns: Columns, keep: Collection[str]) -> dict[str, list[str]]:
    """The columns that would distort distances, by reason."""
    kinds = columns.kinds
    sparse = [name for name in kinds if name not in keep and _is_sparse(columns, name)]
    if len(sparse) >= len(kinds) / 2:  # gaps are the table's nature
        sparse = []
    if parts := [name for name in date_parts(columns) if name not in [*keep, *sparse]]:
        rest = {name: kind for name, kind in kinds.items() if name not in sparse + parts}
        if not _design(replace(columns.thinned(), kinds=rest), keep, cap=False).terms:
            parts = []  # there is nothing else to go by
    found = {"mostly missing": sparse, "part of a date": parts}
    return {why: names for why, names in found.items() if names}


def _is_sparse(columns: Columns, name: str) -> bool:
    """Whether a number is mostly gaps: filled and scaled, its few values would lie far out."""
    if columns.kind(name) == "text" or not 0.5 < columns.missing(name).mean() < 1:
        return False
    values = columns.numbers(name)
    return not is_constant(float(np.nanmin(values)), float(np.nanmax(values)))


def _design(columns: Columns, keep: Collection[str], cap: bool) -> Design:
    """As `prepare`, but no label is the reference, and a gap is not a way for rows to differ."""
    draft = Draft(columns, tame=False, keep=keep)
    for name, kind in columns.kinds.items():
        (draft.add_category if kind == "text" else draft.add_quantity)(name)
    own_term = {term.source: term for term in draft.terms}
    steps: list[AnyStep] = []
    terms: list[Term] = []
    for step in draft.steps:
        name = step.column  # type: ignore[union-attr]
        if isinstance(step, Levels):
            labels = [label_of(level) or "missing" for level in step.levels]
            steps.append(structs.replace(step, reference=False))
            terms += level_terms(name, labels, reference=False)
        elif isinstance(step, Number):
            term = own_term[name]
            if cap and columns.kind(name) == "number" and (held := _capped(step, term, columns)):
                step, term = held
                draft.note(name, capped=True)
            steps.append(step)
            terms.append(term)
    filled = draft.decided.pop("filled", [])
    for name in [name for name in filled if name not in own_term]:  # a tick or nothing
        filled.remove(name)
        steps.append(Gap(name))
        terms.append(Term(f"{name} is missing", name, True, 1.0, f"{name} is missing"))
    notes = [f"Filled gaps with the median in {listing(filled)}."] if filled else []
    return Design(draft.inputs, steps, named_apart(terms), notes=(*draft.notes(), *notes))


def _centre(step: AnyStep, columns: Columns) -> tuple[Floats, bool]:
    """The means of a step's terms on the rows that it was learnt from, and whether any varies."""
    if isinstance(step, Levels):
        return np.array(step.shares), step.width > 1
    values = step.values(columns)
    return values.mean(axis=1), bool(values.min() < values.max())


def _capped(step: Number, term: Term, columns: Columns) -> tuple[Number, Term] | None:
    """Bounds for a column whose spread is a few wild values: scaling would flatten the rest."""
    if (n := columns.n_rows) < _FEWEST_TO_CAP:
        return None
    values, tail = step.values(columns)[0], max(n // 100, 1)
    low, high = np.sort(values)[[tail, n - 1 - tail]].tolist()
    bounds = fences(low, high)
    if is_constant(low, high) or (rest := spread(values.clip(*bounds))) > term.step / _INFLATION:
        return None
    return structs.replace(step, bounds=bounds), structs.replace(term, step=rest)


def label_of(level: tuple[str | None, ...]) -> str | None:
    return level[0] if len(level) == 1 else "other (rare)"
