import json
import shutil

import pytest
import sample_runs
from live import summary_of, wait_for_frames

import edgerig

SAME = ("tasks", "delivered_bps", "energy_j", "workload_digest", "decision_digest")
FAULTS = [
    {"kind": "reboot", "target": "dev-03", "at_s": 5.5},
    {"kind": "crash", "target": "fog-1", "at_s": 10.31, "for_s": 3},
    {"kind": "lose", "share": 0.05},
    {"kind": "broker", "at_s": 14},
]


def record(folder, name="run.db", scenario=None, **options):
    options = {"frames": 20, "clock": "virtual"} | options
    return edgerig.run(scenario, out=folder / name, **options)


def figures(recording):
    return {name: recording.summary[name] for name in SAME}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return record(tmp_path_factory.mktemp("replay"))


@pytest.fixture
def altered(original, tmp_path):
    return lambda sql: sample_runs.altered(original.path, tmp_path / "altered.db", (sql,))


IN_JOURNAL = """
UPDATE journal SET payload = CAST(json_set(CAST(payload AS TEXT), '$.logs[0].state.rssi_dbm', -99.0)
    AS BLOB)
WHERE kind = 'report' AND name = 'dev-05'
    AND json_extract(CAST(payload AS TEXT), '$.logs[0].frame') = 7
"""


@pytest.mark.parametrize(
    "sql",
    [
        IN_JOURNAL,
        "UPDATE inputs SET rssi_dbm = rssi_dbm - 1 WHERE frame = 7 AND device = 'dev-05'",
        "DELETE FROM grants WHERE frame = 7 AND device = 'dev-05'",
        "UPDATE placements SET worker = 'x' WHERE ticket = (SELECT MIN(ticket) FROM placements "
        "WHERE frame = 7)",
    ],
    ids=["journal", "inputs", "grants", "placements"],
)
def test_one_altered_value_is_caught_with_its_frame(altered, sql):
    summary = edgerig.replay(altered(sql)).summary
    assert (summary["mismatches"] > 0, summary["first_mismatches"][0]["frame"]) == (True, 7)


def test_the_command_fails_and_names_the_frame(cli, original, altered):
    assert json.loads(cli("replay", original.path, "--json").stdout)["mismatches"] == 0
    result = cli("replay", altered(IN_JOURNAL))
    assert (result.returncode, "from frame 7" in result.stderr) == (1, True)


@pytest.mark.parametrize("faults", [[], FAULTS], ids=["calm", "faulty"])
def test_a_what_if_with_nothing_changed_repeats_a_virtual_run_exactly(tmp_path, faults):
    recorded = record(tmp_path, scenario={"fault": faults}, policy="random", seed=3)
    again = edgerig.replay(recorded.path, out=tmp_path / "again.db")
    assert figures(again) == figures(recorded)
    assert (again.summary["what_if_of"], again.summary["sources"]["rssi"]) == ("run.db", "modelled")


def test_a_what_if_calls_an_input_replayed_only_if_it_was_not_modelled(tmp_path):
    (tmp_path / "rssi.csv").write_text("device,time_s,duration_s,rssi_dbm\na,0,1000,-60\n")
    device = {"name": "dev-01", "rssi_trace": str(tmp_path / "rssi.csv")}
    recorded = record(tmp_path, scenario={"devices": 1, "device": [device]}, frames=3)
    again = edgerig.replay(recorded.path, policy="exact", out=tmp_path / "again.db").summary
    assert (again["sources"]["rssi"], again["sources"]["income"]) == ("replayed", "modelled")


def test_a_what_if_needs_no_data_file_and_equals_a_run_with_that_change(tmp_path, shared):
    data = shutil.copy(shared / "data/intel/five_days.txt.gz", tmp_path)
    change = {"policy": "exact", "dispatcher": "rala", "set": {"tasks.repeat": 20}}
    recorded, direct = record(tmp_path, data=data), record(tmp_path, "d.db", data=data, **change)
    (tmp_path / "five_days.txt.gz").unlink()
    assert edgerig.replay(recorded.path).summary["mismatches"] == 0
    asked = edgerig.replay(recorded.path, out=tmp_path / "asked.db", **change)
    assert figures(asked) == figures(direct) != figures(recorded)
    assert list(asked.tasks.answer.fillna("")) == list(direct.tasks.answer.fillna(""))


