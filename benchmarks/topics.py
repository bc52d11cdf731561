"""Finding the topics in `cases/`, and running each in a process of its own."""

import pkgutil
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

from benchmarks import cases
from benchmarks.measure import measure
from benchmarks.table import progress

TOPICS = [module.name for module in pkgutil.iter_modules(cases.__path__)]


def run_topic(topic, words=()):
    """The outcomes of its cases whose work and size hold all the words."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_run_here, topic, words).result()


def _run_here(topic, words):
    outcomes = []
    for case in import_module(f"{cases.__name__}.{topic}").CASES:
        if all(word.lower() in f"{case.work} {case.size}".lower() for word in words):
            outcomes.append(measure(case))
            print(progress(outcomes[-1]), flush=True)
    return outcomes
