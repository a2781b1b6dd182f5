"""Each kind of command once, as a user types it. It is for other systems and other versions.

`make test` leaves it out, since the manual's tests do the same on Linux.
"""

import csv
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import urllib.request
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from folders import names_in
from live import summary_of, wait_for_frames
from typer.testing import CliRunner

import edgerig
from edgerig.cli import app
from edgerig.experiments.inputs import modules_in
from edgerig.running.brokers.run_broker import RunBroker
from edgerig.running.takeover import _hung_up
from edgerig_protocol.link import Link
from edgerig_protocol.outputs import new_file
from edgerig_protocol.wall import log_in

pytestmark = pytest.mark.smoke
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
OURS = re.compile(r"edgerig(_[a-z]+)?")
SMALL = ["--devices", 3, "--frames", 4]


def command(*words):
    result = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with letters that Windows' usual encoding lacks, and signs that URIs reserve."""
    folder = tmp_path_factory.mktemp("home") / "Łukasz 数据 #1 50%"
    folder.mkdir()
    shutil.copy(EXAMPLES / "policy.py", folder)
    return folder


@pytest.fixture(scope="module")
def policy(home):
    return f"{home / 'policy.py'}:BestBargains"


@pytest.fixture(scope="module")
def recording(home, policy):
    command("run", "--clock", "virtual", *SMALL, "--policy", policy, "--out", home / "run.db")
    return home / "run.db"


def test_a_virtual_run_is_one_file_that_replays(recording, policy):
    assert command("replay", recording, "--policy", policy)["mismatches"] == 0
    assert [name for name in names_in(recording.parent) if "run.db" in name] == ["run.db"]


def test_a_recording_is_reported_drawn_bounded_and_exported(recording, tmp_path):
    assert command("report", recording, "--out", tmp_path / "r.html")["frames"] == 4
    assert "BestBargains" in (tmp_path / "r.html").read_text("utf-8")
    command("plot", recording, "--kind", "cdf", "--out", tmp_path / "cdf.pdf")
    assert (tmp_path / "cdf.pdf").read_bytes().startswith(b"%PDF")
    assert command("bound", recording)
    command("export", recording, "--artifact", "--format", "parquet", "--out", tmp_path / "a")
    assert [*(tmp_path / "a/plugins").rglob("policy.py")]
    assert "Łukasz" not in (tmp_path / "a/scenario.toml").read_text("utf-8")
    assert names_in(tmp_path) == ["a", "cdf.pdf", "r.html"]


def test_processes_and_dask_give_the_table_that_one_process_gives(policy, tmp_path):
    both = "--policy", f"{policy},random", "--seeds", 2, *SMALL
    command("compare", *both, "--jobs", 1, "--out", tmp_path / "1")
    command("compare", *both, "--jobs", 2, "--out", tmp_path / "2")
    command("sweep", *both, "--grid", "frame_s=1", "--jobs", 2, "--out", tmp_path / "s.csv")
    delivered = [
        sorted(row["delivered_bps"] for row in csv.DictReader(text.splitlines()))
        for text in (
            (tmp_path / name).read_text("utf-8") for name in ("1/runs.csv", "2/runs.csv", "s.csv")
        )
    ]
    assert len(delivered[0]) == 4
    assert delivered[0] == delivered[1] == delivered[2]


def test_the_modules_beside_a_plug_in_are_found():
    assert "email.utils" in modules_in(Path(sys.modules["email"].__file__).parent)


def test_a_spreadsheets_log_is_imported(home):
    rows = "Zeit;Leistung (µW)\r\n31.01.2024 10:00:00;1500000,0\r\n31.01.2024 10:00:05;500000,0\r\n"
    (home / "log.csv").write_bytes(rows.encode("utf-8-sig"))
    words = "--quantity", "power_w", "--value", 2, "--time", 1, "--out", home / "draw.csv"
    command("data", "import", home / "log.csv", *words)
    first, second = csv.DictReader((home / "draw.csv").read_text("utf-8").splitlines())
    assert float(second["time_s"]) - float(first["time_s"]) == 5
    assert [float(row["power_w"]) for row in (first, second)] == pytest.approx([1.5, 0.5])


