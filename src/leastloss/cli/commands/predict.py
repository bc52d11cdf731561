from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import leastloss
from leastloss.cli.options import OUTPUT, READING, Table, with_options
from leastloss.cli.running import check_outputs, given, plain_errors


def _declaration(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that --save wrote.")],
    table: Table,
) -> None:
    """Apply a saved model to a table. Without -o, the rows go to standard output as CSV.

    \b
    Example:
      leastloss predict flats.model new-flats.csv -o priced.xlsx
    """


def _command(model: Path, table: Path, output: Path | None, **options: Any) -> None:
    from leastloss.tables.write import write_table

    with plain_errors():
        check_outputs([model, table], output)
        write_table(leastloss.predict(model, table, **given(options)), output)


predict = with_options(_command, _declaration, OUTPUT | READING)
