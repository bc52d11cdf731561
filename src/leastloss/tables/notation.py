"""What numbers and dates have in common: the same text can be read under two conventions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

Kind = Literal["number", "text", "date"]


@dataclass(frozen=True, eq=False)
class Notation:
    """The ways in which people write one kind of value."""

    kind: Kind
    shape: str
    """A regular expression for a cell that looks like such a value."""
    parse: Callable[[pl.Series, str], pl.Series]
    """Reads text under one convention, with null for a cell that does not follow it."""
    conventions: Mapping[str, str]
    """Each convention, with the words that describe it."""
    remedy: str
    """The options that choose a convention."""
