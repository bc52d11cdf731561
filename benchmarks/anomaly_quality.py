"""Write the tables of docs/anomalies.md: `python -m benchmarks.anomaly_quality`.

Every detector is fitted without labels on all rows of a set, and scores those rows.
"""

import re
import warnings
from pathlib import Path

import numpy as np
from pyod.models.ecod import ECOD
from sklearn import datasets
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from benchmarks.cases.anomaly import labelled
from benchmarks.data import public
from benchmarks.environment import shared_folder
from leastloss import GaussianDetector

PAGE = Path(__file__).parent.parent / "docs" / "anomalies.md"
PEERS = {
    "Isolation forest": lambda X: -IsolationForest(random_state=0).fit(X).score_samples(X),
    "ECOD": lambda X: ECOD().fit(X).decision_scores_,
    "MinCovDet": lambda X: MinCovDet(random_state=0).fit(scale(X)).dist_,
}


def published_sets():
    for path in sorted((shared_folder() / "data" / "anomaly").glob("*.parquet")):
        yield path.stem, *labelled(path.stem)


def made_sets():
    """Tables of classes. Some are normal, and the others are cut to one row for each twenty."""

    def table(name):
        found = public(f"classify/{name}.parquet")
        return found.drop("label").to_numpy().astype(float), found["label"].to_numpy()

    sources = [
        ("wine", datasets.load_wine(return_X_y=True), [[0, 1], [0, 2], [1, 2]]),
        ("iris", datasets.load_iris(return_X_y=True), [[0, 1], [1, 2]]),
        ("digits", datasets.load_digits(return_X_y=True), [[1], [3], [8]]),
        ("letter", table("letter"), [["A"], ["B", "C", "D"]]),
        ("magic", table("magic"), [["g"]]),
        ("spambase", table("spambase"), [[0]]),
    ]
    for name, (X, y), choices in sources:
        for classes in choices:
            normal = np.isin(y, classes)
            others = np.random.default_rng(0).permutation(X[~normal])[: normal.sum() // 20]
            truth = np.arange(normal.sum() + len(others)) >= normal.sum()
            yield f"{name} {' '.join(map(str, classes))}", np.vstack([X[normal], others]), truth


def measure(X, truth):
    margins = GaussianDetector().fit(X).decision_function(X)
    with warnings.catch_warnings(action="ignore"):  # the peers warn of constant columns
        scores = [-margins, *(peer(X) for peer in PEERS.values())]
    areas = [roc_auc_score(truth, score) for score in scores]
    return [*areas, (margins[~truth] < 0).mean(), (margins[truth] < 0).mean()]


def line(name, size, share, figures):
    *areas, false_alarms, recall = figures
    best = f"{max(areas):.3f}"
    cells = [f"**{best}**" if f"{area:.3f}" == best else f"{area:.3f}" for area in areas]
    return [name, size, share, *cells, f"{false_alarms:.1%}", f"{recall:.0%}"]


def markdown(sets):
    titles = ["Set", "Size", "Anomalies", "leastloss", *PEERS, "False alarms", "Recall"]
    lines, found = [titles, ["---"] + ["--:"] * (len(titles) - 1)], []
    for name, X, truth in sets:
        found.append(measure(X, truth))
        lines.append(line(name, f"{len(X):,} x {X.shape[1]}", f"{truth.mean():.1%}", found[-1]))
    lines.append(line("Mean", "", "", np.mean(found, axis=0)))
    lines.append(line("Median", "", "", np.median(found, axis=0)))
    return "".join(["\n", *(f"| {' | '.join(cells)} |\n" for cells in lines), "\n"])


if __name__ == "__main__":
    text = PAGE.read_text()
    for mark, sets in ("published", published_sets()), ("made", made_sets()):
        place = rf"(?s)(?<=<!-- {mark} -->\n).*?(?=<!-- end -->)"
        text = re.sub(place, markdown(sets), text, count=1)
    PAGE.write_text(text)
