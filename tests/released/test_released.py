"""What each released version stored must open in this one. Each folder here is one version's."""

import json
import runpy
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

import edgerig
from edgerig.scenario import migrations
from edgerig.scenario.loading import load_scenario
from edgerig_datasets.traces import read_traces

HERE = Path(__file__).parent
VERSIONS = sorted(path.parent.name for path in HERE.glob("*/program.py"))


@pytest.fixture(params=VERSIONS)
def release(request, tmp_path):
    """A copy of one version's files. No test may change them, or leave another beside them."""
    folder = shutil.copytree(HERE / request.param, tmp_path / request.param)
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    yield folder
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def stored(path, sql):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        return db.execute(sql).fetchall()


def journal_rows(path):
    if stored(path, "SELECT 1 FROM sqlite_master WHERE name = 'journal'"):
        return len(stored(path, "SELECT 1 FROM journal"))
    blocks = stored(path, "SELECT block FROM packed_journal")
    tables = (msgspec.msgpack.decode(zlib.decompress(block)) for (block,) in blocks)
    return sum(len(values) for _, (_, values), *_ in tables)  # of each block's first column


def test_every_release_is_among_them():
    assert {"0.1.0", "0.2.0"} <= set(VERSIONS)


@pytest.mark.parametrize("clock", ["virtual", "wall"])
def test_a_recording_keeps_its_counts_and_every_row(release, clock):
    path = release / f"{clock}.db"
    then, recording = json.loads(path.with_suffix(".json").read_text()), edgerig.load(path)
    for key in ("drop_reasons", "frames", "devices", "workload_digest", "decision_digest"):
        assert recording.summary[key] == then[key]
    for key in ("deadline_met_ratio", "delivered_bps", "response_ms_mean", "energy_j"):
        assert recording.summary[key] == pytest.approx(then[key])
    assert recording.summary["tasks"].items() >= then["tasks"].items()
    assert len(recording.tasks) == then["tasks"]["created"]
    assert len(recording.journal) == journal_rows(path) > 0


@pytest.mark.parametrize("clock", ["virtual", "wall"])
def test_a_recording_serves_a_what_if(release, clock, tmp_path):
    then = json.loads((release / f"{clock}.json").read_text())
    what_if = edgerig.replay(release / f"{clock}.db", policy="all-local", out=tmp_path / "w.db")
    assert what_if.summary["tasks"]["created"] >= then["tasks"]["created"]
    assert what_if.summary["tasks"]["done_fog"] == 0 < what_if.summary["tasks"]["done_local"]


def test_a_first_recording_that_lacks_a_rebooted_devices_tasks_says_so(tmp_path):
    rebooted, calm = (HERE / "0.1.0" / f"{clock}.db" for clock in ("virtual", "wall"))
    what_if = edgerig.replay(rebooted, policy="all-local", out=tmp_path / "w.db")
    for recording, warned in ((edgerig.load(rebooted), 1), (what_if, 1), (edgerig.load(calm), 0)):
        assert sum("not heard in every" in each for each in recording.summary["cautions"]) == warned


def test_a_recording_reports_and_exports(release, cli, tmp_path):
    then = json.loads((release / "virtual.json").read_text())
    assert cli("report", release / "virtual.db", "--out", "page.html").returncode == 0
    assert f"{100 * then['deadline_met_ratio']:.1f}" in (tmp_path / "page.html").read_text()
    assert cli("export", release / "virtual.db", "--out", "tables").returncode == 0
    rows = (tmp_path / "tables" / "tasks.csv").read_text().splitlines()
    assert len(rows) - 1 == then["tasks"]["created"]


def test_the_recordings_of_all_versions_train_a_policy_that_runs(cli, tmp_path):
    recordings = sorted(shutil.copytree(HERE, tmp_path / "all").glob("*/*.db"))
    assert len(recordings) == 2 * len(VERSIONS)
    trained = cli("train", "policy", *recordings, "--out", "new.tflite", "--steps", 5)
    assert trained.returncode == 0, trained.stderr
    keys = {"policy_model": tmp_path / "new.tflite"}
    run = edgerig.run(clock="virtual", frames=3, set=keys, out=tmp_path / "run.db")
    assert run.summary["tasks"]["done_fog"] > 0


def test_replay_names_the_version_that_made_a_recording(release, cli):
    replayed = cli("replay", release / "wall.db", "--json")
    assert json.loads(replayed.stdout)["recorded_by"] == release.name
    named = f"edgerig {release.name} made this recording" in replayed.stderr
    assert named == (release.name != edgerig.__version__)


def test_the_scenario_runs_with_its_models_and_trace(release, tmp_path):
    keys = {
        "policy_model": release / "irao.tflite",
        "forecast.method": "model",
        "forecast.model": release / "forecast.tflite",
        "channel.rssi_trace": release / "trace.csv",
    }
    scenario = release / "scenario.toml"
    run = edgerig.run(scenario, clock="virtual", frames=30, set=keys, out=tmp_path / "run.db")
    models = {(release / name).read_bytes() for name in ("irao.tflite", "forecast.tflite")}
    assert set(run.models.content) == models
    assert run.forecasts.tasks.notna().any()
    assert run.summary["sources"]["rssi"] == "replayed"
    assert list(read_traces(release / "trace.csv")) == ["02:00:00:00:00:01"]


def test_a_scenario_that_states_its_version_keeps_every_default(release):
    """A recording holds every key of its scenario, as the version that made it filled them in."""
    ((text,),) = stored(release / "wall.db", "SELECT value FROM meta WHERE key = 'scenario'")
    then = json.loads(text)
    changed = {key: then[key] for key in ("devices", "frames", "frame_s", "policy", "dispatcher")}
    changed["tasks.deadline_s"] = then["tasks"]["deadline_s"]
    assert load_scenario({"version": then["version"]}, changed) == load_scenario(then)
    assert load_scenario(release / "scenario.toml", changed) == load_scenario(then)


def test_the_program_works(release, capsys):
    runpy.run_path(str(release / "program.py"))
    assert capsys.readouterr().out == "the program works\n"


def test_a_changed_default_is_written_out_only_for_a_scenario_of_an_earlier_version(monkeypatch):
    former = {1: {"frames": 5, "tasks": {"repeat": 3, "window": 8}}, 2: {}}
    monkeypatch.setattr(migrations, "FORMER_DEFAULTS", former)
    own = {"tasks": {"window": 99}}
    assert migrations.migrated(own | {"version": 1}, "") == {
        "version": 2,
        "frames": 5,
        "tasks": {"repeat": 3, "window": 99},
    }
    assert migrations.migrated(own | {"version": 2}, "") == own | {"version": 2}
    assert migrations.migrated(own, "") == own


def test_a_scenario_from_a_later_version_is_refused():
    with pytest.raises(edgerig.InputError, match=r"version 99.*upgrade edgerig"):
        load_scenario({"version": 99})
