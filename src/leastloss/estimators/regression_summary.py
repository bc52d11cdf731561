"""The figures that describe a least-squares fit as a whole."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import fdtrc

from leastloss.solvers.covariance import Covariance
from leastloss.solvers.linear import LinearFit

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class RegressionSummary:
    """A plain record that prints as a table. What cannot be estimated is NaN."""

    n: int
    df_model: int
    df_residual: int
    residual_sd: float
    r_squared: float  # about zero, where there is no intercept
    adjusted_r_squared: float
    f_statistic: float  # Wald's, under the chosen covariance
    f_p_value: float
    log_likelihood: float
    aic: float
    bic: float
    cov_type: str | None
    redundant: list[str]
    terms: "pl.DataFrame" = field(compare=False)

    @classmethod
    def of(
        cls,
        fit: LinearFit,
        target: int,
        covariance: Covariance | None,
        redundant: list[str],
        terms: "pl.DataFrame",
    ) -> "RegressionSummary":
        about, rss = fit.moments, fit.rss[target]
        n, k = about.count, fit.rank + fit.has_intercept
        df = n - k if n > k else np.nan
        total, noise = about.squares[len(fit.coef) + target], about.rounding[len(fit.coef) + target]
        with np.errstate(divide="ignore"):
            likelihood = (about.log_weight - n * (np.log(2 * np.pi * rss / n) + 1)) / 2
        unexplained = rss / total if total > noise**2 else np.nan
        f = covariance.wald(fit.coef[:, target]) if covariance else np.nan
        return cls(
            n=n,
            df_model=fit.rank,
            df_residual=n - k,
            residual_sd=float(np.sqrt(rss / df * n / about.weight)),
            r_squared=float(1 - unexplained),
            adjusted_r_squared=float(1 - unexplained * (n - fit.has_intercept) / df),
            f_statistic=f,
            f_p_value=float(fdtrc(fit.rank, covariance.df, f)) if covariance else np.nan,
            log_likelihood=float(likelihood),
            aic=float(2 * k - 2 * likelihood),
            bic=float(np.log(n) * k - 2 * likelihood),
            cov_type=covariance.kind if covariance else None,
            redundant=redundant,
            terms=terms,
        )

    def __repr__(self) -> str:
        names = ["term", *(repr(name)[1:-1] for name in self.terms["term"])]  # escapes made visible
        width = max(map(len, names))
        rows = [self.terms.columns[1:]]
        rows += [
            ["" if v is None else f"{v:.5g}" for v in row[1:]] for row in self.terms.iter_rows()
        ]
        lines = [
            f"Least squares on {self.n:,} rows; standard errors: {self.cov_type or 'none'}",
            "",
            *(
                (name.ljust(width) + "".join(f"{cell:>13}" for cell in row)).rstrip()
                for name, row in zip(names, rows, strict=True)
            ),
            "",
            f"R2 {self.r_squared:.4f} (adjusted {self.adjusted_r_squared:.4f}), "
            f"residual SD {self.residual_sd:.5g} on {self.df_residual:,} degrees of freedom",
            f"F {self.f_statistic:.5g} (p = {self.f_p_value:.3g}), "
            f"AIC {self.aic:.1f}, BIC {self.bic:.1f}",
        ]
        if self.redundant:
            lines.append(f"Redundant, given the columns before them: {self.redundant}")
        return "\n".join(lines)