@pytest.mark.parametrize("key", ["devices", "workload.speedup", "energy.income_w", "frames"])
def test_a_what_if_refuses_to_change_what_was_recorded(original, tmp_path, key):
    with pytest.raises(edgerig.InputError, match=key):
        edgerig.replay(original.path, set={key: 30}, out=tmp_path / "asked.db")


def test_a_what_if_never_overwrites_its_own_source(original):
    with pytest.raises(edgerig.InputError, match="would overwrite the input"):
        edgerig.replay(original.path, policy="exact", out=original.path, force=True)


def test_a_recording_never_loads_the_plug_in_that_it_names(tmp_path):
    plugin = tmp_path / "mine.py"
    source = "class Mine:\n    def decide(self, seen):\n        return seen.rssi_dbm > -70\n"
    plugin.write_text(source)
    path = record(tmp_path, policy=f"{plugin}:Mine", frames=5).path
    plugin.write_text("raise SystemExit('it was imported')")
    with pytest.raises(edgerig.InputError, match=r"name it again, with --policy mine\.py:Mine"):
        edgerig.replay(path)
    assert edgerig.replay(path, policy="exact", out=tmp_path / "a.db").summary["policy"] == "exact"
    plugin.write_text(source)
    assert edgerig.replay(path, policy=f"{plugin}:Mine").summary["mismatches"] == 0


@pytest.mark.wall
def test_a_what_if_of_a_wall_clock_run_predicts_it_and_another_policy(spawn, tmp_path):
    size = "--devices", 8, "--frames", 12, "--json"
    runs = [
        spawn("run", *size, "--policy", name, "--out", f"{name}.db") for name in ("irao", "random")
    ]
    # irao follows measured times, so a few tasks change sides, and each is 2 % of its energy.
    tolerances = {"delivered_bps": 0.05, "energy_j": 0.2}, {"delivered_bps": 0.1, "energy_j": 0.1}
    for ran, by_name in zip(map(summary_of, runs), tolerances, strict=True):
        out = tmp_path / f"as-{ran['policy']}.db"
        asked = edgerig.replay(tmp_path / "irao.db", policy=ran["policy"], out=out).summary
        for name, tolerance in by_name.items():
            assert asked[name] == pytest.approx(ran[name], rel=tolerance)


@pytest.mark.wall
def test_a_recording_plays_over_mqtt_faster_than_it_ran(cli, tmp_path):
    recorded = record(tmp_path, devices=3, frames=8).summary
    played = json.loads(cli("replay", "run.db", "--speed", 2, "--json", "--out", "p.db").stdout)
    assert (played["clock"], played["workload_digest"]) == ("wall", recorded["workload_digest"])
    assert played["delivered_bps"] == pytest.approx(recorded["delivered_bps"], rel=0.15)


@pytest.mark.wall
def test_recorded_devices_stand_beside_live_ones(spawn, mosquitto, tmp_path):
    recorded = record(tmp_path, devices=1, frames=8, seed=5)
    (tmp_path / "s.toml").write_text(
        'devices = 2\n[[device]]\nname = "old-dev-01"\nexternal = true'
    )
    broker = "--broker", mosquitto.address
    spawn("replay", "run.db", "--join", "--prefix", "old-", "--speed", 2, *broker)
    run = spawn("run", "s.toml", "--frames", 4, "--out", "mixed.db", "--json", *broker)
    wait_for_frames(tmp_path / "mixed.db", 0, run)
    assert summary_of(run)["sources"]["rssi"] == "modelled"
    tasks = edgerig.load(tmp_path / "mixed.db").tasks
    assert list(tasks[tasks.device == "old-dev-01"].reading) == list(recorded.tasks.reading)
