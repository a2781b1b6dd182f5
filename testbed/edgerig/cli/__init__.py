"""The `edgerig` command line. Its commands read options, call the layers below, and print."""

import logging
import platform
import sys
from importlib import import_module
from typing import Annotated

import typer

from edgerig import __version__
from edgerig.cli import terminal
from edgerig.running.processes.garbage_collector import lasting_imports
from edgerig_protocol.errors import InputError, RunError

# The modules that hold commands, in the order of the help.
_RUNS = ("run", "init", "replay", "compare", "sweep", "bound")
_RESULTS = ("report", "plot", "export", "check", "solve")
_LAB = ("gateway", "members", "deploy", "boards")
_GROUPS = ("data", "train", "model", "study", "virtual-board")
_MODULES = (*_RUNS, *_RESULTS, *_LAB, *_GROUPS)


def program(first_word: str | None = None) -> typer.Typer:
    """All commands, or only one module's if the first word is a command of that module's name."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(epilog="Example: edgerig run --clock virtual --frames 20")(_edgerig)
    alone = first_word in _MODULES and first_word not in _LAB
    for name in _MODULES:
        if name == first_word or not alone:
            commands = import_module(f"{__name__}.{name.replace('-', '_')}").app
            app.add_typer(commands, name=name if name in _GROUPS else None)
    return app


def __getattr__(name: str) -> typer.Typer:
    """`app` is the program with all its commands."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return program()


def _print_version(asked: bool) -> None:
    if asked:
        print(f"edgerig {__version__}")
        raise typer.Exit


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
    # --verbose belongs to the program, but users also type it after the command.
    sys.argv[1:] = sorted(sys.argv[1:], key=lambda word: word != "--verbose")
    try:
        with lasting_imports():
            app = program(*sys.argv[1:2])
        app()  # given no words, it expands `runs/*.db` where the shell does not: on Windows
    except (InputError, RunError) as error:
        print(f"edgerig: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
