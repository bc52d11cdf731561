"""How a command runs: outputs checked first, progress on a terminal, errors as one message."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import typer

import leastloss
from leastloss import progress
from leastloss.cli.options import OUTPUTS, READING, SCALE, with_options
from leastloss.errors import InputError

_IN_MEMORY = "recommend", "forecast"  # a row means nothing to them apart from the others


def job(declaration: Callable[..., None]) -> Callable[..., None]:
    """Make a command that passes its options to the job function of the same name.

    The declaration gives only the job's own options and its help.
    """

    def command(
        save: Path | None, report: Path | None, output: Path | None, json: bool, **options: Any
    ) -> None:
        with plain_errors():
            inputs = [value for value in options.values() if isinstance(value, Path)]
            check_outputs(inputs, output, save, report)
            options = given(options)
            options["table"] = _read_ahead(options)
            with compile_notice(), progress_bar():
                result = imported(declaration.__name__)(**options)
                for write, path in (
                    (result.save, save),
                    (result.report, report),
                    (result.write, output),
                ):
                    if path:
                        progress.report(f"Writing {path.name}")
                        write(path)
            _print(result, json)

    scale = {} if declaration.__name__ in _IN_MEMORY else SCALE
    return with_options(command, declaration, OUTPUTS | READING | scale)


def imported(name: str) -> Any:
    """One of the package's functions. Garbage collection starts here, and skips the imports."""
    function = getattr(leastloss, name)
    gc.freeze()
    gc.enable()
    return function


def _read_ahead(options: dict[str, Any]) -> Any:
    """The table as a `Source`, which the other cores parse while one imports the job."""
    from leastloss.jobs.source import Source

    shared = {name: options[name] for name in READING | SCALE if name in options}
    return Source.of(options["table"], **shared).started()


def _print(result: "leastloss.Result", json: bool) -> None:
    from leastloss.views.terminal import print_summary

    try:
        if json:
            typer.echo(result.to_json())
        else:
            print_summary(result.summary)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        raise
    except OSError as error:
        raise InputError(f"Cannot write standard output: {error.strerror}.") from error


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Without those that were left out, so that each default is stated once, in the job."""
    return {name: value for name, value in options.items() if value is not None}


def check_outputs(inputs: list[Path], rows: Path | None, *others: Path | None) -> None:
    from leastloss.tables import write
    from leastloss.tables.pieces import find_files

    if rows:
        write.check_table_format(rows)
    write.check_outputs(
        [path for path in (rows, *others) if path],
        [*inputs, *(file for path in inputs for file in find_files(path))],
    )


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError) as error:
        from leastloss.views.text import plain

        out_of_memory = "There is not enough memory. Use fewer rows or columns."
        typer.echo(
            f"Error: {plain(str(error)) if isinstance(error, InputError) else out_of_memory}",
            err=True,
        )
        raise typer.Exit(2) from None


@contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    from leastloss.views.text import plain

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        current = {"Starting": bar.add_task("Starting", total=None)}

        def show(doing: str, done: float, total: float | None) -> None:
            if doing not in current:
                bar.remove_task(current.popitem()[1])
                current[doing] = bar.add_task(plain(doing), total=total)
            bar.update(current[doing], completed=done)

        with progress.listening(show):
            yield


@contextmanager
def compile_notice() -> Iterator[None]:
    from numba.core import event

    @cache
    def say_once() -> None:
        typer.echo("Compiling for this processor. Later runs will start faster.", err=True)

    class Notice(event.Listener):
        def on_start(self, _: Any) -> None:
            say_once()

        def on_end(self, _: Any) -> None:
            """Nothing to add."""

    with event.install_listener("numba:compile", Notice()):
        yield
