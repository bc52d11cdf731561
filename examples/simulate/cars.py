"""Write cars.csv. It is simulated: no row describes anything real."""

from pathlib import Path

import numpy as np
import polars as pl

# Each column's mean, its response to size, sportiness and age, its own noise, and its decimals.
COLUMNS = {
    "length": (440, [30, 2, -2], 8, 0),
    "width": (180, [7, 2, -1], 2.5, 0),
    "height": (152, [7, -7, 0], 3.5, 0),
    "weight": (1450, [230, 30, -20], 70, 0),
    "boot": (450, [95, -55, 0], 40, 0),
    "power": (125, [14, 28, -5], 9, 0),
    "top_speed": (200, [4, 21, -3], 7, 0),
    "acceleration": (9.5, [0.1, -1.7, 0.3], 0.55, 1),
    "consumption": (6.8, [0.8, 0.6, 0.5], 0.35, 1),
    "age": (8, [0, 0, 2.5], 0.7, 0),
    "mileage": (110_000, [3000, -4000, 31_000], 12_000, -3),
}


def cars(rng, n=300):
    traits = rng.normal(size=(n, 3)).clip(-2.5, 2.5)
    table = {"id": [f"C{number:03}" for number in range(1, n + 1)]}
    for name, (mean, response, noise, decimals) in COLUMNS.items():
        values = (mean + traits @ response + rng.normal(0, noise, n)).round(decimals)
        table[name] = values if decimals > 0 else values.astype(int)
    table["fuel"] = np.where(traits @ [1, -1, 0] + rng.normal(0, 1, n) > 0.7, "diesel", "petrol")
    return pl.DataFrame(table)


if __name__ == "__main__":
    cars(np.random.default_rng(0)).write_csv(Path(__file__).parent.parent / "cars.csv")
