"""The options that settle what a file leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass

from leastloss.errors import InputError


@dataclass(frozen=True)
class Reading:
    """How to read a table. Each field is also the command-line option of the same name."""

    sheet: str | None = None
    """The name of a workbook's sheet, or its number counted from 1."""
    decimal: str | None = None
    """The decimal mark: "." or ","."""
    date_format: str | None = None
    """How dates are written, such as "%d/%m/%Y"."""
    encoding: str | None = None
    """The encoding of a text file, such as "cp1250"."""
    separator: str | None = None
    """The character between cells, or "tab"."""
    header: int | None = None
    """The line that holds the column names, counted from 1, or 0 if none does."""
    missing: Sequence[str] | None = None
    """More words that stand for a missing value."""
    text: Sequence[str] | None = None
    """Columns to read as text, whatever they look like."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.header is not None and self.header < 0:
            raise InputError("--header must be a line number, or 0 for a file without names.")
        for option in ("missing", "text"):
            if isinstance(word := getattr(self, option), str):
                object.__setattr__(self, option, (word,))
