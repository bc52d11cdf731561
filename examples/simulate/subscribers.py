"""Write subscribers.csv. It is simulated: no row describes anybody real."""

from pathlib import Path

import numpy as np
import polars as pl


def subscribers(rng, n=800):
    pulls = {"Monthly": 0.0, "Yearly": -1.3, "Two years": -2.2}
    contract = rng.choice(list(pulls), n, p=[0.55, 0.3, 0.15])
    months, fee = rng.integers(1, 72, n), rng.normal(45, 12, n).clip(15)
    calls, hours = rng.poisson(1.3, n), rng.gamma(6, 3, n)
    autopay = rng.random(n) < 0.45
    log_odds = (
        -0.8
        + np.array([pulls[name] for name in contract])
        - 0.04 * (months - 30)
        + 0.045 * (fee - 45)
        + 0.65 * (calls - 1)
        - 0.06 * (hours - 18)
        - 0.7 * autopay
    )
    return pl.DataFrame(
        {
            "id": [f"S{number:04}" for number in range(1, n + 1)],
            "contract": contract,
            "months": months,
            "fee": fee.round(2),
            "support_calls": calls,
            "hours": pl.Series(hours.round(1)).scatter(rng.choice(n, 20, replace=False), None),
            "autopay": np.where(autopay, "yes", "no"),
            "region": rng.choice(["North", "South", "East", "West"], n),
            "status": np.where(rng.logistic(size=n) < log_odds, "left", "stayed"),
        }
    )


if __name__ == "__main__":
    table = subscribers(np.random.default_rng(0))
    table.write_csv(Path(__file__).parent.parent / "subscribers.csv")
