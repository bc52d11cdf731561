"""Names beside points, kept clear of each other, of the named points and of the axes' labels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from leastloss.views.canvas import CHARACTER, LINE, MUTED
from leastloss.views.text import plain, shortened

_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_GAPS = (5, 16, 32, 48, 64, 80)  # between a point and its name; beyond the first, a line joins them
_BACKING = {"facecolor": "white", "alpha": 0.65, "linewidth": 0, "pad": 0.5}


def name_points(axes: Axes, named: list[tuple[str, float, float]]) -> None:
    """Write each name in the nearest free place, and leave out one that has none."""
    named = [(name, x, y) for name, x, y in named if name and np.isfinite([x, y]).all()]
    centres = [axes.transData.transform((x, y)) for _, x, y in named]
    taken = [Bbox([centre - 3, centre + 3]) for centre in centres]
    for (name, x, y), centre in zip(named, centres, strict=True):
        text = shortened(plain(name), 18)
        half = np.array([CHARACTER * len(text) + 2, LINE - 2]) / 2
        for gap, offset in ((gap, way * (half + gap)) for gap in _GAPS for way in _DIRECTIONS):
            place = Bbox([centre + offset - half, centre + offset + half])
            inside = axes.bbox.count_contains(place.corners()) == 4
            if inside and not place.count_overlaps(taken):
                taken.append(place)
                _write(axes, text, (x, y), offset, joined=gap > _GAPS[0])
                break


def _write(
    axes: Axes, text: str, point: tuple[float, float], offset: np.ndarray, joined: bool
) -> None:
    line = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 4}
    axes.annotate(
        text,
        point,
        tuple(offset),
        textcoords="offset points",
        ha="center",
        va="center",
        bbox=_BACKING,
        arrowprops=line if joined else None,
        zorder=5,
    )
