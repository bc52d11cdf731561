"""Faults in the prices that would mislead a backtest.

They are reported and not mended: a mend would use what was only known later.
"""

from collections.abc import Iterator

import numpy as np

from leastloss.arrays import Floats, Ints
from leastloss.jobs.forecast.backtest import Backtest
from leastloss.jobs.forecast.calendar import DAY, counted
from leastloss.jobs.forecast.panel import Panel

_LEAST_JUMP = 1.35  # a split of 3 for 2 is beyond this, even on a good day
_TYPICAL_MOVES = 7  # times the median move, which makes about five standard deviations
_GRACE = 6 * DAY  # an asset that misses only the table's last few days has not left


def jumps(panel: Panel) -> tuple[Ints, Floats]:
    """The rows that end a suspicious move, the largest first, and the moves as returns."""
    earlier, later = panel.steps
    ratio = panel.level[later] / panel.level[earlier]
    size = np.abs(np.log(np.maximum(ratio, 1e-9)))
    found = np.flatnonzero(size > max(np.log(_LEAST_JUMP), _TYPICAL_MOVES * np.median(size)))
    found = found[np.argsort(-size[found], kind="stable")]
    return later[found], ratio[found] - 1


def stops(panel: Panel) -> Ints:
    """The last row of each asset that leaves before the table ends, the earliest first."""
    last = np.sort(len(panel) - 1 - np.unique(panel.asset[::-1], return_index=True)[1])
    times = panel.calendar.times
    return last[times[panel.date[last]] < times[-1] - _GRACE]


def on_jumps(panel: Panel) -> list[str]:
    """Nothing, or a sentence that counts the jumps and one that quotes the largest."""
    rows, moves = jumps(panel)
    if not len(rows):
        return []
    count, date = counted(len(rows), "suspicious jump"), panel.calendar.label(panel.date[rows[0]])
    return [
        f"{count}, as an unadjusted split would leave, kept as given.",
        f"The largest: {panel.name(rows[0])}, {moves[0]:+.0%} on {date}.",
    ]


def warnings(test: Backtest) -> Iterator[str]:
    panel = test.panel
    if n_stops := len(stops(panel)):
        yield (
            f"Prices stop early for {counted(n_stops, 'asset')}. Each is sold at its last price, "
            "and the money earns the average return. To count a final loss, add it as a last row."
        )
    else:
        yield "No asset ever leaves the table, which suggests survivorship bias."
    ended = test.made[test.timing.exit[panel.date[test.made]] < len(panel.calendar)]
    if n_unscored := int(np.isnan(test.realised[ended]).sum()):
        note = f"Unscored for want of a price to buy or sell at: {counted(n_unscored, 'forecast')}."
        if n_unscored > len(ended) / 5 and not test.recipe.layout.every:
            note += " If the assets' dates differ, pool them with --every."
        yield note
