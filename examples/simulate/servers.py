"""Write servers.csv. It is simulated: no row describes anything real."""

from pathlib import Path

import numpy as np
import polars as pl


def servers(rng, n=600):
    requests = rng.normal(420, 90, n)
    cpu = 8 + 0.1 * requests + rng.normal(0, 2.5, n)
    memory = 9 + 0.012 * requests + rng.normal(0, 0.9, n)
    temperature = 38 + 0.4 * cpu + rng.normal(0, 1.2, n)
    latency = 20 + 35 * rng.lognormal(0, 0.7, n)
    version = rng.choice(["v4.1", "v4.2", "v4.3"], n, p=[0.15, 0.55, 0.3])

    # Most faults leave every value in its usual range, and show only in the combination.
    faulty = rng.choice(n, 14, replace=False)
    runaway, fan, leak, stall, forgotten = np.split(faulty, [4, 8, 11, 13])
    cpu[runaway] += rng.uniform(16, 24, 4)
    temperature[runaway] += 7
    temperature[fan] += rng.uniform(7, 12, 4)
    memory[leak] += rng.uniform(5, 9, 3)
    latency[stall] = rng.uniform(1500, 3000, 2)
    version[forgotten] = "v2.0"
    memory[forgotten] -= 3
    gaps = rng.choice(np.setdiff1d(np.arange(n), faulty), 15, replace=False)
    return pl.DataFrame(
        {
            "server": [f"S{number:03}" for number in range(1, n + 1)],
            "version": version,
            "requests": requests.round().astype(int),
            "cpu": cpu.round(1),
            "memory": memory.round(1),
            "temperature": pl.Series(temperature.round(1)).scatter(gaps, None),
            "latency": latency.round(1),
            "fault": np.where(np.isin(np.arange(n), faulty), "yes", "no"),
        }
    )


if __name__ == "__main__":
    servers(np.random.default_rng(0)).write_csv(Path(__file__).parent.parent / "servers.csv")
