"""`edgerig bound` on worlds whose best schedule can be worked out by hand, and on random ones."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from random_worlds import BUILT_IN, Adversary, random_scenario
from typer.testing import CliRunner

import edgerig
from edgerig.analysis.bound.members import Members
from edgerig.analysis.bound.model import most_met
from edgerig.analysis.bound.recorded import RecordedWorld
from edgerig.cli import app
from edgerig_recording.reader import Reader

RELEASED = Path(__file__).parents[2] / "released/0.1.0"
TOO_LARGE, TOO_LONG = {"size_bytes": 16_000_000}, {"cycles": 3e9}  # to send; to compute locally
PLENTY = {"income_w": 100, "capacity_j": 100}


def one_device(kind, **keys):
    """A Pi 4B (1.5 GHz, 1.1335 W) on a steady link of 32.5 Mbit/s, for 20 s.

    It has ten tasks a second with 1 s each, so 190 fall due.
    """
    usual = {"name": "job", "kernel": "work", "arrivals": "periodic", "rate_hz": 10}
    return {
        "devices": 1,
        "frames": 20,
        "task_kind": [usual | {"deadline_s": 1, "size_bytes": 1000, "cycles": 1.5e8} | kind],
        "device": [{"name": "dev-01", "board": "pi-4b", "rssi_dbm": -30}],
        "channel": {"link": "shannon", "rician_k": 1e6, "airtime": 0.1},
        "energy": PLENTY,
        "worker": [{"name": "fog", "board": "server", "slowdown": 0.1}],
        "forecast": {"method": "none"},
    } | keys


@pytest.fixture
def record(tmp_path):
    def run(scenario, policy="all-local"):
        out = tmp_path / "run.db"
        return edgerig.run(scenario, clock="virtual", policy=policy, out=out, force=True)

    return run


def slow_worker(**keys):
    """Its four cores take 0.8 s for a task that is too long for the device."""
    return [{"name": "fog", "board": "pi-4b", "slowdown": 0.4} | keys]


@pytest.mark.parametrize(
    ("limit", "scenario", "tasks"),
    [
        # Tasks of 0.4 s, in the 19.9 s from the first arrival to the last deadline.
        ("cores", one_device(TOO_LARGE | {"cycles": 6e8}), 49),
        ("cores", one_device(TOO_LARGE | {"cycles": 6e8}, tasks={"cores": 2}), 99),
        # 4 J pay for 35.3 tasks of 0.11335 J, also from a store that is too small for one.
        ("energy", one_device(TOO_LARGE, energy={"income_w": 0.2, "capacity_j": 1}), 35),
        ("energy", one_device(TOO_LARGE, energy={"income_w": 0.2, "capacity_j": 0.05}), 35),
        # Sending 100,300 bytes at 0.8 W takes 19.75 mJ. 1 J, less 3 mJ for reports, pays for 50.5.
        (
            "energy",
            one_device(TOO_LONG | {"size_bytes": 100_000}, energy=PLENTY | {"income_w": 0.05}),
            50,
        ),
        # 20 × 0.1 s carry 8,125,000 bytes. Less 20 × 800 for reports, that is 80.8 × 100,300.
        ("airtime", one_device(TOO_LONG | {"size_bytes": 100_000}), 80),
        # 4 × 19.9 s ÷ 0.8 s.
        ("fog", one_device(TOO_LONG, worker=slow_worker()), 99),
        ("cloud", one_device(TOO_LONG, worker=slow_worker(place="cloud")), 99),
    ],
)
def test_the_scarce_resource_sets_the_bound_and_is_named(record, limit, scenario, tasks):
    found = edgerig.bound(record(scenario).path)
    assert (found["bound_tasks"], found["due_tasks"], found["limited_by"]) == (tasks, 190, limit)
    assert found["deadline_met_bound"] == tasks / 190
    # It is the only limit, so 1 % more of it gives 1 % more tasks.
    assert found["points_per_percent"][limit] == pytest.approx(tasks / 190, rel=0.1)


def test_in_the_slotted_model_a_small_store_loses_income(record):
    energy = {"income_w": 1, "capacity_j": 0.25}
    scenario = one_device(TOO_LARGE | {"deadline_s": 2}, energy=energy, tasks={"start": "frame"})
    assert edgerig.bound(record(scenario).path)["bound_tasks"] == int(20 * 0.25 / 0.11335)


def test_in_the_slotted_model_cores_wait_for_the_slots(record):
    kind = TOO_LARGE | {"deadline_s": 2, "rate_hz": 30, "cycles": 7.5e7}
    found = edgerig.bound(record(one_device(kind, tasks={"start": "frame", "backlog": 99})).path)
    # 0.7 s hold 14 tasks of 50 ms, and one more may run over into the next frame.
    assert 14 * 19 <= found["met_tasks"] <= found["bound_tasks"] <= 15 * 20


def test_a_board_that_scales_its_clock_is_bounded_by_the_cubic_law(record):
    keys = {"energy": PLENTY | {"income_w": 0.125}, "model": {"chip_coefficient": 1e-27}}
    found = edgerig.bound(record(one_device(TOO_LARGE | {"cycles": 1e8}, **keys)).path)
    assert 99 <= found["bound_tasks"] <= 104  # 0.125 W keep up 500 MHz, which is 5 tasks a second


def test_wifi_carries_no_more_than_the_top_rate_in_the_time_that_others_leave(record):
    channel = {"link": "wifi", "rician_k": 1e6, "airtime": 1, "other_load": 0.5}
    scenario = one_device(TOO_LONG | {"size_bytes": 400_000}, channel=channel)
    found = edgerig.bound(record(scenario, "all-offload").path)
    tasks = 20 * 0.5 * 32.5e6 / 8 / 400_000
    assert tasks <= found["bound_tasks"] <= 1.15 * tasks  # a station may be lucky in its backoffs


def test_two_channels_carry_twice_as_much_as_one(record):
    def most(channel):
        sites = [{"name": name, "x_m": 0, "y_m": 0, "channel": 1} for name in "ab"]
        sites[1]["channel"] = channel
        devices = [{"name": f"at-{at}", "access_point": at, "x_m": 1, "y_m": 0} for at in "ab"]
        keys = {"devices": 2, "device": devices, "access_point": sites}
        scenario = one_device(TOO_LONG | {"size_bytes": 100_000}, **keys)
        return edgerig.bound(record(scenario).path)["bound_tasks"]

    assert (most(1), most(6)) == (80, 161)


@pytest.mark.parametrize(
    ("kind", "fault", "least", "most"),
    [
        # The 50 that arrive meanwhile are lost, and the one that is running.
        (TOO_LARGE, {"kind": "reboot", "target": "dev-01", "at_s": 5, "for_s": 5}, 139, 140),
        (TOO_LONG, {"kind": "crash", "target": "fog", "at_s": 10}, 99, 100),
        # From 10 s on a task takes 2 s.
        (TOO_LARGE, {"kind": "slow", "target": "dev-01", "at_s": 10, "factor": 20}, 100, 101),
    ],
)
def test_a_fault_takes_the_tasks_that_no_schedule_can_save(record, kind, fault, least, most):
    found = edgerig.bound(record(one_device(kind, fault=[fault])).path)
    assert least <= found["bound_tasks"] <= most
    assert found["impossible_tasks"] >= 190 - most


@pytest.mark.parametrize("seed", range(6))
def test_no_policy_beats_the_bound_and_none_changes_it(record, seed):
    bounds = set()
    for policy in BUILT_IN[seed], "exact", Adversary(seed), Adversary(seed + 100):
        run = record(random_scenario(seed), policy)
        found = edgerig.bound(run.path)
        assert found["deadline_met_ratio"] == run.summary["deadline_met_ratio"]
        assert found["deadline_met_ratio"] <= found["deadline_met_bound"]
        bounds.add(found["deadline_met_bound"])
    assert len(bounds) == 1


def test_stretches_and_parts_of_the_fleet_keep_the_bound_true_and_nearly_as_low(record):
    run = record({"version": 1, "devices": 8, "frames": 60, "channel": {"airtime": 0.03}})
    with Reader(run.path) as reader:
        world = RecordedWorld(reader, Members(reader)).build()
    whole = most_met(world).met
    assert whole <= most_met(world, stretch_frames=20).met <= 1.005 * whole
    assert whole <= most_met(world, part_devices=4).met <= 1.03 * whole < len(world.tasks.device)


def test_a_fleet_that_is_solved_in_parts_needs_no_cloud(record):
    keys = {"devices": 32, "frames": 5, "device": [], "fleet": {"boards": ["pi-4b"]}}
    run = record(one_device(TOO_LONG | {"rate_hz": 2}, worker=slow_worker(), **keys))
    assert edgerig.bound(run.path)["bound_tasks"] == pytest.approx(4 * 5 / 0.8, abs=1)


def test_a_recording_whose_trace_is_gone_has_the_same_bound(record, tmp_path):
    trace = tmp_path / "harvest.csv"
    rows = (f"{second},{0.4 * (second < 10)}\n" for second in range(21))
    (tmp_path / "raw.csv").write_text("time_s,power_w\n" + "".join(rows))
    words = ["data", "import", str(tmp_path / "raw.csv"), "--quantity", "power_w"]
    words += ["--time", "time_s", "--value", "power_w", "--out", str(trace)]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    run = record(one_device(TOO_LARGE, energy={"income_trace": str(trace), "capacity_j": 9}))
    before = edgerig.bound(run.path)
    trace.unlink()
    assert edgerig.bound(run.path) == before
    assert before["bound_tasks"] == 35  # 4 J, as above


def test_a_what_if_has_the_bound_of_its_recording(record, tmp_path):
    run = record({"devices": 3, "frames": 10, "energy": {"income_w": 0.003}})
    what_if = edgerig.replay(run.path, policy="exact", out=tmp_path / "what-if.db")
    first, second = (edgerig.bound(each.path)["deadline_met_bound"] for each in (run, what_if))
    assert first == second < 1


def test_a_what_if_of_a_wall_clock_run_has_a_bound(tmp_path):
    what_if = edgerig.replay(RELEASED / "wall.db", policy="irao", out=tmp_path / "what-if.db")
    found = edgerig.bound(what_if.path)
    assert 0 < found["deadline_met_ratio"] <= found["deadline_met_bound"] < 0.9


def test_a_run_that_ended_early_is_bounded_over_its_complete_frames(record, tmp_path):
    run = record(one_device(TOO_LARGE | {"cycles": 6e8}))
    found = edgerig.bound(edited(run.path, tmp_path, "DELETE FROM frames WHERE frame >= 10"))
    assert (found["bound_tasks"], found["due_tasks"]) == (int(9.9 / 0.4), 90)


def test_a_run_too_short_for_any_deadline_has_no_bound(record):
    path = str(record(one_device({"deadline_s": 30})).path)
    assert edgerig.bound(path)["deadline_met_bound"] is None
    assert "No task fell due" in CliRunner().invoke(app, ["bound", path]).stdout


@pytest.mark.parametrize("clock", ["virtual", "wall"])
def test_the_command_bounds_a_recording_of_the_first_release(clock):
    path = str(RELEASED / f"{clock}.db")
    released = json.loads((RELEASED / f"{clock}.json").read_text(encoding="utf-8"))
    found = json.loads(CliRunner().invoke(app, ["bound", path, "--json"]).stdout)
    assert released["deadline_met_ratio"] == found["deadline_met_ratio"]
    assert found["deadline_met_ratio"] < found["deadline_met_bound"] < 0.9
    assert (
        f"{100 * found['deadline_met_bound']:.1f} %"
        in CliRunner().invoke(app, ["bound", path]).stdout
    )


def edited(source, folder, sql):
    with closing(sqlite3.connect(path := shutil.copy(source, folder / "edited.db"))) as db, db:
        db.execute(sql)
    return path


def test_a_real_board_is_refused_with_a_way_forward(tmp_path):
    path = edited(RELEASED / "wall.db", tmp_path, "UPDATE devices SET rssi_source = 'measured'")
    with pytest.raises(edgerig.InputError, match=r"real or metered members \(dev-01.* what-if"):
        edgerig.bound(path)


def test_a_run_that_beat_its_scenario_gets_no_bound(tmp_path):
    path = edited(RELEASED / "virtual.db", tmp_path, "UPDATE task_ends SET response_us = 1")
    with pytest.raises(edgerig.RunError, match="were not the emulated ones"):
        edgerig.bound(path)


def test_the_report_shows_the_bound_on_request(record, tmp_path):
    words = ["report", str(record(one_device(TOO_LARGE | {"cycles": 6e8})).path), "--bound"]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    assert "no schedule meets over 25.8" in (tmp_path / "run.html").read_text(encoding="utf-8")


def test_compare_gives_each_method_its_gap_to_one_bound():
    scenario = one_device(TOO_LARGE | {"cycles": 6e8})
    policies = ["all-offload", "all-local"]
    runs = edgerig.compare(scenario, policies=policies, seeds=2, bound=True, jobs=1).runs
    assert list(runs.deadline_met_bound) == [49 / 190] * 4
    assert list(runs.deadline_met_gap + runs.deadline_met_ratio) == pytest.approx([49 / 190] * 4)
    assert list(runs.deadline_met_gap[runs.method == "all-offload"]) == [49 / 190] * 2


def test_a_sweep_gives_each_cell_its_gap_and_bounds_each_world_once(tmp_path):
    scenario, out = one_device(TOO_LARGE | {"cycles": 6e8}), tmp_path / "s.csv"
    grid = {"tasks.cores": [1, 2], "policy": ["all-offload", "all-local"]}

    def sweep(**more):
        return edgerig.sweep(scenario, grid=grid, seeds=1, jobs=1, out=out, **more)

    sweep()
    added, again, without = sweep(bound=True), sweep(bound=True), sweep()
    assert (added.resumed, again.resumed, without.resumed) == (2, 4, 4)
    bounds = [49 / 190, 49 / 190, 99 / 190, 99 / 190]  # worked out by hand above
    for table in added.table, again.table:
        assert list(table.deadline_met_bound) == bounds
        assert list(table.deadline_met_gap + table.deadline_met_ratio) == pytest.approx(bounds)
        assert list(table.deadline_met_gap[table.policy == "all-offload"]) == bounds[::2]
    assert "deadline_met_bound" not in without.table
