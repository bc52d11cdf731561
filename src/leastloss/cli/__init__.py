"""The command line: arguments in, exit status out. `--help` imports nothing heavy."""

from importlib import import_module
from pkgutil import iter_modules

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
    app.command(_name)(getattr(import_module(f"leastloss.cli.commands.{_name}"), _name))


def main() -> None:
    app()
