"""The command line, as a script sees it."""

import json
import re
import socket
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from edgerig.cli import app

# Those that interface scripts rely on.
FIELDS = """frames devices tasks deadline_met_ratio response_ms_mean energy_j utility_bps
delivered_bps optimality decision_ms_p50 decision_ms_p99 late_frames missed_grants workload_digest
decision_digest"""


def commands(group, words=()):
    for name, command in group.commands.items():
        yield (*words, name)
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))


@pytest.mark.parametrize("words", list(commands(typer.main.get_command(app))), ids=" ".join)
def test_every_command_has_help_with_an_example(words):
    result = CliRunner().invoke(app, [*words, "--help"])
    assert re.search(r"Example:\s+edgerig", result.output)


def test_init_run_and_summary_follow_on_from_each_other(cli, tmp_path):
    assert "edgerig run lab/scenario.toml" in cli("init", "lab").stdout
    assert "--force" in cli("init", "lab").stderr
    ran = cli("run", "lab/scenario.toml", "--clock", "virtual", "--frames", 5, "--json")
    figures = json.loads(ran.stdout)
    assert set(FIELDS.split()) <= set(figures)
    assert [path.name for path in (tmp_path / "runs").iterdir()] == [figures["recording"][5:]]
    assert json.loads(cli("summary", figures["recording"], "--json").stdout) == figures
    text = cli("summary", figures["recording"]).stdout
    assert all(word in text for word in ("synthetic", "modelled", "Scarce", "dev-12"))


def test_an_unmet_expectation_fails_the_run_and_keeps_its_output(cli):
    expect = "--expect", "deadline_met_ratio>=0.9", "--expect", "late_frames==0"
    ran = cli(
        "run", "--clock", "virtual", "--frames", 9, "--policy", "all-local", "--json", *expect
    )
    assert (ran.returncode, json.loads(ran.stdout)["frames"]) == (1, 9)
    assert re.fullmatch(
        r"edgerig: expected deadline_met_ratio >= 0.9, but it is 0.\d+\n", ran.stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run none.toml", "none.toml"),
        ("run --data none.txt", "none.txt"),
        ("run --data empty", "is empty"),
        ("run --data two.txt --devices 3", "has 2 motes"),
        ("run two.txt", "not a TOML scenario"),
        ("run --set frames_s=1", "did you mean"),
        ("run --out empty", "--force"),
        ("run --devices 500", "--broker mosquitto"),
        ("run --expect deadline_met>1", "did you mean 'deadline_met_ratio'"),
        ("run --broker mqtt://127.0.0.1:{port}", "cannot reach the broker"),
        ("summary two.txt", "not an edgerig recording"),
        ("summary empty", "not an edgerig recording"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, tmp_path, arguments, message):
    (tmp_path / "empty").touch()
    lines = [f"2004-03-04 06:00:{20 + mote}.5 11 {mote} 19.1 40.2 45.0 2.7\n" for mote in (1, 2)]
    (tmp_path / "two.txt").write_text("".join(lines))
    with socket.socket() as closed:  # bound and not listening, so a connection is refused
        closed.bind(("127.0.0.1", 0))
        result = cli(*arguments.format(port=closed.getsockname()[1]).split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert not list(tmp_path.rglob("*.db"))


def test_a_virtual_run_imports_no_extra_and_no_large_library_that_it_does_not_use(tmp_path):
    script = """import edgerig, sys
from edgerig.__main__ import main
edgerig.run(clock="virtual", frames=2)
sys.argv[1:] = "run --clock virtual --frames 2".split()
try:
    main()
finally:
    print(*sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    imported = set(ran.stdout.decode().splitlines()[-1].split())
    assert (ran.returncode, "numba" in imported) == (0, True)
    extras = {"torch", "sklearn", "distributed", "gymnasium", "starlette"}
    large = {"pandas", "plotly", "matplotlib", "joblib", "paho", "amqtt", "cryptography"}
    large |= {"scipy.optimize", "scipy.sparse", "scipy.spatial", "scipy.special"}
    assert not imported & (extras | large)


@pytest.mark.linux
def test_a_full_disk_stops_the_run_with_a_message_and_a_readable_recording(cli, tmp_path):
    # A limit on the size of files makes writes fail just as a full disk does.
    script = """import resource, signal, sys
from edgerig.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
sys.argv[1:] = "run --clock virtual --frames 500 --out run.db".split()
main()
"""
    ran = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 1
    assert re.search(r"edgerig: cannot write run.db .* last complete frame\n$", ran.stderr)
    replayed = json.loads(cli("replay", "run.db", "--json").stdout)
    assert (0 < replayed["frames"] < 500, replayed["mismatches"]) == (True, 0)
