"""Write ratings.csv and films.csv. They are simulated: no row describes anything real."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

NOUNS = {
    "Action": ["Pursuit", "Strike", "Convoy", "Siege", "Getaway"],
    "Comedy": ["Mix-Up", "Holiday", "In-Laws", "Picnic", "Roommate"],
    "Drama": ["Inheritance", "Harvest", "Verdict", "Letter", "Promise"],
    "Horror": ["Cellar", "Haunting", "Crypt", "Whisper", "Curse"],
    "Romance": ["Waltz", "Courtship", "Serenade", "Kiss", "Rendezvous"],
    "Sci-Fi": ["Orbit", "Android", "Nebula", "Signal", "Colony"],
}
ADJECTIVES = ["Amber", "Eleventh", "Borrowed", "Northern", "Paper", "Crooked", "Distant", "Velvet"]


def films(rng):
    """The table, and a row of genre indicators for each film."""
    names = [
        (g, f"The {a} {noun}")
        for g, (_, own) in enumerate(NOUNS.items())
        for noun in own
        for a in ADJECTIVES
    ]
    main, titles = zip(*(names[at] for at in rng.permutation(len(names))), strict=True)
    has = np.eye(len(NOUNS), dtype=bool)[list(main)] | (rng.random((len(names), len(NOUNS))) < 0.08)
    table = {
        "film": [f"F{number:03}" for number in range(1, len(names) + 1)],
        "title": titles,
        "genres": ["|".join(np.array(list(NOUNS))[row]) for row in has],
        "year": rng.integers(1975, 2025, len(names)),
    }
    return pl.DataFrame(table), has


def ratings(rng, ids, genres, n_viewers=300, n_unreleased=5):
    n = len(ids) - n_unreleased
    traits = np.column_stack([genres[:n], rng.normal(0, 0.6, (n, 2))])  # two are in no table
    quality = rng.normal(0, 0.4, n)
    fame = rng.normal(0, 0.8, n) + quality
    rows = []
    for viewer in range(1, n_viewers + 1):
        liking, generosity = traits @ rng.normal(0, 0.6, traits.shape[1]), rng.normal(0, 0.35)
        count = int(np.clip(rng.lognormal(3.1, 0.5), 5, 80))
        for film in np.argsort(fame + 1.5 * liking + rng.gumbel(size=n))[-count:]:
            stars = 2.9 + generosity + quality[film] + liking[film] + rng.normal(0, 0.5)
            day = date(2024, 1, 1) + timedelta(int(rng.integers(700)))
            rows.append((viewer, ids[int(film)], int(np.clip(round(stars), 1, 5)), day))
    table = pl.DataFrame(rows, ["viewer", "film", "stars", "watched"], orient="row")
    return table.sort("watched", "viewer", "film")


if __name__ == "__main__":
    rng, folder = np.random.default_rng(0), Path(__file__).parent.parent
    table, genres = films(rng)
    table.write_csv(folder / "films.csv")
    ratings(rng, table["film"], genres).write_csv(folder / "ratings.csv")
