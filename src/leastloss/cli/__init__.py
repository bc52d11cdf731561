"""The command line: arguments in, exit status out. `--help` imports nothing heavy."""

import gc
import signal
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from leastloss.cli import commands

_ORDER = "regress", "classify", "cluster", "reduce", "detect", "recommend", "forecast", "predict"

app = typer.Typer(
    help="Classical machine learning, from a raw table to an answer that can be trusted.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in sorted((module.name for module in iter_modules(commands.__path__)), key=_ORDER.index):
    _command = getattr(import_module(f"leastloss.cli.commands.{_name}"), _name)
    app.command(_name, short_help=_command.__doc__.partition("\n\n")[0])(_command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"leastloss {version('leastloss')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Being told to stop then unwinds like Ctrl-C, so that temporary files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.disable()  # until `running.imported`
    try:
        app(prog_name="leastloss")
    finally:
        gc.freeze()  # or Python would search every module for cycles on its way out
