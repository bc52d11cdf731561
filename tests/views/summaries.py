"""Summaries to render: a realistic one, and one with the same text in every field."""

import numpy as np
from msgspec.structs import replace

from leastloss.views.summary import (
    Axis,
    Bars,
    Estimate,
    Estimates,
    Grid,
    Heading,
    Heatmap,
    Histogram,
    Metric,
    Plot,
    Section,
    Series,
    Summary,
)

HOSTILE = '_<script>f()</script>[red]$x^$"\x1b[2J'
HOSTILE_SHOWN = r'_<script>f()</script>[red]$x^$"\x1b[2J'

EFFECTS = {
    "living_area (per 505)": 24_310.4,
    "overall_quality (per 1.4)": 17_840.2,
    "neighborhood: Stone Brook (vs North Ames)": 16_120.9,
    "neighborhood: Northridge Heights (vs North Ames)": 13_407.3,
    "basement_area (per 441)": 10_950.1,
    "year_built (per 30)": 9_480.6,
    "kitchen_quality: Excellent": 8_722.5,
    "sale_condition: Abnormal": -8_104.8,
    "overall_condition (per 1.1)": 6_215.2,
    "garage_cars (per 0.76)": 4_630.7,
    "neighborhood: Edwards (vs North Ames)": -4_277.4,
    "lot_area (per 7,880)": 3_390.3,
    "fireplaces (per 0.65)": 2_501.9,
    "bedrooms (per 0.83)": -1_873.2,
    "central_air: No": -1_120.6,
}
NOTES = [
    "Left out 3 rows that have no price.",
    "Set aside order and parcel_id, which identify rows.",
    "Set aside utilities, which is the same in nearly every row.",
    "Filled 490 missing values of lot_frontage with the median, 68, and marked them.",
    "Filled 159 missing values of garage_year with the median and marked them.",
    "Pooled 4 rare levels of neighborhood.",
    "Treated 'Brick' and 'brick ' in exterior as one level.",
    "Turned sale_date into a number of years.",
    "Tamed lot_area, porch_area and 6 more columns, which have a few extreme values.",
    "Modelled the logarithm of price, and corrected the predictions to be means.",
    "Chose ridge among 5 candidates by five-fold cross-validation.",
    "Standard errors allow for errors of unequal size (HC3).",
]


def house_prices():
    rng = np.random.default_rng(0)
    predicted = rng.lognormal(12, 0.38, 2927)
    actual = predicted * np.exp(0.08 * rng.standard_t(5, len(predicted)))
    errors = dict(zip(EFFECTS, rng.uniform(600, 2600, len(EFFECTS)).tolist(), strict=True))
    effects = [
        Estimate(term, value, value - 2 * errors[term], value + 2 * errors[term], value * shift)
        for (term, value), shift in zip(
            EFFECTS.items(), rng.normal(1, 0.15, 15).tolist(), strict=True
        )
    ]
    return Summary(
        title="A model of price",
        source="ames.csv",
        answer=(
            "On rows that it had not seen, the model predicts price to within 13,412 on average, "
            "against 58,240 for always guessing the mean. It explains 92.1% of the variation. "
            "living_area, overall_quality and neighborhood matter most."
        ),
        rows_read=2930,
        rows_used=2927,
        metrics=[
            Metric("mae", "Average error (MAE)", 13_412.3, 58_240.1),
            Metric("rmse", "Root mean squared error", 22_455.8, 79_887.4),
            Metric("r2", "Variation explained", 0.9213, style="percent"),
            Metric("coverage", "Inside the 95% interval", 0.9481, style="percent"),
        ],
        baseline_label="always the mean",
        highlights=Grid(
            [Heading("term", "text"), Heading("effect"), Heading("from"), Heading("to")],
            [[effect.label, effect.value, effect.low, effect.high] for effect in effects[:8]],
        ),
        notes=NOTES,
        terms=Grid(
            [
                Heading("term", "text"),
                *map(Heading, ["estimate", "std_error", "statistic"]),
                Heading("p_value", "p_value"),
                *map(Heading, ["ci_low", "ci_high"]),
            ],
            [[e.label, e.value, errors[e.label], None, 0.0002, e.low, e.high] for e in effects],
        ),
        sections=[
            Section(
                "What moves price",
                "Each dot is the change in price for a typical step in one column, with the "
                "others held fixed. Its bar is a 95% interval.",
                [Estimates(Axis("Change in price"), effects, "Least squares", "Huber")],
            ),
            _accuracy(predicted, actual),
            _influence(rng),
            _coverage(),
            _learning_curve(),
            _candidates(),
        ],
    )


def _accuracy(predicted, actual):
    ends = [float(predicted.min()), float(predicted.max())]
    against_actual = [
        Series("Held-out rows", predicted.tolist(), actual.tolist()),
        Series("Perfect prediction", ends, ends, "guide"),
    ]
    residuals = [
        Series("", predicted.tolist(), (actual - predicted).tolist()),
        Series("", ends, [0, 0], "guide"),
    ]
    return Section(
        "How close the predictions come",
        "Each row is predicted by a model that never saw it. Errors grow with price.",
        [
            Plot(Axis("Predicted price"), Axis("Actual price"), against_actual),
            Plot(Axis("Predicted price"), Axis("Actual minus predicted"), residuals),
        ],
    )


