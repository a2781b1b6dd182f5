"""No command loses a file: its own input, another command's output, or its earlier output."""

import gc
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import races
from folders import names_in

import edgerig
from edgerig.analysis.export import tables
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.profiles import PROFILES, save_board

SMALL = {"clock": "virtual", "devices": 2, "frames": 3}
RUN = "run --clock virtual --frames 2"
TWO = "--policy all-local,random --seeds 2 --frames 2 --jobs 1"
POLICY = """
class Mine:
    def decide(self, seen):
        return [False] * len(seen.devices)
"""


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture
def inputs(tmp_path, finished):
    shutil.copy(finished, tmp_path / "run.db")
    save_board(PROFILES["pi-4b"], tmp_path / "board")
    lines = (f"2004-03-04 06:{n:02}:00 {n} 1 20 38 40 2.5\n" for n in range(60))
    (tmp_path / "data.txt").write_text("".join(lines))
    (tmp_path / "table.csv").write_text("device,time_s,duration_s,rssi_dbm\nany,0,100,-60\n")
    (tmp_path / "s.toml").write_text(
        'devices = 1\nworkload.data = "data.txt"\nfleet.boards = ["board"]\n'
        'channel.rssi_trace = "table.csv"\n'
    )
    (tmp_path / "mine.py").write_text(POLICY)
    (tmp_path / "helper.py").write_text("LIMIT = 3\n")
    (tmp_path / "pw").write_text("secret\n")
    shutil.copy(Path(__file__).parents[2] / "released/0.1.0/irao.tflite", tmp_path)
    (tmp_path / "soft").symlink_to("data.txt")
    (tmp_path / "hard").hardlink_to(tmp_path / "run.db")
    return contents(tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        f"{RUN} --devices 1 --data data.txt --out data.txt",
        f"{RUN} s.toml --out s.toml",
        f"{RUN} s.toml --out data.txt",
        f"{RUN} s.toml --out soft",
        f"{RUN} s.toml --out board",
        f"{RUN} s.toml --out table.csv",
        f"{RUN} --policy mine.py:Mine --out mine.py",
        f"{RUN} --policy mine.py:Mine --out helper.py",
        "replay run.db --policy exact --out hard",
        "replay run.db --set policy_model=irao.tflite --out irao.tflite",
        "report run.db --out hard",
        f"compare s.toml {TWO} --out .",
        f"sweep s.toml {TWO} --out table.csv",
        "train policy run.db --model irao.tflite --out irao.tflite",
        "train forecast run.db --out hard",
        "study forecast --data data.txt --out soft",
        "data import table.csv --quantity rssi_dbm --value rssi_dbm --out table.csv",
    ],
)
@pytest.mark.linux
def test_no_command_overwrites_its_own_input(command, inputs, tmp_path, line):
    with pytest.raises(InputError, match="would overwrite the input"):
        command(f"{line} --force")
    assert contents(tmp_path) == inputs


@pytest.mark.linux
def test_a_gateway_does_not_overwrite_its_password(command, inputs, mosquitto):
    broker = f"mqtt://me@127.0.0.1:{mosquitto.address.port}"
    with pytest.raises(InputError, match="would overwrite the input"):
        command(f"gateway --broker {broker} --password-file pw --wait-s 1 --out pw --force")


def test_of_two_runs_started_together_one_is_recorded_and_one_refused(tmp_path):
    assert races.race(tmp_path) == races.CLEAN


@pytest.mark.linux
def test_a_recording_is_claimed_from_before_its_first_frame_and_cannot_be_forced(
    command, finished, midway, tmp_path
):
    (tmp_path / "soft.db").symlink_to("live.db")
    refusals = []

    def intrude():
        for line in (
            f"{RUN} --out live.db",
            f"{RUN} --out soft.db",
            f"report {finished} --out live.db",
            f"replay {finished} --policy exact --out live.db",
            "study rala --quick --out live.db",
        ):
            with pytest.raises(InputError, match="still writing") as refusal:
                command(f"{line} --force")
            refusals.append(refusal)

    class Early(midway(intrude)):
        def __init__(self):
            intrude()

    run = edgerig.run(**SMALL, policy=Early, out="live.db")
    assert (run.summary["status"], run.summary["frames"], len(refusals)) == ("finished", 3, 10)
    assert names_in() == ["live.db", "soft.db"]


