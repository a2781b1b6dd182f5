"""The dashboard's real process, beside a recording that the test writes a few frames at a time."""

import json
import socket
import sqlite3
import sys
from contextlib import closing
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.parse import urlsplit

import psutil
import pytest
from growing import get, samples
from sample_runs import EVENTFUL, FILE_MARKUP, FORMULA, MARKUP, altered

from edgerig.pages.dashboard import serving, watch
from edgerig.pages.dashboard.status import StatusWatch
from edgerig.running.prepared import prepare
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.loading import load_scenario
from edgerig_protocol.errors import InputError
from edgerig_recording.journal_files import stamp_of


def run_watched(path, at_frame):
    """The eventful run again, stopping in each frame after its commit."""
    prepared = prepare(load_scenario(EVENTFUL), path)
    prepared.force = True
    prepared.watchers.append(
        lambda rows: [at_frame(row.frame) for row in rows if type(row).__name__ == "FrameRow"]
    )
    with patch("edgerig.running.virtual_run.GATHER_S", 0):
        run_virtual(prepared)


def test_an_older_run_at_the_same_path_is_not_shown(hostile, tmp_path):
    path = altered(hostile, tmp_path / "run.db")  # which --force will replace
    older = stamp_of(path)
    charts, status = watch.Watch(path, older, tmp_path), StatusWatch(path, older)
    assert (charts.latest(at_once=True).content, status.latest()) == (None, None)
    run_watched(path, lambda frame: None)
    assert (charts.latest(at_once=True).frames, status.latest().frames) == (40, 40)


def test_it_serves_loopback_alone_from_a_nice_process_that_ends_with_the_run(hostile, tmp_path):
    before = set(psutil.Process().children())
    with serving(tmp_path / "run.db", 0) as url:
        (child,) = set(psutil.Process().children()) - before
        port = urlsplit(url).port
        assert child.nice() >= min(19, psutil.Process().nice() + 10)
        listening = [c.laddr for c in child.net_connections() if c.status == psutil.CONN_LISTEN]
        assert listening == [("127.0.0.1", port)]
        assert get(url, Host=f"localhost:{port}").startswith(b"<!doctype html>")
        for path in ("", "events", "content", "metrics"):
            with pytest.raises(HTTPError, match="400"):
                get(url + path, Host=f"127.0.0.1.example:{port}")
    assert not child.is_running()


def test_counters_cover_the_run_and_gauges_its_latest_frames(eventful, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "MOST_FRAMES", 10)
    path, created = tmp_path / "run.db", {}
    watcher = watch.Watch(path, (), tmp_path)

    def at_frame(frame):
        if frame % 3 == 0:
            found = samples(watcher.latest(at_once=True).metrics)
            created[frame] = found["edgerig_tasks_created_total",]
            with closing(sqlite3.connect(path, timeout=0)) as db:
                blocked, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            assert not blocked

    run_watched(path, at_frame)
    tasks = eventful.tasks
    assert created == {frame: (tasks.frame <= frame).sum() for frame in range(0, 40, 3)}
    update = watcher.latest(at_once=True)
    found = samples(update.metrics)
    outcomes = tasks.outcome.value_counts()
    assert found["edgerig_tasks_pending",] == outcomes.pop("pending")
    assert found["edgerig_tasks_unheard",] == outcomes.pop("unheard")
    for outcome, count in outcomes.items():
        assert found["edgerig_tasks_ended_total", outcome] == count
    assert found["edgerig_frames_total", "decided"] == 40
    assert found["edgerig_faults_total", "worker_lost"] == 1
    assert found["edgerig_worker_awake", "fog-1"] == 0
    last = eventful.states.query("frame == 39 and device == 'dev-02'")
    assert found["edgerig_device_budget_joules", "dev-02"] == last.budget_j.item()
    assert ("edgerig_device_temperature_celsius", "dev-02") not in found
    response_s = tasks.query("frame >= 30").response_us.mean() / 1e6
    assert found["edgerig_recent_response_mean_seconds",] == pytest.approx(response_s)
    assert "frames 30 to 39 alone" in json.loads(update.content)["notices"][0]


def test_asking_again_at_once_costs_no_second_reading(eventful, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "LEAST_REST_S", 3600)
    path = altered(eventful.path, tmp_path / "run.db", ("DELETE FROM frames WHERE frame > 9",))
    watcher = watch.Watch(path, (), tmp_path)
    first = watcher.latest()
    altered(eventful.path, path, status="interrupted")
    assert watcher.latest() is first
    assert "40 frames" in json.loads(watcher.latest(at_once=True).content)["subtitle"]


def test_hostile_text_stays_within_its_label_and_its_event(hostile, tmp_path):
    update = watch.Watch(hostile, (), tmp_path).latest()
    found = samples(update.metrics)
    assert found["edgerig_faults_total", MARKUP] == 1
    (info,) = (key for key in found if key[0] == "edgerig_run_info")
    assert {FILE_MARKUP + FORMULA, f"{FILE_MARKUP}.py:Alternate"} < set(info)
    assert "\n" not in update.content


def test_a_taken_port_or_a_missing_extra_is_refused_before_anything_starts(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"{port} is in use"), serving(tmp_path / "a", port):
            pass
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(InputError, match=r"'\.\[dashboard\]'"), serving(tmp_path / "a", 0):
        pass
