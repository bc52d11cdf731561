"""Reading a table and printing figures."""

import json

import pandas as pd


def read(path, **options):
    return pd.read_csv(path, engine="pyarrow", **options)


def at_most(size, frame):
    return frame.sample(min(len(frame), size), random_state=0)


def report(**metrics):
    """In the form that a command's --json has."""
    print(json.dumps({"metrics": {key: float(value) for key, value in metrics.items()}}))
