"""The example scenarios, as `edgerig init --example` writes them."""

import pytest
from typer.testing import CliRunner

import edgerig
from edgerig.cli import app
from edgerig.scenario.loading import load_scenario
from edgerig.scenario.named_files import input_files

NAMES = ["busy-fog", "weak-links", "solar", "bursts", "mixed", "walkers"]


@pytest.mark.parametrize("name", NAMES)
def test_a_written_example_runs_with_no_outside_file(name, tmp_path):
    folder = tmp_path / "my study"
    assert CliRunner().invoke(app, ["init", str(folder), "--example", name]).exit_code == 0
    assert {file.parent for file in input_files(None, load_scenario(folder))} <= {folder}
    assert (folder / "scenario.toml").read_text(encoding="utf-8").startswith(f"# {name}: ")
    run = edgerig.run(folder, clock="virtual", frames=4, policy="random", out=tmp_path / "run.db")
    assert run.summary["tasks"]["created"] > 0


def test_an_example_overwrites_none_of_the_users_files(cli, tmp_path):
    (tmp_path / "harvest.csv").write_text("mine")
    refused = cli("init", ".", "--example", "solar")
    assert (refused.returncode, "--force" in refused.stderr) == (2, True)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("harvest.csv", "mine")
    ]


def test_an_unknown_example_is_refused_with_the_known_names():
    with pytest.raises(edgerig.InputError, match=", ".join(NAMES)):
        edgerig.example("../solar")
