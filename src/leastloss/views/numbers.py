"""Numbers written for people: in cells, in sentences and along axes."""

import math
from collections.abc import Sequence

from leastloss.views.summary import Style

MISSING = "–"


def number(value: float | None, style: Style = "number") -> str:
    """Write `value` to about four significant digits, but never round a whole digit away."""
    if value is None or math.isnan(value):
        return MISSING
    if math.isinf(100 * value if style == "percent" else value):
        return "∞" if value > 0 else "-∞"
    match style:
        case "number":
            return _significant(value, 4)
        case "count":
            return f"{value:z,.0f}"
        case "percent":
            nearly_all = 0.999 < value < 1
            return _significant(100 * value, 4 if nearly_all else 3) + "%"
        case "p_value":
            return "<0.001" if value < 0.001 else f"{value:.3f}"


def brief(value: float, largest: float, style: Style = "number") -> str:
    """Write one of many values, to the decimals that give the `largest` two or three digits."""
    if style == "percent":
        return f"{value:z.0%}" if largest >= 1 else f"{value:z.1%}"
    if style != "number" or not 1e-3 <= largest < 1e15:
        return number(value, style)
    decimals = max(2 - math.floor(math.log10(largest)), 0) - (0.5 <= largest < 1)
    return f"{value:z,.{decimals}f}"


def tick_labels(ticks: Sequence[float], style: Style = "number") -> list[str]:
    """Write an axis's round values briefly and in one unit, each in full: there is no offset."""
    values = [100 * tick if style == "percent" else tick for tick in ticks]
    sizes = [abs(value) for value in values if value] or [1.0]
    if max(sizes) >= 1e15 or min(sizes) < 1e-6:
        labels = [f"{value:z.12g}" for value in values]
    elif max(sizes) < 10_000:  # these may be years, which take no separator
        labels = [_trimmed(f"{value:z.10f}") for value in values]
    else:
        labels = _abbreviated(values)
    return [label + "%" for label in labels] if style == "percent" else labels


def _significant(value: float, digits: int) -> str:
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if not -6 <= int(exponent) < 15:
        return f"{_trimmed(mantissa)}e{int(exponent)}"
    text = f"{value:,.{max(digits - 1 - int(exponent), 0)}f}"
    # Zeros that come of rounding are digits like any other: 0.90003 is 0.9000, but 0.9 is 0.9.
    is_exact = math.isclose(float(f"{mantissa}e{exponent}"), value, rel_tol=1e-12)
    return _trimmed(text) if is_exact else text


def _abbreviated(values: Sequence[float]) -> list[str]:
    """Use the largest unit in which one decimal tells the whole of every value."""
    for unit, suffix in [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")]:
        if max(map(abs, values)) >= unit and all(value % (unit / 10) == 0 for value in values):
            return [_trimmed(f"{value / unit:,.1f}") + suffix if value else "0" for value in values]
    return [_trimmed(f"{value:z,.6f}") for value in values]


def _trimmed(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text
