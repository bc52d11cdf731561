"""What `leastloss regress TABLE --target COL` does, as a pandas and scikit-learn script.

Like the command, it compares least squares and ridge on the target and on its log, by five-fold
cross-validation on at most 50,000 rows, and fits the best to all rows. With "nested" it also
repeats the choice inside each fold, as the command does. It leaves out the command's tamed
features, intervals and standard errors.

Arguments: TABLE COL ENGINE [nested]
"""

import json
import sys

import numpy as np
import pandas as pd
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

path, target, engine, *nested = sys.argv[1:]
X = pd.read_csv(path, engine=engine).drop(columns="id")
y = X.pop(target)

numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
labels = OneHotEncoder(
    drop="first", max_categories=100, handle_unknown="infrequent_if_exist", sparse_output=False
)
columns = make_column_transformer(
    (numbers, make_column_selector(dtype_include="number")), remainder=labels
)
plain = [LinearRegression(), RidgeCV(np.logspace(-3, 5, 17))]
logged = [TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp) for model in plain]
pipeline = Pipeline([("columns", columns), ("model", plain[0])])
validation = {"cv": KFold(5, shuffle=True, random_state=0), "scoring": "neg_mean_absolute_error"}
search = GridSearchCV(pipeline, {"model": plain + logged}, refit=bool(nested), **validation)

sample = X.sample(min(len(X), 50_000), random_state=0)
score = search.fit(sample, y[sample.index]).best_score_
if nested:
    score = cross_val_score(search, sample, y[sample.index], **validation).mean()
pipeline.set_params(**search.best_params_).fit(X, y)
print(json.dumps({"metrics": {"mae": -score}}))
