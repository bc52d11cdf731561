"""Run every benchmark and rewrite the table in the docs, or run some and only print them."""

import argparse

from benchmarks.environment import ROOT, key_numba_cache
from benchmarks.table import table, with_table
from benchmarks.topics import TOPICS, run_topic

PAGE = ROOT / "docs/performance.md"

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("topic", nargs="?", choices=TOPICS)
parser.add_argument("words", nargs="*", help="keep the cases whose work and size hold all of these")
arguments = parser.parse_args()

key_numba_cache()
topics = [arguments.topic] if arguments.topic else TOPICS
outcomes = [outcome for topic in topics for outcome in run_topic(topic, arguments.words)]
if not outcomes:
    parser.error("no case matches")
print(f"\n{table(outcomes)}")

if not arguments.topic:
    from benchmarks.machine import machine

    page = with_table(PAGE.read_text("utf-8"), f"{machine()}\n\n{table(outcomes)}")
    PAGE.write_text(page, "utf-8")
