"""Write shoppers.csv. It is simulated: no row describes anyone real."""

from pathlib import Path

import numpy as np
import polars as pl

# Age, visits a month, basket, share bought on discount, and the odds of each channel.
KINDS = [
    (41, 4, 95, 0.15, [0.6, 0.3, 0.1]),  # the weekly shop
    (27, 14, 22, 0.12, [0.2, 0.1, 0.7]),  # little and often
    (66, 9, 35, 0.48, [0.9, 0.1, 0.0]),  # bargain hunters
    (48, 2, 190, 0.40, [0.1, 0.8, 0.1]),  # bulk buyers
]


def shoppers(rng, n=500):
    kind = rng.choice(len(KINDS), n, p=[0.38, 0.28, 0.21, 0.13])
    age, visits, basket, discount = np.array([KINDS[k][:4] for k in kind]).T
    age = (age + rng.normal(0, 6, n)).clip(18).round().astype(int)
    return pl.DataFrame(
        {
            "id": [f"S{number:04}" for number in range(1, n + 1)],
            "age": pl.Series(age).scatter(rng.choice(n, 9, replace=False), None),
            "visits": (visits * rng.lognormal(0, 0.2, n)).round(1),
            "basket": (basket * rng.lognormal(0, 0.2, n)).round(2),
            "discounted": (discount + rng.normal(0, 0.06, n)).clip(0).round(2),
            "channel": [rng.choice(["store", "web", "app"], p=KINDS[k][4]) for k in kind],
            "newsletter": rng.choice(["yes", "no"], n),
        }
    )


if __name__ == "__main__":
    shoppers(np.random.default_rng(0)).write_csv(Path(__file__).parent.parent / "shoppers.csv")
