"""Compare least squares and ridge, on the target and on its log, and fit the best to all rows.

Arguments: TABLE TARGET
"""

import sys

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline

from benchmarks.scripts.common import at_most, read, report
from benchmarks.scripts.features import features

path, target = sys.argv[1:]
X = read(path).drop(columns="id")
y = X.pop(target)

plain = [LinearRegression(), RidgeCV(np.logspace(-3, 5, 17))]
logged = [TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp) for model in plain]
pipeline = Pipeline([("features", features()), ("model", plain[0])])
validation = {"cv": KFold(5, shuffle=True, random_state=0), "scoring": "neg_mean_absolute_error"}
search = GridSearchCV(pipeline, {"model": plain + logged}, refit=False, **validation)

sample = at_most(50_000, X)
search.fit(sample, y[sample.index])
pipeline.set_params(**search.best_params_).fit(X, y)
report(mae=-search.best_score_)
