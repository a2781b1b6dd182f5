"""What edgerig says where it cannot work. The system's name is all that these tests change."""

import runpy
import sys
from pathlib import Path

import pytest
from folders import names_in
from typer.testing import CliRunner

import edgerig
from edgerig.cli import app
from edgerig.scenario.loading import load_scenario
from edgerig_protocol.systems import file_name, quoted

misfit = runpy.run_path(str(Path(__file__).parents[2] / "tools/install.py"))["misfit"]


@pytest.mark.parametrize(
    "line",
    ["deploy lab", "init lab --lab", "probe", "doctor", "virtual-board stop", "agent --name a"],
)
def test_a_command_for_boards_is_refused_off_linux(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("edgerig_protocol.systems.sys", type("sys", (), {"platform": "darwin"}))
    assert CliRunner().invoke(app, [line.split()[0], "--help"]).exit_code == 0
    with pytest.raises(edgerig.InputError, match="needs Linux, and this is macOS; "):
        CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert names_in() == []


@pytest.mark.parametrize(
    ("system", "path", "typed"),
    [
        ("win32", r"runs\a.db", r"runs\a.db"),
        ("win32", r"C:\My runs\a.db", r'"C:\My runs\a.db"'),
        ("darwin", "My runs/a.db", "'My runs/a.db'"),
    ],
)
def test_a_path_in_advice_is_quoted_for_the_systems_shell(system, path, typed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        assert quoted(path) == typed


@pytest.mark.parametrize("path", [r"C:\Users\ada\data.txt", "/home/ada/data.txt", "data.txt"])
def test_a_recorded_path_of_any_system_is_shown_without_its_folders(path):
    assert file_name(path) == "data.txt"


@pytest.mark.parametrize("path", [r"C:\Users\ada\data.txt", r"D:\data.txt"])
def test_a_windows_path_in_double_quotes_gets_advice(path, tmp_path):
    (tmp_path / "s.toml").write_text(f'[workload]\ndata = "{path}"\n', "utf-8")
    with pytest.raises(edgerig.InputError, match=r"line 2.*Windows path with /, or in single"):
        load_scenario(tmp_path / "s.toml")


@pytest.mark.parametrize(
    ("version", "system", "machine", "words"),
    [
        ((3, 99, 0), "linux", "x86_64", "Python 3.99 is probably too new: numba or LiteRT"),
        ((3, 12, 1), "darwin", "x86_64", "no wheel for Intel Macs"),
    ],
)
def test_a_python_that_does_not_fit_is_named(version, system, machine, words):
    assert words in misfit(version, system, machine)
    assert misfit((3, 12, 1), "linux", "aarch64") == ""
