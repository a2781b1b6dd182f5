"""The ledger, and memory, with several kinds of task and bodies of 4 MiB."""

import gc
import tracemalloc
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from live import summary_of, wait_for_frames
from random_faults import passing_faults

import edgerig
from edgerig.running.prepared import prepare
from edgerig.running.virtual_run import run_virtual
from edgerig.running.virtual_testbed import VirtualTestbed
from edgerig.scenario.loading import load_scenario
from edgerig_gateway.devices import wifi
from edgerig_recording.device_rows import ArrivalRow, EndRow

# Each second, a device gets a quarter of a video, five pings and two scoring tasks.
MIXED = """
devices = 2
fleet.boards = ["pi-5"]
channel = {airtime = 0.7, weakest_dbm = -45, strongest_dbm = -45}
energy = {income_w = 20, capacity_j = 20}
forecast.method = "none"

[[task_kind]]
name = "video"
kernel = "work"
arrivals = "periodic"
rate_hz = 0.25
size_bytes = 4_194_304
result_bytes = 300_000
cycles = 3e8
deadline_s = 8

[[task_kind]]
name = "ping"
kernel = "work"
arrivals = "periodic"
rate_hz = 5
size_bytes = {uniform = [10, 2000]}
cycles = {exponential = 1e7}
deadline_s = 1.5

[[task_kind]]
name = "scores"
kernel = "anomaly-scores"
arrivals = "periodic"
rate_hz = 2
"""
RATES_HZ = {"video": 0.25, "ping": 5, "scores": 2}
FRAMES, CALM_FRAMES = 24, 8
FAULT = passing_faults(latest_s=4, longest_s=4)


@pytest.fixture
def mixed(tmp_path):
    (tmp_path / "mixed.toml").write_text(MIXED)
    return tmp_path / "mixed.toml"


def tasks_by_kind(frames):
    return {kind: round(2 * frames * rate_hz) for kind, rate_hz in RATES_HZ.items()}


@settings(max_examples=10, suppress_health_check=list(HealthCheck))
@given(
    st.lists(FAULT, max_size=4),
    st.sampled_from(["all-offload", "random"]),
    st.sampled_from(["arrival", "frame"]),
)
def test_every_task_of_every_kind_ends_once(tmp_path, mixed, faults, policy, start):
    keys = {"frames": FRAMES, "fault": faults, "policy": policy, "tasks.start": start}
    prepared, rows = prepare(load_scenario(mixed, keys), tmp_path / "run.db", force=True), []
    prepared.watchers.append(rows.extend)
    run_virtual(prepared)

    created = [row for row in rows if type(row) is ArrivalRow]
    ended = [row[:3] for row in rows if type(row) is EndRow]
    assert len({row[:3] for row in created}) == len(created)
    assert len(set(ended)) == len(ended)
    assert {row[:3] for row in created if row.frame < CALM_FRAMES} <= set(ended)
    assert set(ended) <= {row[:3] for row in created}
    recording = edgerig.replay(prepared.out)
    assert recording.summary["mismatches"] == 0
    assert Counter(recording.tasks.kind) == tasks_by_kind(FRAMES)
    assert "corrupt" not in set(recording.tasks.outcome)


def test_a_killed_gateway_resumes_with_large_bodies_on_their_way(spawn, mosquitto, mixed, tmp_path):
    broker, path = ("--broker", mosquitto.address), tmp_path / "run.db"
    agents = spawn("agent", mixed, *broker, "--emulate", "--name", "*")
    workers = spawn("worker", mixed, *broker, "--emulate", "--name", "*")
    options = "--frames", 20, "--policy", "all-offload", "--out", path
    gateway = spawn("gateway", mixed, *broker, *options)
    wait_for_frames(path, 3, gateway)
    gateway.kill()
    gateway.wait()
    summary = summary_of(spawn("gateway", *broker, "--resume", path, "--json"))
    assert (agents.wait(10), workers.wait(10)) == (0, 0)

    recording = edgerig.replay(path)
    assert (summary["faults"]["resumed"], recording.summary["mismatches"]) == (1, 0)
    assert Counter(recording.tasks.kind) == tasks_by_kind(20)
    assert not {"unheard", "unreported", "corrupt"} & set(recording.tasks.outcome)
    assert {"fog", "cloud"} & set(recording.tasks.query("kind == 'video'").outcome)


@pytest.mark.parametrize("policy", ["all-local", "all-offload"])
def test_memory_stays_bounded_at_ten_times_the_capacity(policy):
    # A core takes 1 s for a task and the link about as long, and ten arrive in a second.
    kind = {"name": "video", "kernel": "work", "arrivals": "poisson", "rate_hz": 10}
    kind |= {"size_bytes": 4 * 2**20, "cycles": 2.4e9, "deadline_s": 1000}
    scenario = load_scenario(
        {
            "devices": 1,
            "frames": 200,
            "policy": policy,
            "fleet": {"boards": ["pi-5"]},
            "channel": {"airtime": 0.7, "weakest_dbm": -45, "strongest_dbm": -45},
            "energy": {"income_w": 20, "capacity_j": 20},
            "task_kind": [kind],
        }
    )
    prepared, outcomes, used = prepare(scenario), Counter(), []
    gateway = prepared.gateway()
    testbed = VirtualTestbed(scenario, prepared.fleet.members, gateway)
    testbed.start()
    for frame in range(10, 101, 10):
        if frame == 30:  # what is loaded on first use is no leak
            tracemalloc.start()
        testbed.run(pause=lambda frame=frame: gateway.buffer.frame >= frame)
        outcomes.update(row.outcome for row in testbed.take_rows() if type(row) is EndRow)
        # The radio's caches have a fixed size, but are far from full after so short a run.
        wifi._burst.cache_clear()
        wifi.board_wifi(prepared.fleet.devices[0].settings.board).burst.cache_clear()
        gc.collect()  # it also empties the lists of freed tuples that Python keeps
        used.append(tracemalloc.get_traced_memory())
    tracemalloc.stop()
    assert used[-1][1] < 2**20  # the peak is under a quarter of one body
    assert used[-1][0] - used[4][0] < 50_000  # 500 more tasks have left nothing behind
    done = outcomes["local"] + outcomes["fog"] + outcomes["cloud"]
    assert outcomes["backlog_full"] > 5 * done > 0
