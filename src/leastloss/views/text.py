"""The user's own text, made harmless and made to fit."""

import re
import textwrap

_BREAKS = re.compile(r"[\t\n\r\u2028\u2029]+")
# Control codes, switches of writing direction, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    r"""Put `text` on one line with its control characters spelt out, such as `\x1b` for escape.

    Brackets stay as they are: write the result to a stream, or give it to Rich as a `Text`.
    """
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", text))


def shortened(text: str, length: int) -> str:
    """Cut from the middle, since labels that start alike differ at the end."""
    if len(text) <= length:
        return text
    tail = (length - 1) // 2
    return f"{text[: length - 1 - tail]}…{text[len(text) - tail :]}"


def wrapped(label: str, length: int) -> str:
    """The label on at most two lines of `length` characters."""
    first, *rest = textwrap.wrap(plain(label), length) or [""]
    if not rest:
        return first
    return first + "\n" + shortened(plain(label).removeprefix(first).strip(), length)


def longest_line(labels: list[str]) -> int:
    return max((len(line) for label in labels for line in label.splitlines()), default=0)