def test_a_file_that_appears_while_a_run_waits_is_kept(midway, tmp_path):
    class Slow(midway(list)):
        def __init__(self):
            (tmp_path / "run.db").write_text("mine")

    with pytest.raises(InputError, match="exists"):
        edgerig.run(**SMALL, policy=Slow, out=tmp_path / "run.db")
    assert contents(tmp_path) == {tmp_path / "run.db": b"mine"}


def test_a_second_compare_into_one_folder_is_refused(command, midway):
    refusals = []

    def intrude():
        with pytest.raises(InputError, match="still writing") as refusal:
            command(f"compare {TWO} --out both --force")
        refusals.append(refusal)

    policies = {"first": midway(intrude), "second": "all-local"}
    edgerig.compare(policies=policies, seeds=2, devices=2, frames=3, jobs=1, out="both")
    assert len(refusals) == 1
    assert names_in("both") == ["figure.pdf", "plots.html", "runs.csv", "table.csv", "table.tex"]
    assert "first" in Path("both/table.csv").read_text()


@pytest.mark.parametrize("line", [f"compare {TWO}", "train policy", "study rala"])
def test_an_output_that_cannot_be_written_is_refused_before_the_work(
    command, read_only, monkeypatch, line
):
    for work in ("edgerig.experiments.comparing.run_grid", "rich.progress.Progress.add_task"):
        monkeypatch.setattr(work, lambda *_, **__: pytest.fail("the work began"))
    with read_only() as folder, pytest.raises(InputError, match="Permission denied"):
        command(f"{line} --out {folder if 'compare' in line else folder / 'new'}")


@pytest.mark.linux
def test_a_pipe_is_not_replaced_by_a_file(command, finished):
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="ordinary file"):
        command(f"report {finished} --out pipe --force")
    assert Path("pipe").is_fifo()


@contextmanager
def full_disk():
    """A limit on the size of files makes writes fail just as a full disk does."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "line", ["train policy --frames 100 --steps 1 --out model.tflite", "init lab"]
)
@pytest.mark.linux
def test_a_failed_write_keeps_the_earlier_file(command, tmp_path, line):
    command(line)
    before = contents(tmp_path)
    with pytest.raises(RunError, match="cannot write"), full_disk():
        command(f"{line} --force")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.linux
def test_an_interrupted_export_leaves_nothing_and_blames_nothing(
    command, finished, monkeypatch, name
):
    number = signal.Signals[name]
    if number != signal.SIGINT and signal.getsignal(number) is signal.SIG_IGN:
        pytest.skip("this signal is turned off")

    def interrupt(cell):
        if cell == "dev-01":
            assert signal.getsignal(number) is not signal.SIG_DFL, "it would die on the spot"
            if number == signal.SIGINT:
                raise KeyboardInterrupt
            signal.raise_signal(number)

    complaints = []
    monkeypatch.setattr(tables, "_cell", interrupt)
    monkeypatch.setattr(sys, "unraisablehook", complaints.append)
    assert command(f"export {finished} --out tables").exit_code == 130
    gc.collect()
    assert (names_in(), complaints) == ([], [])


def test_what_a_killed_export_leaves_does_not_block_the_rerun(command, finished):
    script = f"""import os
from edgerig.cli import app
from edgerig.analysis.export import tables
tables._cell = lambda _: os._exit(9)
app("export {finished} --out artifact --artifact".split())
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert names_in("artifact")
    command(f"export {finished} --out artifact --artifact")
    assert list(Path("artifact").rglob(".*")) == []
    with closing(sqlite3.connect("artifact/run.db")) as db:
        assert db.execute("SELECT COUNT(*) FROM frames").fetchone() == (3,)


@pytest.mark.linux
def test_an_output_is_written_through_a_link_and_keeps_its_permissions(command, finished):
    Path("page.html").touch(0o600)
    Path("latest.html").symlink_to("page.html")
    command(f"report {finished} --out latest.html --force")
    assert Path("latest.html").is_symlink()
    assert "<html" in Path("page.html").read_text()
    assert Path("page.html").stat().st_mode & 0o777 == 0o600
