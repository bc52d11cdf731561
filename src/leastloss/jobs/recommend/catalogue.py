"""The table of items: their titles and their features."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from leastloss.arrays import Floats
from leastloss.errors import InputError
from leastloss.estimators.ids import Ids
from leastloss.jobs import inputs
from leastloss.tables.features import Columns, prepare
from leastloss.tables.features.wording import listing
from leastloss.tables.table import Table

_MOST_TAGS = 100  # from one column of lists
_SEPARATOR = "[|;,]"


@dataclass(frozen=True)
class Catalogue:
    items: Ids  # those that occur, and then those that only this table has
    titles: pl.Series | None = None
    features: Floats | None = None  # with NaN for an item that the table lacks


def read_catalogue(
    table: Table,
    item: str,
    occurring: Ids,
    title: str | None,
    features: inputs.Names,
    ignore: inputs.Names,
) -> tuple[Catalogue, list[str]]:
    """`item` names the column of ids."""
    item = table.find(item)
    ids = table.column(item, "text")
    rows = np.flatnonzero((ids.is_first_distinct() & ids.is_not_null()).to_numpy())
    items = occurring.including(ids.gather(rows))
    places = np.full(len(items), -1)
    places[items.find(ids.gather(rows))] = np.arange(len(rows))
    if (absent := int((places < 0).sum())) == len(occurring):
        raise InputError(f"None of the items is in the column {item!r} of {table.name}.")

    title = _title_column(table, item) if title is None else table.find(title)
    names = inputs.feature_names(table, features, ignore, [item, *([title] if title else [])])
    matrix, notes = _features(table.columns(names)[rows], inputs.find_all(table, features))
    if len(rows) < table.n_rows:
        spare = table.n_rows - len(rows)
        notes.append(f"Left out {spare:,} rows of {table.name} whose id is missing or repeated.")
    if absent:
        notes.append(f"{table.name} lacks {absent:,} of the items, which count as average ones.")
    titles = (
        table.column(title, "text").gather(rows).extend_constant(None, 1).gather(places)
        if title
        else None
    )
    known = np.vstack([matrix, np.full(matrix.shape[1], np.nan)])[places] if matrix.size else None
    return Catalogue(items, titles, known), table.notes + notes


def _title_column(table: Table, item: str) -> str | None:
    """One that is called so, or else the first whose text is nearly always different."""
    names = [name for name in table.names if name != item]
    for name in names:
        if name.strip().casefold() in ("title", "name"):
            return name
    for name in names:
        column = table.column(name)
        is_text = column.dtype == pl.String and _tags(column) is None
        if is_text and column.n_unique() >= 0.9 * len(column):
            return name
    return None


def _features(frame: pl.DataFrame, keep: list[str]) -> tuple[Floats, list[str]]:
    """An indicator for each tag in a column of lists, and other columns prepared as usual."""
    lists = {c.name: tags for c in frame if c.dtype == pl.String and (tags := _tags(c)) is not None}
    columns = Columns.of(frame.drop(lists), len(frame))
    design = prepare(columns, tame=True, keep=keep)
    parts = [design.matrix(columns)]
    for tags in lists.values():
        counts = tags.group_by("tag").agg(pl.col("row").unique(), pl.len())
        common = counts.sort("len", "tag", descending=[True, False]).head(_MOST_TAGS)
        parts.append(np.zeros((len(frame), len(common))))
        for j, rows in enumerate(common["row"]):
            parts[-1][rows.to_numpy(), j] = 1
    notes = [f"Read {listing(list(lists))} as lists of tags."] if lists else []
    return np.hstack(parts), list(design.notes) + notes


def _tags(column: pl.Series) -> pl.DataFrame | None:
    """Each tag beside its row, if the cells are lists of recurring words: "Action|Comedy"."""
    if not column.str.contains(_SEPARATOR).any():
        return None
    split = pl.col("tag").str.replace_all(_SEPARATOR, "|").str.split("|")
    tags = column.to_frame("tag").with_row_index("row").with_columns(split).explode("tag")
    tags = tags.with_columns(pl.col("tag").str.strip_chars().str.to_lowercase()).filter(
        pl.col("tag") != ""
    )
    return tags if tags["tag"].is_duplicated().sum() > len(tags) / 2 else None
