"""The board's commands. They use argparse, since a board has neither typer nor rich.

Each has a row in COMMANDS and a module of the same name, which is imported only when it runs.
The module defines EXAMPLE, `add_arguments(parser)` and `run(arguments)`.
"""

import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.libraries import explaining_missing_libraries
from edgerig_protocol.systems import require_linux

COMMANDS = {
    "agent": "Run this board as a device of a testbed.",
    "worker": "Run this machine as a fog or cloud worker.",
    "probe": "Show what this board can measure.",
    "doctor": "Find what would spoil an experiment on this board, and how to fix it.",
    "calibrate": "Measure this board's speed, power and link, and save them as a profile.",
}
INTERRUPTED = 130


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def _parser(program: str, description: str, example: str) -> _Parser:
    epilog, layout = f"Example: {program} {example}", RawDescriptionHelpFormatter
    return _Parser(program, None, description, epilog, formatter_class=layout, allow_abbrev=False)


def run_command(name: str, words: Sequence[str], program: str) -> None:
    with explaining_missing_libraries():
        module = import_module(f"{__name__}.{name}")
    parser = _parser(f"{program} {name}", COMMANDS[name], module.EXAMPLE)
    module.add_arguments(parser)
    arguments = parser.parse_args(words)
    if name != "worker":
        require_linux(name, "run it on the board")
    module.run(arguments)


def main(words: Sequence[str], program: str) -> int:
    table = "\n".join(f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items())
    parser = _parser(program, f"commands:\n{table}", "probe")
    parser.add_argument("command", choices=COMMANDS, help="each has its own --help")
    try:
        run_command(parser.parse_args(words[:1] or ["--help"]).command, words[1:], program)
    except (InputError, RunError) as error:
        print(f"edgerig: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
