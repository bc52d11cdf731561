"""Classical machine learning: pick a loss and minimise it.

Names are imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leastloss.errors import InputError as InputError
    from leastloss.estimators.by_loss import best_constant as best_constant
    from leastloss.estimators.content_recommender import ContentRecommender as ContentRecommender
    from leastloss.estimators.fama_macbeth import FamaMacBeth as FamaMacBeth
    from leastloss.estimators.gaussian_detector import GaussianDetector as GaussianDetector
    from leastloss.estimators.huber import HuberRegressor as HuberRegressor
    from leastloss.estimators.implicit_factorization import (
        ImplicitFactorization as ImplicitFactorization,
    )
    from leastloss.estimators.kmeans import KMeans as KMeans
    from leastloss.estimators.linear_regression import LinearRegression as LinearRegression
    from leastloss.estimators.linear_svc import LinearSVC as LinearSVC
    from leastloss.estimators.logistic import LogisticRegression as LogisticRegression
    from leastloss.estimators.matrix_factorization import MatrixFactorization as MatrixFactorization
    from leastloss.estimators.pca import PCA as PCA
    from leastloss.estimators.quantile import QuantileRegressor as QuantileRegressor
    from leastloss.estimators.ridge import Ridge as Ridge
    from leastloss.estimators.scaler import Scaler as Scaler
    from leastloss.estimators.svc import SVC as SVC
    from leastloss.estimators.walk_forward import WalkForward as WalkForward
    from leastloss.jobs.classify.job import classify as classify
    from leastloss.jobs.cluster.job import cluster as cluster
    from leastloss.jobs.detect.job import detect as detect
    from leastloss.jobs.forecast.job import forecast as forecast
    from leastloss.jobs.recommend.job import recommend as recommend
    from leastloss.jobs.reduce.job import reduce as reduce
    from leastloss.jobs.regress.job import regress as regress
    from leastloss.jobs.result import Result as Result
    from leastloss.jobs.result import load as load
    from leastloss.jobs.result import predict as predict

_HOMES = {
    "InputError": "errors",
    "LinearRegression": "estimators.linear_regression",
    "Ridge": "estimators.ridge",
    "Scaler": "estimators.scaler",
    "QuantileRegressor": "estimators.quantile",
    "HuberRegressor": "estimators.huber",
    "best_constant": "estimators.by_loss",
    "LogisticRegression": "estimators.logistic",
    "LinearSVC": "estimators.linear_svc",
    "SVC": "estimators.svc",
    "KMeans": "estimators.kmeans",
    "PCA": "estimators.pca",
    "GaussianDetector": "estimators.gaussian_detector",
    "MatrixFactorization": "estimators.matrix_factorization",
    "ImplicitFactorization": "estimators.implicit_factorization",
    "ContentRecommender": "estimators.content_recommender",
    "FamaMacBeth": "estimators.fama_macbeth",
    "WalkForward": "estimators.walk_forward",
    "regress": "jobs.regress.job",
    "classify": "jobs.classify.job",
    "cluster": "jobs.cluster.job",
    "reduce": "jobs.reduce.job",
    "detect": "jobs.detect.job",
    "recommend": "jobs.recommend.job",
    "forecast": "jobs.forecast.job",
    "predict": "jobs.result",
    "load": "jobs.result",
    "Result": "jobs.result",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leastloss' has no attribute {name!r}")
    return getattr(import_module(f"leastloss.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
