"""Writes the pages under docs/reference from the code. Run it with `make docs`."""

import inspect
import os
import re
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import Any, get_args
from unittest.mock import patch

import typer
from typer.testing import CliRunner

import edgerig
from edgerig.analysis.metrics.catalogue import BOUND_METRICS, KIND_METRICS, SECTIONS
from edgerig.cli import app
from edgerig.scenario.template import template
from edgerig_gateway.registry import DISPATCHERS, FORECASTERS, POLICIES

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Generated from the code by docs/generate.py. Change the code, then: make docs -->"


def table(headings: list[str], rows: Iterable[Iterable[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


def leaf_commands(group: Any, words: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaf_commands(command, (*words, name))
        elif not command.hidden:
            yield (*words, name), command


def choices_in(annotation: Any) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return [each.value for each in annotation]
    return [choice for part in get_args(annotation) for choice in choices_in(part)]


def option_table(command: Any) -> str:
    parameters = inspect.signature(command.callback).parameters
    shown = [option for option in command.params if not option.hidden]
    rows = (option_row(option, choices_in(parameters[option.name].annotation)) for option in shown)
    return table(["Argument or option", "Meaning"], rows)


def option_row(option: Any, choices: list[str]) -> tuple[str, str]:
    if option.param_type_name == "argument":
        name = option.metavar or option.name.upper()
    elif option.is_flag:
        name = ", ".join(option.opts)
    else:
        name = f"{', '.join(option.opts)} {option.metavar or 'VALUE'}"
    notes = [re.sub(r"\[default: (.*)\]", r"Default: \1.", option.help or "")]
    if choices:
        notes.append(f"One of: {', '.join(choices)}.")
    if option.required:
        notes.append("Required.")
    elif option.default is not None and option.default is not False:
        notes.append(f"Default: {option.default}.")
    return f"`{name}`", " ".join(notes)


def commands() -> Iterator[str]:
    program = typer.main.get_command(app)
    yield "# Command reference"
    yield (
        "The exit status is 0 on success, 1 when a run or a check failed, 2 for bad input, and 130 "
        "after Ctrl-C. Where a command has `--json`, standard output is then one JSON object. "
        "Progress and logs go to standard error. Every command has `--help`."
    )
    yield option_table(program)
    for words, command in sorted(leaf_commands(program)):
        yield f"## edgerig {' '.join(words)}"
        if not command.params:  # a board command: the agent's own parser has its options
            with patch.dict(os.environ, COLUMNS="100"):
                yield f"```text\n{CliRunner().invoke(app, [*words, '--help']).stdout}```"
            continue
        yield inspect.cleandoc(command.help)
        yield option_table(command)
        yield "<!-- not run: an example with made-up file names -->"
        yield f"```sh\n{command.epilog.removeprefix('Example: ')}\n```"


def scenario() -> Iterator[str]:
    yield "# Scenario reference"
    yield (
        "This is the file that `edgerig init` writes. It has every key with its default. A key "
        "that is commented out shows an example. [Scenarios](../scenario.md) explains its use."
    )
    yield f"```toml\n{template()}```"


def metrics() -> Iterator[str]:
    yield "# Metric reference"
    yield (
        "These are the numbers in a run's summary. Use their keys with `--expect`, and with "
        "`--figure` in `compare`. A dot leads into a part of the summary. In JSON a ratio is "
        "from 0 to 1, and any other unit is the one that ends the key. "
        "[Reading the results](../metrics.md) explains them."
    )
    for title, section in SECTIONS.items():
        yield f"## {title}"
        rows = ((f"`{m.key}`", m.heading, m.meaning, m.better or "") for m in section)
        yield table(["Key", "Shown as", "Meaning", "Better"], rows)
    yield "## The bound"
    yield "[`edgerig bound`](../bound.md) and `compare --bound` give these. A summary does not."
    rows = ((f"`{m.key}`", m.heading, m.meaning, m.better or "") for m in BOUND_METRICS.values())
    yield table(["Key", "Shown as", "Meaning", "Better"], rows)
    yield "## By kind of task"
    yield "Each entry of `per_kind` has these. Name one as `per_kind.NAME.KEY`."
    rows = ((f"`{m.key}`", m.heading, m.meaning, m.better or "") for m in KIND_METRICS.values())
    yield table(["Key", "Shown as", "Meaning", "Better"], rows)


def methods() -> Iterator[str]:
    yield "# Method reference"
    yield "These methods are built in. You can also [write your own](../plugins.md)."
    for title, chosen_by, page, registry in (
        ("Policies", "--policy", "offloading", POLICIES),
        ("Dispatchers", "--dispatcher", "dispatch", DISPATCHERS),
        ("Forecasters", "forecast.method", "forecast", FORECASTERS),
    ):
        yield f"## {title}"
        yield f"Choose one with `{chosen_by}`. [The guide](../{page}.md) has the details."
        yield f"| Name | Description |\n|---|---|\n{registry.table_rows().rstrip()}"


def signature(name: str, function: Any) -> str:
    """Without annotations, whose spelling changes between versions of Python and NumPy."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(bare)))


def written_docstring(thing: Any) -> str:
    """Dataclasses and named tuples make up a docstring where there is none."""
    text = inspect.cleandoc(thing.__doc__ or "")
    return "" if text.startswith(f"{getattr(thing, '__name__', '')}(") else text


def members(kind: type) -> Iterator[tuple[str, str]]:
    for name, member in vars(kind).items():
        if name.startswith("_") or name in inspect.get_annotations(kind):
            continue
        if inspect.isfunction(member):
            yield f"`{signature(name, member)}`", written_docstring(member)
        elif hasattr(member, "__get__"):
            yield f"`{name}`", written_docstring(member)


def python() -> Iterator[str]:
    yield "# Python reference"
    yield (
        "Everything here comes with `import edgerig`. The functions mirror the "
        "[commands](commands.md), and the classes are what they return or what a "
        "[plug-in](../plugins.md) meets."
    )
    for name in sorted(edgerig.__all__, key=lambda name: (name[0].isupper(), name)):
        thing = getattr(edgerig, name)
        yield f"## edgerig.{name}"
        if inspect.isfunction(thing):
            yield f"`{signature(name, thing)}`"
        yield written_docstring(thing)
        if inspect.isclass(thing):
            if fields := [f"`{key}`" for key in inspect.get_annotations(thing) if key[0] != "_"]:
                yield f"Fields: {', '.join(fields)}."
            if rows := list(members(thing)):
                yield table(["Member", "Meaning"], rows)


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join([NOTICE, *filter(None, page())]) + "\n"
        for page in (commands, scenario, metrics, methods, python)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
