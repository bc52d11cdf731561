"""From a column of any type to classes, and which of two is the positive one."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from leastloss.arrays import Ints
from leastloss.errors import InputError
from leastloss.jobs.classify.model import LabelType
from leastloss.tables.features import Columns
from leastloss.tables.features.columns import Labels, fold
from leastloss.tables.features.wording import as_label, listing
from leastloss.tables.table import Table

MOST_CLASSES = 100
_AFFIRMATIVE = {"true", "t", "yes", "y", "1", "positive", "pos"}


@dataclass(frozen=True)
class Classes:
    names: list[str]  # of two, the positive one is second
    label_type: LabelType

    def places(self, labels: Labels) -> Ints:
        """Each row's class. With one class set against the rest, the first stands for the rest."""
        place = {fold(name): index for index, name in enumerate(self.names)}
        return np.array([place.get(key or "", 0) for key in labels.keys])[labels.codes]


def read_classes(
    table: Table, columns: Columns, name: str, positive: object
) -> tuple[Classes, Ints, list[str]]:
    """The classes, each row's place among them, and notes."""
    names, y, notes = _distinct(columns, name)
    label_type: LabelType = "number" if columns.kind(name) == "number" else "text"
    if set(map(fold, names)) == {"false", "true"}:
        label_type = "boolean"
    if len(names) == 1:
        raise InputError(f"{name!r} is {names[0]!r} in every row, so there is nothing to predict.")

    if positive is not None:
        chosen = _find(names, positive, name)
        if len(names) > 2:
            notes.append(f"The other {len(names) - 1} classes count as one.")
            names, label_type = [f"not {names[chosen]}", names[chosen]], "text"
            y, chosen = (y == chosen).astype(np.intp), 1
    elif len(names) == 2:
        chosen, reason = _usual_positive(names, y, label_type)
        notes.append(f"The positive class is {names[chosen]}{reason}; --positive changes that.")
    if len(names) == 2 and chosen == 0:
        names, y = names[::-1], 1 - y

    if len(names) > MOST_CLASSES:
        remedy = "For a quantity, use regress." if label_type == "number" else "Merge some."
        raise InputError(
            f"{name!r} has {len(names):,} different values, and classify takes at most "
            f"{MOST_CLASSES} classes. {remedy}"
        )
    if len(lone := np.flatnonzero(np.bincount(y)[y] == 1)):
        first, place = names[y[lone[0]]], table.locate(int(columns.rows[lone[0]]))
        more = f", and so have {len(lone) - 1} more" if len(lone) > 1 else ""
        raise InputError(
            f"Class {first!r} of {name!r} has only one row ({place}){more}. A class needs two to "
            "be both learnt and tested: correct the label, merge it with another, or drop the row."
        )
    return Classes(names, label_type), y, notes


def _distinct(columns: Columns, name: str) -> tuple[list[str], Ints, list[str]]:
    """Labels that differ only in case or outer spaces are one, in the commonest spelling."""
    labels = columns.labels(name)
    counts = labels.counts()
    seen = np.flatnonzero(counts)
    seen = seen[np.lexsort((-counts[seen], labels.groups[seen]))]
    groups, firsts = np.unique(labels.groups[seen], return_index=True)
    names = [str(labels.spellings[code]) for code in seen[firsts]]
    notes = [f"Merged labels that differ only in case in {name}."] * (len(seen) > len(groups))
    return names, np.searchsorted(groups, labels.groups)[labels.codes], notes


def _find(names: list[str], positive: object, name: str) -> int:
    keys, spellings = list(map(fold, names)), [fold(str(positive))]
    with suppress(ValueError):
        spellings.append(as_label(float(str(positive))))
    for spelling in spellings:
        if spelling in keys:
            return keys.index(spelling)
    known = listing(list(map(repr, names)), 8)
    raise InputError(f"--positive {str(positive)!r} is not a class of {name!r}, which has {known}.")


def _usual_positive(names: list[str], y: Ints, label_type: LabelType) -> tuple[int, str]:
    if label_type == "number":
        return 1, ""
    affirmative = [fold(name) in _AFFIRMATIVE for name in names]
    if sum(affirmative) == 1:
        return affirmative.index(True), ""
    first, second = np.bincount(y)
    return int(second <= first), ", the rarer one" * bool(first != second)
