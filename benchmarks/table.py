"""Outcomes as a Markdown table, and its place in the docs."""

from operator import attrgetter

START, END = "<!-- table: written by make bench -->", "<!-- end of table -->"
COLUMNS = [
    "Work", "Size", "leastloss", "Fastest peer", "Its time", "scikit-learn",
    "Ratio", "Target", "Objective gap", "Peak memory",
]  # fmt: skip


def table(outcomes):
    rows = [COLUMNS, ["---"] * len(COLUMNS)]
    rows += [[_cells(outcome).get(column, "") for column in COLUMNS] for outcome in outcomes]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def with_table(page, text):
    """The page with `text` in place of whatever stood between its markers."""
    return f"{page[: page.index(START)]}{START}\n\n{text}\n\n{page[page.index(END) :]}"


def progress(outcome):
    """Every contender's time and score, of which the table keeps only some."""
    lines = [f"{outcome.work}, {outcome.size}"]
    for entry in filter(None, [outcome.ours, *outcome.peers]):
        score = "" if entry.score is None else f"{entry.score:.10g}"
        lines.append(f"    {entry.name:<32}{_duration(entry.seconds):>10}    {score}")
    return "\n".join(lines)


def _cells(outcome):
    ours, absent = outcome.ours, ", ".join(outcome.not_installed)
    cells = {"Work": outcome.work, "Size": outcome.size}
    if ours is None:
        return cells | {"leastloss": "skipped: no data"}
    cells |= {"leastloss": _duration(ours.seconds), "Peak memory": _memory(outcome)}
    note = f"(not installed: {absent})" if absent else ""
    if not outcome.peers:
        return cells | {"Fastest peer": note}

    fastest = min(outcome.peers, key=attrgetter("seconds"))
    ratio, gap = fastest.seconds / ours.seconds, _gap(ours.score, fastest.score)
    reference = [peer.seconds for peer in outcome.peers if peer.name.split()[0] == "scikit-learn"]
    return cells | {
        "Fastest peer": f"{fastest.name} {note}".strip(),
        "Its time": _duration(fastest.seconds),
        "scikit-learn": _duration(min(reference)) if reference else "",
        "Ratio": f"{_rounded(ratio)}x",
        "Target": _verdict(outcome, ratio, gap),
        "Objective gap": "" if gap is None else "0" if abs(gap) < 1e-12 else f"{gap:+.1e}",
    }


def _gap(ours, theirs):
    return None if ours is None else (ours - theirs) / (abs(theirs) or 1.0)


def _verdict(outcome, ratio, gap):
    if outcome.target is None:
        return ""
    met = ratio >= outcome.target and (gap is None or gap <= outcome.tolerance)
    return f"{outcome.target:g}x, {'met' if met else '**missed**'}"


def _memory(outcome):
    beside = f" (input {_bytes(outcome.input_bytes)})" if outcome.input_bytes else ""
    return _bytes(outcome.peak_bytes) + beside


def _duration(seconds):
    return _in_units(seconds, {"s": 1, "ms": 1e-3, "µs": 1e-6})


def _bytes(count):
    return _in_units(count, {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1})


def _in_units(amount, units):
    """In the first unit that it reaches, or else the last."""
    name = next((name for name, unit in units.items() if amount >= unit), list(units)[-1])
    return f"{_rounded(amount / units[name])} {name}"


def _rounded(number):
    return f"{float(f'{number:.3g}'):,g}"
