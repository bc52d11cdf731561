"""scikit-learn's own checks of its protocol, on every estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from leastloss import (
    PCA,
    SVC,
    GaussianDetector,
    HuberRegressor,
    KMeans,
    LinearRegression,
    LinearSVC,
    LogisticRegression,
    QuantileRegressor,
    Ridge,
    Scaler,
)


def weights_are_not_repeats(reason):
    check = "check_sample_weight_equivalence_on_{}_data"
    return {check.format(kind): reason for kind in ("dense", "sparse")}


# Each estimator, and the checks that it is expected to fail, with the reason.
ESTIMATORS = [
    (LinearRegression(), {}),
    (LinearRegression(solver="qr"), {}),
    (LinearRegression(solver="gradient"), {}),
    (Ridge(), {}),
    (
        Ridge("auto"),
        weights_are_not_repeats("A row is left out whole, but a repeat one at a time."),
    ),
    (Scaler(), {}),
    (Scaler("range"), {}),
    (QuantileRegressor(), {}),
    (HuberRegressor(), {}),
    (KMeans(2), weights_are_not_repeats("Seeds are drawn in row order.")),
    (KMeans("auto"), weights_are_not_repeats("Seeds are drawn in row order.")),
    (PCA(), {}),
    (PCA(2, whiten=True), {}),
    (PCA(1, svd_solver="randomized"), {}),
    (LogisticRegression(), {}),
    (LogisticRegression(C=1), {}),
    (LinearSVC(), {}),
    (LinearSVC(loss="hinge"), {}),
    (SVC(tol=1e-10), {}),
    (SVC(n_landmarks=100, tol=1e-10), {}),
    (GaussianDetector(false_alarm_rate=0.2), {}),  # the checks need some rows to be flagged
    (
        GaussianDetector("diagonal", robust=False, false_alarm_rate=0.2),
        {"check_outliers_fit_predict": "fit_predict allows for each row's pull on a plain fit."},
    ),
]

FAILURES = {repr(estimator): failures for estimator, failures in ESTIMATORS}


@pytest.mark.filterwarnings("ignore::leastloss.estimators.logistic.SeparationWarning")
@parametrize_with_checks(
    [estimator for estimator, _ in ESTIMATORS],
    expected_failed_checks=lambda estimator: FAILURES[repr(estimator)],
)
def test_estimators_keep_scikit_learns_protocol(estimator, check):
    check(estimator)
