"""The options that commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def _option(kind: Any, metavar: str, help: str, *names: str) -> Any:
    return Annotated[kind | None, Option(*names, metavar=metavar, help=help)]


Table = Annotated[
    Path,
    Argument(
        metavar="TABLE",
        help="A CSV, Excel or Parquet file, a folder or pattern, or - for standard input.",
    ),
]
Features = Annotated[str | None, Option(metavar="A,B", help="Use only these columns.")]
Ignore = Annotated[str | None, Option(metavar="A,B", help="Leave these columns out.")]
Seed = Annotated[
    int | None, Option(metavar="N", help="For folds, samples and random starts. 0 by default.")
]
Target = Annotated[str | None, Option(metavar="COL", help="The column to predict.")]
Loss = Annotated[
    str | None, Option(metavar="NAME", help="squared (the default), absolute, huber or quantile.")
]
Quantile = Annotated[
    float | None, Option(metavar="Q", help="The quantile to predict, between 0 and 1.")
]
Scale = Annotated[
    bool | None,
    Option(help="Give every column the same spread (the default), or keep its units."),
]

_ROWS = _option(
    Path, "ROWS", "Write the rows with their answers: .csv, .parquet or .xlsx.", "--output", "-o"
)
OUTPUT = {"output": _ROWS}
OUTPUTS = {
    "save": _option(Path, "MODEL", "Save the model, for predict."),
    "report": _option(Path, "PAGE.html", "Write a page that explains the result."),
    **OUTPUT,
    "json": Annotated[bool, Option("--json", help="Print the summary as JSON.")],
}
MEMORY = {"memory": _option(str, "SIZE", "Stream a table that needs more than this, such as 1GB.")}
SCALE = MEMORY | {
    "scheduler": _option(str, "ADDRESS", "Fit on the Dask cluster with this scheduler."),
    "workers": _option(int, "N", "Fit on this many Dask workers, started on this machine."),
}
READING = {
    "sheet": _option(str, "NAME", "The workbook's sheet, by name or number."),
    "decimal": _option(str, "MARK", "The decimal mark: . or ,"),
    "date_format": _option(str, "FORMAT", "How dates are written, such as %d/%m/%Y."),
    "encoding": _option(str, "NAME", "The text's encoding, such as cp1250."),
    "separator": _option(str, "CHAR", "The character between cells, or tab."),
    "header": _option(int, "LINE", "The line with the column names, or 0 for none."),
    "missing": _option(list[str], "WORD", "A word that means missing. May be repeated."),
    "text": _option(list[str], "COL", "A column to read as text. May be repeated."),
}


def with_options(
    command: Callable[..., None], own: Callable[..., Any], shared: dict[str, Any]
) -> Any:
    """Give `command` the help and the named parameters of `own`, and then the shared options."""
    parameters = [p for p in inspect.signature(own).parameters.values() if p.kind != p.VAR_KEYWORD]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in shared.items()
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = own.__doc__
    return command
