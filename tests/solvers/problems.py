"""Awkward regression problems, and independent optima for them."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

KINDS = [
    "normal", "cauchy", "sorted", "ties", "zeros", "rare levels", "uneven spread", "collinear",
    "leverage", "exact",
]  # fmt: skip


def awkward(kind, n, d, seed):
    r = np.random.default_rng(seed)
    X = r.normal(size=(n, d))
    slopes, errors = r.normal(size=d), r.normal(size=n)
    match kind:
        case "cauchy":
            errors = r.standard_cauchy(n)
        case "ties":
            X, slopes, errors = X.round(), slopes.round(), errors.round()
        case "zeros":
            return X, np.where(r.random(n) < 0.7, 0, np.exp(X[:, 0] + errors))
        case "rare levels":
            X[:, 1:] = r.integers(0, max(n // 3, d), n)[:, None] == np.arange(d - 1)
            slopes[1:] *= 100
        case "uneven spread":
            errors *= np.exp(1.5 * X[:, 0])
        case "collinear":
            X[:, -1] = X[:, :-1].sum(axis=1)
        case "leverage":
            X = r.standard_t(1.5, size=(n, d))
        case "exact":
            errors[r.random(n) < 0.8] = 0
    y = X @ slopes + 2 + errors
    order = np.argsort(y) if kind == "sorted" else slice(None)
    return X[order], y[order]


def least_quantile_loss(X, y, q, weights=None, intercept=True):
    """The optimum of the dual linear programme, by HiGHS."""
    A = np.column_stack([np.ones(len(y)), X]) if intercept else X
    w = np.ones(len(y)) if weights is None else weights
    bounds = np.column_stack([(q - 1) * w, q * w])
    tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    found = linprog(
        -y, A_eq=sparse.csr_array(A.T), b_eq=np.zeros(A.shape[1]), bounds=bounds, options=tight
    )
    return -found.fun


def quantile_loss(residuals, q, weights=None):
    return np.maximum(q * residuals, (q - 1) * residuals) @ (
        np.ones(len(residuals)) if weights is None else weights
    )


def huber_objective(residuals, scale, epsilon=1.35, weights=None):
    sizes = np.abs(residuals)
    each = 2 * epsilon * sizes - scale * epsilon**2
    inside = sizes < epsilon * scale
    each[inside] = sizes[inside] ** 2 / scale
    return (scale + each) @ (np.ones(len(sizes)) if weights is None else weights)
