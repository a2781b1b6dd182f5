"""The `edgerig` command line. Its commands read options, call the layers below, and print."""

import logging
import platform
import sys
from typing import Annotated

import typer

from edgerig import __version__
from edgerig.cli import (
    boards,
    bound,
    check,
    compare,
    data,
    deploy,
    export,
    gateway,
    init,
    members,
    model,
    plot,
    replay,
    report,
    run,
    solve,
    study,
    sweep,
    terminal,
    train,
    virtual_board,
)
from edgerig_protocol.errors import InputError, RunError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_EXPERIMENTS = (run, init, replay, compare, sweep, bound, report, plot, export, check, solve)
_LAB = (gateway, members, deploy, boards)
for _commands in (*_EXPERIMENTS, *_LAB):
    app.add_typer(_commands.app)
for _group in (data, train, model, study):
    app.add_typer(_group.app, name=_group.__name__.rpartition(".")[2])
app.add_typer(virtual_board.app, name="virtual-board")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"edgerig {__version__}")
        raise typer.Exit


@app.callback(epilog="Example: edgerig run --clock virtual --frames 20")
def _edgerig(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Log each step to standard error, with any command.")
    ] = False,
) -> None:
    """A testbed for task offloading in edge computing, on emulated devices or real boards."""
    if verbose:
        terminal.start_logging()
        python = f"Python {platform.python_version()}, {platform.platform()}"
        logging.getLogger(__name__).info("edgerig %s on %s", __version__, python)


def main() -> None:
    try:
        # --verbose belongs to the program, but users also type it after the command.
        sys.argv[1:] = sorted(sys.argv[1:], key=lambda word: word != "--verbose")
        app()  # given no words, it expands `runs/*.db` where the shell does not: on Windows
    except (InputError, RunError) as error:
        print(f"edgerig: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
