"""Learning a design from the columns alone.

Every statistic is taken from sorted values or from counts, so row order changes no bit of it.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from leastloss.arrays import Floats, Ints, Mask
from leastloss.tables.features.columns import Columns
from leastloss.tables.features.design import (
    AnyStep,
    Design,
    Input,
    Term,
    level_terms,
    named_apart,
    number_term,
)
from leastloss.tables.features.identifiers import is_identifier
from leastloss.tables.features.statistics import is_constant, median, spread
from leastloss.tables.features.steps import Gap, Levels, Number
from leastloss.tables.features.taming import tamed
from leastloss.tables.features.wording import listing, relative_rise, rise, show

MAX_LEVELS = 100
DAYS_IN = {"years": 365.25, "days": 1.0, "hours": 1 / 24, "seconds": 1 / 86_400}
SET_ASIDE = ("identifier", "constant", "empty", "free text", "too many labels")
DECISIONS = {
    "filled": "Filled gaps with the median and marked them in {}.",
    "missing": "Treated missing text as a level in {}.",
    "merged": "Merged labels that differ only in case in {}.",
    "pooled": "Pooled rare levels in {}.",
    "dated": "Turned dates into elapsed time in {}.",
    "logged": "Took the log of skewed values in {}.",
    "capped": "Capped extreme values in {}.",
}


def prepare(columns: Columns, *, tame: bool = False, keep: Collection[str] = ()) -> Design:
    """Learn how to turn every useful column into features.

    `tame` also logs skewed numbers and caps extreme ones. Columns in `keep` are never set aside.
    """
    draft = Draft(columns, tame, keep)
    for name, kind in columns.kinds.items():
        if kind == "text":
            draft.add_category(name)
        else:
            draft.add_quantity(name)
    draft.add_marks()
    return Design(draft.inputs, draft.steps, named_apart(draft.terms), notes=draft.notes())


@dataclass
class Draft:
    """A design as it grows, column by column."""

    columns: Columns
    tame: bool
    keep: Collection[str]
    inputs: list[Input] = field(default_factory=list)
    steps: list[AnyStep] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    gaps: dict[bytes, list[str]] = field(default_factory=lambda: defaultdict(list))
    decided: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def note(self, name: str, **decisions: object) -> None:
        for decision, made in decisions.items():
            if made:
                self.decided[decision].append(name)

    def sets_aside(self, name: str, reason: str | None) -> bool:
        if reason is None or name in self.keep:
            return False
        self.decided[reason].append(name)
        return True

    def add_quantity(self, name: str) -> None:
        kind, values = self.columns.kind(name), self.columns.finite(name)
        missing = np.isnan(values)
        n_present = len(values) - np.count_nonzero(missing)
        values.sort()  # gaps go last
        ordered = values[:n_present] if n_present else np.zeros(1)
        low, high = float(ordered[0]), float(ordered[-1])
        has_gaps, constant = 0 < n_present < len(values), is_constant(low, high)

        reason = None
        if constant and not has_gaps:
            reason = "constant" if n_present else "empty"
        elif not constant and kind == "number" and is_identifier(name, ordered):
            reason = "identifier"
        if self.sets_aside(name, reason):
            return
        self.inputs.append(Input(name, kind, (low, high)))
        if has_gaps:
            self.gaps[np.packbits(missing).tobytes()].append(name)
            if constant:  # a tick or nothing: the mark says it all
                self.note(name, filled=True)
                return

        step = Number(name, fill=median(ordered))
        if kind == "date":
            step, term = elapsed_time(step, values, low, high)
        else:
            step = tamed(step, ordered) if self.tame and not constant else step
            capped = step.bounds is not None and (low < step.bounds[0] or high > step.bounds[1])
            term = transformed_term(step, values, capped)
            self.note(name, logged=step.log, capped=capped)
        self.note(name, filled=has_gaps, dated=kind == "date")
        self.steps.append(step)
        self.terms.append(term)

    def add_marks(self) -> None:
        """Columns that are missing in the same rows share one mark."""
        for names in self.gaps.values():
            name = min(names)
            self.steps.append(Gap(name))
            self.terms.append(Term(f"{name} is missing", name, True, 1.0, f"{name} is missing"))

    def add_category(self, name: str) -> None:
        labels = self.columns.labels(name)
        spelt = labels.counts()
        counts = np.bincount(labels.groups, spelt).astype(np.int64)  # the last counts the gaps
        seen = np.flatnonzero(counts)
        seen = seen[np.argsort(-counts[seen], kind="stable")]
        common = counts >= fewest_rows(self.columns.n_rows)
        common[seen[MAX_LEVELS:]] = False
        if self.sets_aside(name, why_useless(counts, common)) or not len(seen):
            return

        n_common = int(common.sum())
        if n_common == 0 or n_common == len(seen) - 1:  # pooling would leave nothing, or do nothing
            n_common = min(len(seen), MAX_LEVELS)
        # Each group of spellings goes by its most frequent one.
        usual = np.lexsort((-spelt, labels.groups))[labels.groups.searchsorted(seen)]
        spellings = [labels.spellings[code] for code in usual.tolist()]
        levels: list[tuple[str | None, ...]] = [(label,) for label in spellings[:n_common]]
        names = ["missing" if label is None else label for label in spellings[:n_common]]
        sizes = counts[seen[:n_common]].tolist()
        if rare := spellings[n_common:]:
            levels.append(tuple(rare))
            names.append("other (rare)")
            sizes.append(self.columns.n_rows - sum(sizes))

        shares = tuple(size / self.columns.n_rows for size in sizes)
        self.inputs.append(Input(name, "text"))
        self.steps.append(Levels(name, tuple(levels), shares))
        self.terms += level_terms(name, names)
        self.note(name, missing=counts[-1], merged=np.count_nonzero(spelt) > len(seen), pooled=rare)

    def notes(self) -> tuple[str, ...]:
        decided = self.decided
        aside = [f"{listing(decided[why])} ({why})" for why in SET_ASIDE if why in decided]
        notes = [f"Set aside {'; '.join(aside)}."] if aside else []
        for decision, sentence in DECISIONS.items():
            if names := decided.get(decision):
                count = f"{len(names)} columns: " if len(names) > 4 else ""
                notes.append(sentence.format(count + listing(names)))
        return tuple(notes)


def fewest_rows(n_rows: int) -> int:
    """The rows that a level needs for a term of its own: 2 of 20, 11 of 3,000, 30 of millions."""
    return min(max(2, round(math.sqrt(n_rows) / 5)), 30)


def why_useless(counts: Ints, common: Mask) -> str | None:
    """Why a category with these counts, the last for its gaps, can teach a model nothing."""
    present, distinct = counts[:-1].sum(), np.count_nonzero(counts[:-1])
    covered = counts[:-1][common[:-1]].sum()
    if present == 0:
        return "empty"
    if distinct == 1:
        return None if counts[-1] else "constant"
    if distinct == counts.sum():
        return "identifier"
    if distinct > present / 2 and covered < present / 2:
        return "free text"
    return "too many labels" if distinct > MAX_LEVELS and covered < present / 10 else None


def transformed_term(step: Number, values: Floats, capped: bool) -> Term:
    name, features = step.column, step.apply(values)
    suffix = " (capped)" if capped else ""
    if step.log:
        size, offset = spread(features), -step.origin
        if not offset:
            return Term(f"log({name}){suffix}", name, False, size, relative_rise(name, size))
        higher = (step.fill + offset) * math.exp(size) - offset
        change = f"{name} from {show(step.fill, digits=3)} to {show(higher, digits=3)}"
        return Term(f"log({name} + {show(offset)}){suffix}", name, False, size, change)
    term = number_term(name, name, features)
    return replace(term, name=name + suffix)


def elapsed_time(step: Number, days: Floats, first: float, last: float) -> tuple[Number, Term]:
    """Time since the first day, in the largest unit of which the dates span three."""
    unit = next((unit for unit, size in DAYS_IN.items() if last - first >= 3 * size), "seconds")
    step = replace(step, origin=float(math.floor(first)), unit=DAYS_IN[unit])
    name, size = step.column, spread(step.apply(days))
    since = f"{name} ({unit} since {show(step.origin, 'date')})"
    return step, Term(since, name, False, size, f"{rise(name, size)} {unit}")