def test_a_gymnasium_episode_rewards_the_optimal_action():
    import gymnasium

    import edgerig.gym  # noqa: F401

    with closing(gymnasium.make("edgerig/Offloading-v1", optimum=True)) as env:
        info, total = env.reset(seed=0)[1], 0
        for _ in range(4):
            _, reward, _, _, info = env.step(info["optimal_action"])
            total += reward
    assert total > 0


@pytest.mark.torch
def test_a_policy_is_trained_and_run(tmp_path):
    command("train", "policy", "--frames", 100, "--steps", 20, "--out", tmp_path / "p.tflite")
    keys = {"devices": 3, "frames": 4, "policy_model": str(tmp_path / "p.tflite")}
    assert edgerig.run(keys, clock="virtual", out=tmp_path / "p.db").summary["frames"] == 4


def test_a_run_on_the_embedded_broker_serves_its_dashboard_and_leaves_one_file(spawn, tmp_path):
    run = spawn("run", "--devices", 3, "--frames", 8, "--dashboard", "--out", "w.db", "--json")
    url = next(found[0] for line in run.stderr if (found := re.search(r"http://\S+", line)))
    wait_for_frames(tmp_path / "w.db", 2, run)
    with urllib.request.urlopen(f"{url}metrics") as answer:
        assert b"edgerig_" in answer.read()
    summary = summary_of(run)
    assert (summary["frames"], summary["delivered_bps"] > 0) == (8, True)
    assert names_in(tmp_path) == ["w.db"]
    assert command("replay", tmp_path / "w.db")["mismatches"] == 0


def test_a_killed_run_leaves_no_process_and_a_recording_that_opens(spawn, tmp_path):
    run = spawn("run", "--devices", 2, "--policy", "all-local", "--out", "k.db")
    wait_for_frames(tmp_path / "k.db", 1, run)
    helpers = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    assert len(helpers) >= 3
    alive = psutil.wait_procs(helpers, timeout=20)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert command("report", tmp_path / "k.db")["frames"] >= 1


def test_a_gateway_notices_that_its_broker_has_hung_up():
    with closing(RunBroker("embedded")) as broker:
        broker.start()
        with closing(log_in(Link(broker.address, "rig", None))) as link:
            assert not _hung_up(link.socket)
            broker.stop()
            assert _hung_up(link.socket)


def test_a_run_ends_whole_while_another_program_reads_it(tmp_path):
    readers = []

    class Opens:
        def decide(self, seen):
            if (tmp_path / "r.db").exists() and not readers:
                readers.append(sqlite3.connect(tmp_path / "r.db"))
                readers[0].execute("SELECT * FROM meta").fetchall()
            return [False] * len(seen.devices)

    edgerig.run(clock="virtual", devices=2, frames=60, policy=Opens, out=tmp_path / "r.db")
    readers[0].close()
    assert command("report", shutil.copy(tmp_path / "r.db", tmp_path / "copy.db"))["frames"] == 60


def test_an_open_output_is_replaced_or_else_refused_before_the_work(tmp_path):
    (path := tmp_path / "runs.csv").write_bytes(b"old")
    with path.open("rb"):
        if sys.platform == "win32":
            with pytest.raises(edgerig.InputError, match="open in another"), new_file(path, True):
                pytest.fail("the work began")
        else:
            with new_file(path, True) as draft:
                draft.write_bytes(b"new")
    assert path.read_bytes() == (b"old" if sys.platform == "win32" else b"new")


def test_text_is_read_and_written_with_a_named_encoding(recording, tmp_path):
    """And a pattern names files, also where no shell expands it."""
    shutil.copy(recording, tmp_path)
    pattern = "r*.db" if sys.platform == "win32" else "run.db"
    words = [sys.executable, "-m", "edgerig", "report", pattern, "--out", "r.html"]
    env = os.environ | {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, check=True)
    warned = re.findall(r"(.*):\d+: EncodingWarning", done.stderr.decode("cp1252"))
    packages = [sys.modules[name].__path__[0] for name in sys.modules if OURS.fullmatch(name)]
    assert [file for file in warned if file.startswith(tuple(packages))] == []