def _influence(rng):
    rows, leverage = [1499, 2181, 2182, 182, 1554], [0.52, 0.31, 0.29, 0.12, 0.14]
    residual, cook = [-9.1, -7.2, -6.9, -5.4, 4.2], [1.2134, 0.4127, 0.3318, 0.0712, 0.0533]
    series = [
        Series("Other rows", rng.beta(1.5, 40, 1500).tolist(), rng.normal(size=1500).tolist()),
        Series("Most influential", leverage, residual, names=[f"row {row}" for row in rows]),
    ]
    return Section(
        "Rows that pull hardest",
        "These rows change the fit more than any others. Check that they are right.",
        [
            Plot(Axis("Leverage"), Axis("Standardised residual"), series),
            Grid(
                [Heading("Row", "text"), Heading("Leverage"), Heading("Cook's distance")],
                [list(cells) for cells in zip(rows, leverage, cook, strict=True)],
            ),
        ],
        shows_rows=True,
    )


def _coverage():
    stated = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
    series = [
        Series("Held-out rows", stated, [0.56, 0.66, 0.75, 0.83, 0.91, 0.948], "line"),
        Series("As stated", [0.5, 1], [0.5, 1], "guide"),
    ]
    return Section(
        "Whether the intervals hold",
        "A 95% prediction interval should hold 95% of new rows. These held 94.8%, and the "
        "narrower intervals are a little cautious.",
        [Plot(Axis("Stated coverage", "percent"), Axis("Actual coverage", "percent"), series)],
    )


def _learning_curve():
    sizes = [75, 150, 300, 600, 1200, 2340]
    series = [
        Series("Held out", sizes, [24_100, 19_300, 16_400, 14_700, 13_800, 13_400], "line"),
        Series("Training", sizes, [6_200, 8_900, 10_800, 11_900, 12_500, 12_700], "line"),
    ]
    return Section(
        "Whether more rows would help",
        "The two errors have nearly met, so better columns would help more than more rows.",
        [Plot(Axis("Training rows", "count", log=True), Axis("Average error"), series)],
    )


def _candidates():
    rows = [
        ["Least squares", 17_020.4, 29_310.2, "clearly worse"],
        ["Ridge", 16_744.1, 28_870.9, "clearly worse"],
        ["Ridge, log target, tamed columns", 13_412.3, 22_455.8, "chosen"],
        ["Least squares, log target, tamed columns", 13_530.6, 22_610.3, "within noise"],
    ]
    headings = [
        Heading("Model", "text"),
        Heading("MAE"),
        Heading("RMSE"),
        Heading("Verdict", "text"),
    ]
    return Section(
        "The models compared",
        "The simplest model within noise of the best was chosen.",
        [Grid(headings, rows, marked=2)],
    )


def saying(text):
    """A summary with `text` in every field that holds text."""
    axis = Axis(text)
    grid = Grid([Heading(text, "text"), Heading("n")], [[text, 1.5]], marked=0)
    series = [Series(text, [1, 2], [3, 4], mark, [text, text]) for mark in ("points", "line")]
    estimates = Estimates(axis, [Estimate(text, 1, 0.5, 1.5, 2)], text, text)
    return Summary(
        title=text,
        source=text,
        answer=text,
        rows_read=2,
        rows_used=1,
        metrics=[Metric(text, text, 1.0, 2.0)],
        baseline_label=text,
        highlights=grid,
        notes=[text],
        terms=grid,
        sections=[Section(text, text, [grid, Plot(axis, axis, series), estimates])],
    )


def bare():
    """A summary with nothing that is optional."""
    return Summary("Title", "table.csv", "The answer.", 5, 5, [], "", None, [])


def gallery(text=""):
    """A summary with every kind of chart that `house_prices` lacks, and `text` in their labels."""
    rng = np.random.default_rng(0)
    x, y, names = Axis(text or "First"), Axis(text or "Second"), list(EFFECTS)[:8]
    bell = Series("Normal", [-2, -1, 0, 1, 2], [5, 24, 40, 24, 5], "line")
    histograms = [
        Histogram(Axis(text or name), y, np.linspace(-3, 3, 13).tolist(), heights, [bell])
        for name, heights in zip(names, rng.uniform(0, 40, (8, 12)).tolist(), strict=True)
    ]
    amounts = {text or "Before": [3, -1, None, 2], "After": [4, 1, 2, 2.5]}
    walk = rng.normal(size=900).cumsum().tolist()
    arrows = Series("", *rng.normal(size=(2, 8)).tolist(), "arrows", [text or n for n in names])
    cloud = Series("", *rng.normal(size=(2, 500)).tolist())
    classes, loadings = [text or "no", "yes"], rng.uniform(-1, 1, (5, 8)).tolist()
    exhibits = {
        "Tiles": histograms[:6],
        "Histogram": histograms[:1],
        "Bars": [Bars(x, [text or name for name in names[:4]], amounts)],
        "Dates": [
            Plot(Axis("", dates=True), y, [Series("", [*range(18000, 18900)], walk, "line")])
        ],
        "Arrows": [Plot(x, y, [cloud, arrows])],
        "Clusters": [clusters(100)],
        "Few clusters": [clusters(6), clusters(3)],
        "Confusion": [
            Heatmap("Actual", "Predicted", classes, classes, [[80, 5], [9, 1200]], "count")
        ],
        "Loadings": [Heatmap("", text, list("abcde"), names, loadings, marked=(1, 2))],
    }
    sections = [Section(title, "What it shows.", charts) for title, charts in exhibits.items()]
    return replace(bare(), sections=sections)


def clusters(count):
    rng = np.random.default_rng(0)
    groups = rng.uniform(0, 40, (count, 2, 1)) + rng.normal(size=(count, 2, 3000 // count))
    series = [Series(f"Cluster {index}", *group.tolist()) for index, group in enumerate(groups)]
    return Plot(Axis("x"), Axis("y"), series)
