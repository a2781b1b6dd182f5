"""However a command ends, it leaves one whole recording, and no process."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest
from folders import names_in
from live import wait_for_frames

import edgerig
from edgerig_protocol.errors import InputError
from edgerig_recording.reader import Reader

ENDLESS = "--devices", "2", "--frames", "1000000"


def frames_in_a_copy(path, read_only):
    """As a colleague's own SQLite sees the file alone, in a folder that cannot be written to."""
    with read_only(path) as folder, closing(sqlite3.connect(folder / path.name)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return db.execute("SELECT COUNT(*) FROM frames").fetchone()[0]


@pytest.mark.parametrize("in_a_query", [False, True])
@pytest.mark.linux
def test_a_run_ends_as_one_whole_file_while_a_reader_has_it_open(
    midway, read_only, tmp_path, in_a_query
):
    path, readers = tmp_path / "run.db", []

    def read_along():
        readers.append(db := sqlite3.connect(path))
        db.execute("BEGIN" if in_a_query else "")
        db.execute("SELECT COUNT(*) FROM frames").fetchall()

    edgerig.run(clock="virtual", devices=2, frames=9, policy=midway(read_along), out=path)
    assert names_in(tmp_path) == ["run.db"]
    assert frames_in_a_copy(path, read_only) == 9
    whole = path.read_bytes()
    with closing(readers[0]) as db:
        db.rollback()
        assert db.execute("SELECT COUNT(*) FROM frames").fetchone() == (9,)
    assert (names_in(tmp_path), path.read_bytes()) == (["run.db"], whole)


@pytest.mark.linux
def test_closing_its_terminal_ends_a_run_in_order(read_only, tmp_path):
    path, (terminal, inside) = tmp_path / "run.db", os.openpty()
    script = (
        "import os; os.login_tty(0); import runpy; runpy.run_module('edgerig', None, '__main__')"
    )
    words = "run", "--clock", "virtual", *ENDLESS, "--out", path
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), inside)
    with subprocess.Popen([sys.executable, "-c", script, *words], **streams) as run:
        try:
            os.close(inside)
            wait_for_frames(path, 2, timeout_s=60)
            os.close(terminal)
            assert run.wait(60) == 130
        finally:
            run.kill()
    assert names_in(tmp_path) == ["run.db"]
    summary = edgerig.load(path).summary
    assert summary["status"] == "interrupted"
    assert frames_in_a_copy(path, read_only) == summary["frames"] >= 2


@pytest.mark.linux
def test_what_a_killed_run_leaves_is_made_whole_on_first_use(spawn, read_only, tmp_path):
    path = tmp_path / "run.db"
    run = spawn("run", "--clock", "virtual", *ENDLESS, "--out", path)
    wait_for_frames(path, 2, run)
    run.kill()
    run.wait()
    left = sorted(tmp_path.glob("run.db*"))
    assert tmp_path / "run.db-wal" in left
    with read_only(*left) as folder, Reader(folder / "run.db") as reader:
        frames = reader.frames
    with read_only(path, tmp_path / "run.db-wal") as folder, Reader(folder / "run.db") as reader:
        assert reader.frames == frames
    assert edgerig.load(path).summary["frames"] == frames >= 2
    assert names_in(tmp_path) == ["run.db"]
    assert frames_in_a_copy(path, read_only) == frames


@pytest.mark.linux
def test_a_whole_recording_left_in_wal_mode_is_read_without_a_change(finished, read_only, tmp_path):
    path = shutil.copy(finished, tmp_path / "run.db")
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    before = path.read_bytes()
    assert edgerig.load(path).summary["frames"] == 3
    assert (names_in(tmp_path), path.read_bytes()) == (["run.db"], before)
    with read_only(path) as folder, Reader(folder / "run.db") as reader:
        assert reader.frames == 3


def test_a_reader_that_comes_too_early_leaves_no_connection_open(tmp_path):
    with closing(sqlite3.connect(tmp_path / "run.db", timeout=0)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE early (frame)")
        with pytest.raises(InputError) as refusal:
            Reader(tmp_path / "run.db")
        assert db.execute("PRAGMA journal_mode = DELETE").fetchone() == ("delete",)
    assert "not an edgerig recording" in str(refusal.value)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("command", ["compare", "sweep"])
def test_a_killed_experiment_leaves_no_process(spawn, tmp_path, monkeypatch, command):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    parent = spawn(command, "--policy", "all-local,random", *ENDLESS, "--jobs", 2)
    while not any(scratch.rglob("run.db")):
        assert parent.poll() is None, parent.stderr.read()
        time.sleep(0.1)
    children = psutil.Process(parent.pid).children(recursive=True)
    try:
        assert len(children) >= 2
        parent.kill()
        give_up_s = time.monotonic() + 30
        while any(map(alive, children)):
            assert time.monotonic() < give_up_s, "its workers go on"
            time.sleep(0.1)
        assert list(scratch.rglob("run.db*")) == []
    finally:
        for child in filter(alive, children):
            child.kill()
