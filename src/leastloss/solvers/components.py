"""Principal components: the orthonormal axes V that minimise ‖C − CVV'‖² for the centred rows C.

They are the eigenvectors of C'C, or follow from those of CC' if that is smaller. But squaring
loses the components that are far smaller than the first. If any of those is wanted, the axes come
from an SVD instead: of C, or of a triangular R with R'R = C'C.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular

from leastloss.arrays import Floats, Ints
from leastloss.errors import InputError
from leastloss.kernels.householder import triangular_factor
from leastloss.rows.base import Block, Rows, require_room
from leastloss.solvers.eigen import eigenpairs
from leastloss.solvers.factor import WELL_CONDITIONED, condition, factor_scatter
from leastloss.solvers.lanczos import block_width, distinct_eigenpairs, largest_eigenpairs
from leastloss.solvers.linear import Problem
from leastloss.solvers.minimum_norm import resolved_svd
from leastloss.solvers.moments import Moments, column_moments, moments
from leastloss.solvers.qr import triangular_root
from leastloss.solvers.slabs import Slabs, narrower_slabs
from leastloss.solvers.sparse_slabs import SparseSlabs

SOLVERS = "auto", "covariance_eigh", "randomized", "full"

_ROUGH_REACH = 1e3  # the ratio of variances that products in float32 can be trusted over
_ROUGH_WORK = 1e8  # multiplications: fewer take no time in float64
_USUAL_STEPS = 12  # of Lanczos' method, on a spectrum that falls away

Wanted = int | float
"""A count of components, or a share of the variance to exceed."""


@dataclass(frozen=True)
class Components:
    moments: Moments
    axes: Floats  # (components, columns)
    squares: Floats  # the scatter along each axis: 0 where it is only the input's rounding
    left: float  # the scatter along no axis
    solver: str


def principal_components(
    rows: Rows, wanted: Wanted, solver: str = "auto", seed: int = 0
) -> Components:
    """`solver` says which way to try first. Every way gives the same answer, to rounding."""
    n, d = rows.n_rows, rows.n_columns
    small = min(n, d)
    is_sparse = rows.thin() is not None
    steps = _lanczos_steps(small, wanted, solver, is_sparse)
    if not steps:
        require_room(small**2)
    by_slabs = steps > 0 or n < d
    rough = solver != "full" and not is_sparse and small > 15 and n * d * small > _ROUGH_WORK

    about = column_moments(rows) if by_slabs else moments(rows, rough)
    if about.count < 2:
        raise InputError("Components need at least two rows, but there is only 1 sample.")
    if not len(_varying(about)):
        return _finished(about, wanted, np.empty(0), np.empty((d, 0)), "full")
    rough &= about.epsilon == np.finfo(np.float32).eps

    def by_products(about: Moments, rough: bool) -> Components | None:
        if by_slabs:
            return _from_slabs(narrower_slabs(rows, about, rough), about, wanted, steps, seed)
        return _from_scatter(about, wanted, rough)

    if rough:
        if found := by_products(about, rough=True):
            return found
        about = about if by_slabs else moments(rows)
    if solver != "full" and (found := by_products(about, rough=False)):
        return found
    return _from_svd(rows, about, wanted)


def _lanczos_steps(size: int, wanted: Wanted, solver: str, is_sparse: bool) -> int:
    """As many passes as cost what the whole product would, or none if those would be too few."""
    if not isinstance(wanted, int) or solver not in ("auto", "randomized"):
        return 0
    steps = size // (100 + 4 * block_width(wanted))
    if is_sparse and size > 20 * block_width(wanted) + 200:
        steps = max(min(steps, 100), _USUAL_STEPS)
    if solver == "randomized":
        return max(steps, 4 * _USUAL_STEPS)
    return steps if steps >= _USUAL_STEPS else 0


def _from_scatter(about: Moments, wanted: Wanted, rough: bool) -> Components | None:
    columns = _varying(about)
    squares, within = _eigenpairs(_part(about.scatter, columns), wanted, len(columns), about)
    axes = _spread_out(within, columns, about)
    return _if_resolved(about, wanted, squares, axes, rough, "covariance_eigh")


def _from_slabs(
    slabs: Slabs | SparseSlabs, about: Moments, wanted: Wanted, steps: int, seed: int
) -> Components | None:
    most = min(about.count - 1, len(_varying(about)))
    found = None
    if steps:
        count = min(int(wanted), most)
        times, width = slabs.gram_times, slabs.width
        if isinstance(slabs, SparseSlabs) and count < width - 1:
            found = distinct_eigenpairs(times, width, count, about.squares.sum() / width, seed)
        found = found or largest_eigenpairs(times, width, count, steps, slabs.epsilon, seed)
    squares, axes = found or _eigenpairs(slabs.gram(), wanted, most, about)
    if slabs.is_transposed:  # these are scores, and C' takes them to the axes
        axes = slabs.times(axes)
        axes /= np.maximum(np.sqrt(np.einsum("ij,ij->j", axes, axes)), np.finfo(float).tiny)
    solver = "randomized" if found else "gram_eigh" if slabs.is_transposed else "covariance_eigh"
    return _if_resolved(about, wanted, squares, axes, slabs.rough, solver)


def _from_svd(rows: Rows, about: Moments, wanted: Wanted) -> Components:
    columns = _varying(about)
    if rows.n_rows < len(columns):
        root = Problem(rows, about, True).centred(rows.gather())[:, columns]
    else:
        root = _root(rows, about, columns)
    _, singular, within = resolved_svd(root, about.rounding[columns])
    squares = singular**2
    count = _count(wanted, squares, squares.sum())
    axes = _spread_out(_uncorrelated(within[:, :count], root), columns, about)
    return _finished(about, wanted, squares[:count], axes, "full", squares[count:].sum())


def _uncorrelated(axes: Floats, root: Floats) -> Floats:
    """An error of 1e-16 along a huge component would swamp a tiny one's scores, so take it out."""
    R = triangular_factor(root @ axes)
    return solve_triangular(R / R.diagonal()[:, None], axes.T, trans="T").T


