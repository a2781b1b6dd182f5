"""The commands, code and scenarios in the README and the manual work as they are written.

A page's blocks run in order, in a folder that holds examples/ and runs/first.db. A comment before a
block changes that:

    <!-- file: NAME -->       the block is saved under that name
    <!-- not run: REASON -->  its commands are only parsed, and its Python only compiled
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import edgerig
from edgerig.cli import app
from edgerig.scenario.loading import load_scenario

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^(?:<!-- (file|not run): ([^\n]+) -->\s+)?```(\w*)\n(.*?)^```$", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These need boards, except the tutorial, which test_installing.py runs in a fresh copy.
ONLY_PARSED = {"lab.md", "probes.md", "virtual-board.md", "tutorial.md"}


def command_lines(script):
    lines = (shlex.split(line, comments=True) for line in script.replace("\\\n", "").splitlines())
    return [words for words in lines if words]


def parse(words):
    """Raises if the real command line would refuse these words. It runs nothing."""
    command, rest = typer.main.get_command(app), list(words)
    while hasattr(command, "commands"):
        command = command.commands[rest.pop(0)]
    if command.params:
        command.make_context("edgerig", rest)
    else:  # a board command, whose options only its help shows
        known = re.findall(r"--[\w-]+", CliRunner().invoke(app, [words[0], "--help"]).stdout)
        assert {word for word in rest if word.startswith("--")} <= set(known)


def run(words):
    assert words[0] == "edgerig", f"mark the block with {words[0]} as not run"
    result = CliRunner().invoke(app, words[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "examples", folder / "examples")
    edgerig.run({"frames": 20}, clock="virtual", out=folder / "runs/first.db")
    return folder


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python|toml)", page.read_text("utf-8"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_blocks_of_a_page_work(page, clone, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(clone, tmp_path / "clone"))
    blocks, variables = BLOCK.findall(page.read_text("utf-8")), {}
    assert 2 * len(blocks) == page.read_text("utf-8").count("```"), (
        "a block is indented or not closed"
    )
    for mark, name, language, text in blocks:
        runs = mark != "not run" and page.name not in ONLY_PARSED
        if mark == "file":
            Path(name).write_text(text, "utf-8")
        elif language == "python":
            code = compile(text, page.name, "exec")
            if runs:
                exec(code, variables)
        elif language == "toml" and runs:
            Path("block.toml").write_text(text, "utf-8")
            load_scenario(Path("block.toml"))
        elif language == "sh":
            for words in command_lines(text):
                if runs:
                    run(words)
                elif words[0] == "edgerig":
                    parse([word for word in words[1:] if word != "&"])


@pytest.mark.parametrize("line", ["run --no-such-option", "no-such-command", "probe --no-such"])
def test_parsing_alone_notices_a_wrong_command(line):
    with pytest.raises(Exception, match="no-such"):
        parse(line.split())
