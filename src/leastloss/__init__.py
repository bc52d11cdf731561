"""Classical machine learning: pick a loss and minimise it.

Names are imported when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from leastloss.errors import InputError as InputError
    from leastloss.estimators.linear_regression import LinearRegression as LinearRegression
    from leastloss.estimators.ridge import Ridge as Ridge
    from leastloss.estimators.scaler import Scaler as Scaler

_HOMES = {
    "InputError": "errors",
    "LinearRegression": "estimators.linear_regression",
    "Ridge": "estimators.ridge",
    "Scaler": "estimators.scaler",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leastloss' has no attribute {name!r}")
    return getattr(import_module(f"leastloss.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