def _root(rows: Rows, about: Moments, columns: Ints) -> Floats:
    """R of these columns. Cholesky's rounding ignores their scales, but not their collinearity."""
    if about.scatter.ndim == 2:
        scatter = _part(about.scatter, columns)
        factor = factor_scatter(scatter, about.rounding[columns])
        if factor.rank == len(columns) and condition(scatter, factor) <= WELL_CONDITIONED:
            return cholesky(scatter)
    root = triangular_root(Problem(rows.view(Block.counted), about, True))
    return root if len(columns) == len(root) else triangular_factor(root[:, columns])


def _eigenpairs(
    product: Floats, wanted: Wanted, most: int, about: Moments
) -> tuple[Floats, Floats]:
    """The wanted ones, largest first, but no more than `most`."""
    size = len(product)
    if isinstance(wanted, int) and (steps := size // (4 * block_width(wanted))) >= _USUAL_STEPS:
        count, epsilon = min(wanted, most), float(np.finfo(float).eps)
        if found := largest_eigenpairs(product.__matmul__, size, count, steps, epsilon, seed=0):
            return found
    if isinstance(wanted, int) and size > max(50, 6 * wanted):  # so few that bisection is quicker
        last = [size - min(wanted, most), size - 1]
        values, vectors = eigh(product.T, subset_by_index=last, check_finite=False)
        return values[::-1], vectors[:, ::-1]
    return eigenpairs(
        product, lambda values: min(_count(wanted, values, about.squares.sum()), most)
    )


def _count(wanted: Wanted, squares: Floats, total: float) -> int:
    if isinstance(wanted, int):
        return wanted
    return int(np.count_nonzero(np.cumsum(squares) <= wanted * total)) + 1


def _if_resolved(
    about: Moments, wanted: Wanted, squares: Floats, axes: Floats, rough: bool, solver: str
) -> Components | None:
    """The components, if each stands clear of the product's rounding and of the input's."""
    reach = _ROUGH_REACH if rough else WELL_CONDITIONED
    noise = np.maximum(about.rounding**2 @ axes**2, squares[0] / reach)
    if not (squares > noise).all():
        return None
    left = about.squares.sum() - squares.sum()
    return _finished(about, wanted, squares, axes, solver, max(left, 0.0))


def _finished(
    about: Moments, wanted: Wanted, squares: Floats, axes: Floats, solver: str, left: float = 0.0
) -> Components:
    """Make up the count with axes along which nothing varies, and settle the signs."""
    d, found = axes.shape
    if (lacking := (wanted if isinstance(wanted, int) else 1) - found) > 0:
        others = np.random.default_rng(0).standard_normal((d, lacking))
        for _ in range(2):
            others = np.linalg.qr(others - axes @ (axes.T @ others))[0]
        squares, axes, left = np.append(squares, np.zeros(lacking)), np.hstack([axes, others]), 0.0
    # The largest loading is positive. Of near ties the first counts, so rounding cannot decide.
    sizes = np.abs(axes)
    leading = (sizes >= (1 - 1e-4) * sizes.max(axis=0)).argmax(axis=0)
    signs = np.sign(axes[leading, np.arange(len(squares))])
    return Components(about, (axes * signs).T, squares, float(left), solver)


def _varying(about: Moments) -> Ints:
    return np.flatnonzero(np.sqrt(about.squares) > about.rounding)


def _part(scatter: Floats, columns: Ints) -> Floats:
    return scatter if len(columns) == len(scatter) else scatter[np.ix_(columns, columns)]


def _spread_out(within: Floats, columns: Ints, about: Moments) -> Floats:
    """Axes over some columns, as axes over all."""
    if len(columns) == len(about.origin):
        return within
    axes = np.zeros((len(about.origin), within.shape[1]))
    axes[columns] = within
    return axes
