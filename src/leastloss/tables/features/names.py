"""Finding a table's column names in a formula, and putting placeholders in their stead.

The parsers that come next see only placeholders, numbers, known words and operators, so no column
name or label can confuse them.
"""

from __future__ import annotations

import difflib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from leastloss.errors import InputError
from leastloss.tables.features.columns import fold
from leastloss.tables.features.expressions import FUNCTIONS, Column
from leastloss.tables.features.factors import EXPANSIONS
from leastloss.tables.features.wording import as_label, listing

MAX_LENGTH = 10_000
MAX_NESTING = 20

CALLABLE = [*FUNCTIONS, "I", *EXPANSIONS, "Treatment"]
OTHERS = "_others"  # stands for "."
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
SIGNS = r"[-+*/^:~(),=\[\]]"
TOKENS = (
    r"`(?P<quoted>[^`]*)`",
    r"""(?P<label>"[^"]*"|'[^']*')""",
    rf"(?P<number>{NUMBER})(?![\w.])",
    r"(?P<others>\.)(?![\w.])",
    r"(?P<function>[\w.]+)\s*(?=\()",
    r"(?P<option>[a-z]+)\s*(?==)",
    r"(?P<word>[\w.]+(?: +[\w.]+)*)",
    rf"(?P<sign>\*\*|{SIGNS})",
    r"(?P<stray>\S)",
)


def composed(text: str) -> str:
    """An accent may be typed as part of its letter or after it."""
    return unicodedata.normalize("NFC", text)


def check_brackets(pieces: Sequence[str]) -> None:
    unclosed = ""
    for piece in pieces:
        if piece in ("(", ")", "[", "]"):
            unclosed = (unclosed + piece).removesuffix("()").removesuffix("[]")
        if unclosed.count("(") + unclosed.count("[") > MAX_NESTING:
            raise InputError(f"The formula nests brackets more than {MAX_NESTING} deep.")
    if unclosed:
        raise InputError("The formula's brackets are not in pairs.")


class Names:
    """A table's columns, and the columns and labels that placeholders stand for."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.meanings: dict[str, Column | str] = {}
        self._alike: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._alike[fold(composed(name))].append(name)

    def substitute(self, formula: str) -> str:
        if len(formula) > MAX_LENGTH:
            raise InputError(
                f"The formula is longer than {MAX_LENGTH:,} characters. "
                'Write "." for all the other columns.'
            )
        formula = composed(formula)
        pieces = []
        for token in re.finditer("|".join([self._bare_pattern(formula), *TOKENS]), formula):
            kind = str(token.lastgroup)
            pieces.append(self._translate(kind, token[kind]))
        check_brackets(pieces)
        return "".join(pieces)

    def find(self, typed: str) -> str:
        """The real name: the one typed, or else the only one that differs just in case."""
        alike = self._alike.get(fold(typed), [])
        exact = [name for name in alike if composed(name) == typed]
        if exact or len(alike) == 1:
            return (exact or alike)[0]
        if alike:
            raise InputError(f"{typed!r} could be {' or '.join(map(repr, alike))}. Match the case.")
        if close := difflib.get_close_matches(fold(typed), self._alike, n=1):
            hint = f"Did you mean {self._alike[close[0]][0]!r}?"
        else:
            hint = f"The columns are {listing([repr(name) for name in self.names], most=8)}."
        raise InputError(f"The formula names {typed!r}, which is not a column. {hint}")

    def _bare_pattern(self, formula: str) -> str:
        """The longest name that is not part of a longer word, a call or an option."""
        folded = formula.casefold()
        present = [
            composed(alike[0]).strip()
            for key, alike in self._alike.items()
            if key in folded and not re.fullmatch(rf"{NUMBER}|[.\s]*|{SIGNS}+", key)
        ]
        choices = "|".join(map(re.escape, sorted(present, key=len, reverse=True))) or "(?!)"
        return rf"(?P<bare>(?i:{choices}))(?![\w.]|\s*[(=]| +\w)"

    def _translate(self, kind: str, text: str) -> str:
        match kind:
            case "bare" if self._reads_as_formula(text):
                raise InputError(
                    f"{text!r} is both a column and a piece of formula. Write `{text}` in "
                    "backticks for the column, or put backticks around the names inside it."
                )
            case "word" if text in ("True", "TRUE", "False", "FALSE"):
                return f" {text.title()} "
            case "bare" | "quoted" | "word":
                return self._placeholder(Column(self.find(text)))
            case "label":
                return self._placeholder(text[1:-1])
            case "number" if math.isfinite(float(text)):
                return f" {as_label(float(text))} "
            case "others":
                return f" {OTHERS} "
            case "function" if text.removeprefix("np.") in CALLABLE:
                return f" {text.removeprefix('np.')}"
            case "function":
                known = ", ".join(CALLABLE[:-1])
                raise InputError(f"A formula cannot call {text}(). Its functions are {known}.")
            case "option":
                return " ref" if text == "reference" else f" {text}"
            case "sign":
                return "**" if text == "^" else text
        raise InputError(
            f"A formula cannot contain {text!r}. If it is part of a column's name, "
            "put the name in backticks."
        )

    def _reads_as_formula(self, name: str) -> bool:
        """Whether a name such as "a-b" or "log(x)" also makes sense piece by piece."""
        pieces = [piece.strip() for piece in re.split(SIGNS, name)]
        words = [p for p in pieces if p and p not in CALLABLE and not re.fullmatch(NUMBER, p)]
        return len(pieces) > 1 and bool(words) and all(fold(w) in self._alike for w in words)

    def _placeholder(self, meaning: Column | str) -> str:
        key = f"_{len(self.meanings)}"
        self.meanings[key] = meaning
        return f" {key} "
