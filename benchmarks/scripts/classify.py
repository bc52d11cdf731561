"""Tune three methods on 3,000 rows, compare them on 20,000, and fit the best to all rows.

Arguments: TABLE TARGET, which has two classes
"""

import sys

import numpy as np
from joblib import parallel_config
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from benchmarks.scripts.common import read, report
from benchmarks.scripts.features import features

path, target = sys.argv[1:]
table = read(path).drop(columns="id")
y = table.pop(target).factorize()[0]
X = features().fit_transform(table)
compared = np.random.default_rng(0).permutation(len(X))[:20_000]
searched, folds = compared[:3_000], StratifiedKFold(5, shuffle=True, random_state=0)
gammas = 1 / (2 * np.array([0.2, 0.4, 0.8, 1.6, 3.2]) ** 2 * X[compared].var(axis=0).sum())


def tuned(model, **grid):
    search = GridSearchCV(model, grid, scoring="roc_auc", cv=folds, refit=False)
    return model.set_params(**search.fit(X[searched], y[searched]).best_params_)


def calibrated_loss(model):
    X_some, y_some = X[compared], y[compared]
    scores = cross_val_predict(model, X_some, y_some, cv=folds, method="decision_function")[:, None]
    return log_loss(y_some, LogisticRegression().fit(scores, y_some).predict_proba(scores))


with parallel_config("threading", n_jobs=-1):
    logistic = tuned(LogisticRegression(), C=[np.inf, 0.001, 0.01, 0.1, 1, 10])
    linear = tuned(LinearSVC(), C=[0.001, 0.03, 1])
    kernel = tuned(SVC(), C=[0.1, 1, 10, 100], gamma=gammas)
    if len(X) > 100_000:  # the quick way, where the command fits an exact kernel to a sample
        landmarks = Nystroem(gamma=kernel.gamma, n_components=300, random_state=0)
        kernel = make_pipeline(landmarks, LinearSVC(C=kernel.C))
    losses = {model: calibrated_loss(model) for model in (logistic, linear, kernel)}

least = min(losses.values())
simplest = next(model for model, loss in losses.items() if loss < 1.02 * least)
simplest.fit(X, y)
report(log_loss=losses[simplest])
