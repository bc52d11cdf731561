from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from leastloss.cli.options import MEMORY, OUTPUT, READING, Table, with_options
from leastloss.cli.running import (
    check_outputs,
    compile_notice,
    given,
    imported,
    plain_errors,
    progress_bar,
)


def _declaration(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that --save wrote.")],
    table: Table,
    restore: Annotated[
        bool | None,
        Option("--restore", help="For reduce: turn pc1, pc2… back into the original columns."),
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", help="For recommend: how many items for each user.")
    ] = None,
    fundamentals: Annotated[
        Path | None, Option(metavar="TABLE", help="For forecast: the latest company reports.")
    ] = None,
) -> None:
    """Apply a saved model to a table.

    Without -o, the rows go to standard output as CSV.

    \b
    Example:
      leastloss predict flats.model new-flats.csv -o priced.xlsx
    """


def _command(model: Path, table: Path, output: Path | None, **options: Any) -> None:
    from leastloss.tables.write import write_table

    with plain_errors():
        others = [value for value in options.values() if isinstance(value, Path)]
        check_outputs([model, table, *others], output)
        result = imported("load")(model)
        with (
            compile_notice() if result.model.compiles else nullcontext(),
            progress_bar() if output else nullcontext(),
        ):
            write_table(result.predict_pieces(table, **given(options)), output)


predict = with_options(_command, _declaration, OUTPUT | READING | MEMORY)
