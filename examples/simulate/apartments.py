"""Write apartments.csv. It is simulated: no row describes anything real."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl


def apartments(rng, n=400):
    premiums = {"Riverside": 0.0, "Old Town": 0.25, "Northgate": -0.15, "Parkview": 0.1}
    district = rng.choice(list(premiums), n, p=[0.35, 0.2, 0.25, 0.2])
    rooms = rng.choice([1, 2, 3, 4, 5], n, p=[0.15, 0.3, 0.3, 0.18, 0.07])
    area = (18 + 19 * rooms) * rng.lognormal(0, 0.16, n)
    floor, age = rng.integers(0, 12, n), rng.integers(0, 90, n)
    balcony, day = rng.random(n) < 0.55, rng.integers(0, 1400, n)
    log_price = (
        np.log(190_000)
        + 0.0105 * (area - 70)
        + np.array([premiums[name] for name in district])
        + 0.008 * floor
        - 0.003 * age
        + 0.05 * balcony
        + 0.04 * day / 365
        + rng.normal(0, 0.08, n)
    )
    return pl.DataFrame(
        {
            "id": [f"A{number:04}" for number in range(1, n + 1)],
            "district": district,
            "area": area.round(1),
            "rooms": rooms,
            "floor": floor,
            "age": pl.Series(age).scatter(rng.choice(n, 12, replace=False), None),
            "balcony": np.where(balcony, "yes", "no"),
            "listed": [date(2022, 1, 1) + timedelta(int(days)) for days in day],
            "price": np.exp(log_price).round(-2).astype(int),
        }
    )


if __name__ == "__main__":
    apartments(np.random.default_rng(0)).write_csv(Path(__file__).parent.parent / "apartments.csv")
