"""Whole runs in which devices move among access points."""

import json
from dataclasses import replace

import pytest
from campus import CORRIDOR, RUNNERS, SQUARE, walk_along_the_corridor
from live import scheduled_tasks

import edgerig
from edgerig.pages.report.content import content
from edgerig.running.prepared import prepare
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.loading import load_scenario
from edgerig_agent.probes.contract import Sample
from edgerig_protocol.messages import Sources
from edgerig_recording.reader import Reader

WORKERS = [{"name": f"at-{point['name']}", "access_point": point["name"]} for point in SQUARE]
CROWD = {"access_point": SQUARE, "worker": WORKERS, "mobility": RUNNERS | {"handover_s": 0.4}}
CROWD |= {"tasks": {"repeat": 10}}  # so that no task lingers in a worker's queue
LOST = {"no_result", "unreported", "device_lost", "corrupt"}


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    out = tmp_path_factory.mktemp("crowd") / "run.db"
    return edgerig.run(CROWD, devices=50, frames=10, clock="virtual", out=out)


def check_ledger(run):
    summary = edgerig.replay(run.path).summary
    assert summary["mismatches"] == 0
    assert summary["tasks"]["created"] == scheduled_tasks(run.path)
    assert not LOST & set(summary["drop_reasons"])
    assert not {"logs_lost", "chunk_lost"} & set(summary["faults"])
    early = run.tasks[run.tasks.deadline_us < (summary["frames"] - 2) * summary["frame_s"] * 1e6]
    assert len(early) > 20
    assert not {"pending", "unheard"} & set(early.outcome)


def test_fifty_walkers_lose_no_task_across_handovers(crowd):
    assert crowd.summary["handovers"] == len(crowd.handovers) > 50
    check_ledger(crowd)


def test_walkers_over_mqtt_lose_no_task_and_take_the_virtual_clocks_paths(tmp_path):
    keys = {"frame_s": 0.5, "tasks.deadline_s": 1, "mobility.handover_s": 0.2}
    wall, virtual = (
        edgerig.run(CROWD, devices=6, frames=9, set=keys, clock=clock, out=tmp_path / f"{clock}.db")
        for clock in ("wall", "virtual")
    )
    assert wall.summary["handovers"] > 2
    assert wall.positions.equals(virtual.positions)
    assert wall.handovers.equals(virtual.handovers)
    check_ledger(wall)


def test_neither_the_policy_nor_a_crash_changes_anybodys_path(crowd, tmp_path):
    table = CROWD | {"fault": [{"kind": "crash", "target": "dev-02", "at_s": 2}]}
    other = edgerig.run(
        table, devices=50, frames=10, policy="all-local", clock="virtual", out=tmp_path / "a.db"
    )
    assert len(other.positions) == 500
    assert other.positions.equals(crowd.positions)
    assert other.handovers.equals(crowd.handovers)


def test_a_what_if_takes_the_paths_from_the_recording(tmp_path):
    mobility = walk_along_the_corridor(tmp_path)
    table = {"devices": 2, "frames": 9, "access_point": CORRIDOR, "mobility": mobility}
    run = edgerig.run(table, clock="virtual", out=tmp_path / "a.db")
    (tmp_path / "walk.csv").unlink()
    what_if = edgerig.replay(run.path, policy="all-offload", out=tmp_path / "b.db")
    assert what_if.positions.x_m.tolist() == pytest.approx([10 * (n // 2) for n in range(18)])
    assert what_if.inputs.access_point.tolist() == ["west"] * 12 + ["east"] * 6
    assert what_if.handovers.equals(run.handovers)
    with pytest.raises(edgerig.InputError, match=r"cannot change mobility\.hysteresis_db"):
        edgerig.replay(run.path, set={"mobility.hysteresis_db": 1}, out=tmp_path / "c.db")


@pytest.mark.parametrize("link", ["shannon", "wifi"])
def test_a_result_waits_out_the_handover_and_follows_its_device(tmp_path, link):
    # The handover lasts from 5.82 s to 7.32 s, and the round trip to the cloud takes 0.9 s.
    table = {
        "devices": 1,
        "frames": 10,
        "policy": "all-offload",
        "access_point": CORRIDOR,
        "mobility": walk_along_the_corridor(tmp_path, handover_s=1.5),
        "worker": [{"name": "far", "place": "cloud", "board": "server", "link_s": 0.9}],
        "tasks": {"deadline_s": 5},
        "channel": {"airtime": 0.5, "link": link},
        "ap_tx_power_dbm": 40,
        "energy": {"income_w": 5, "capacity_j": 10},
    }
    run = edgerig.run(table, clock="virtual", out=tmp_path / "a.db")
    start_us, end_us = run.handovers.time_us[0], run.handovers.time_us[0] + 1_500_000
    answered = run.placements.merge(run.completions, on="ticket", suffixes=("", "_done"))
    caught = answered[answered.time_us_done.between(start_us, end_us)].seq
    assert len(caught) > 0
    assert not answered.received_us.between(start_us + 2000, end_us).any()
    tasks = run.tasks[run.tasks.seq.isin(caught)]
    ended_us = (tasks.arrival_us + tasks.response_us).dropna()
    assert len(ended_us) == len(caught)
    assert (ended_us[tasks.outcome == "cloud"] >= end_us - 2000).all()


class BoardThatRoams:
    """It reports as a real board does: a measured RSSI, and a BSSID."""

    sources = Sources("measured", "modelled", "modelled")
    bssids = ["AA:00:00:00:00:01"] * 3 + ["aa:00:00:00:00:02"] * 2 + [None, "aa:00:00:00:00:99"]

    def sample(self, frame, frame_s):
        return Sample(-60.0, 0.1, bssid=self.bssids[min(frame, 6)])


def test_a_real_boards_bssids_give_its_access_points_and_handovers(tmp_path):
    points = [CORRIDOR[0] | {"bssid": "aa-00-00-00-00-01"}, CORRIDOR[1] | {"bssid": "AA0000000002"}]
    run = prepare(
        load_scenario({"devices": 1, "frames": 8, "access_point": points}), tmp_path / "a"
    )
    run.fleet.devices[0] = replace(run.fleet.devices[0], probes=BoardThatRoams())
    run_virtual(run)
    recording = edgerig.load(run.out)
    seen = ["west"] * 3 + ["east"] * 2 + ["-"] + ["aa:00:00:00:00:99"] * 2
    assert recording.inputs.access_point.fillna("-").tolist() == seen
    assert (recording.summary["handovers"], len(recording.positions)) == (2, 0)
    assert recording.summary["faults"]["unknown_bssid"] == 1
    what_if = edgerig.replay(run.out, policy="all-local", out=tmp_path / "b.db")
    assert what_if.summary["handovers"] == 2
    assert what_if.inputs.access_point[4] == "east"


def test_the_reports_map_has_the_access_points_and_each_devices_last_position(crowd):
    with Reader(crowd.path) as reader:
        views = json.loads(content(reader, crowd.summary, "run.db"))["sections"]["Devices"]
    figures = next(view for view in views if view["name"] == "map")["figures"]
    *_, dots, triangles = figures["All devices"]["data"]
    assert triangles["text"] == [f"{each['name']}<br>channel {each['channel']}" for each in SQUARE]
    assert dots["x"] == pytest.approx(crowd.positions.query("frame == 9").x_m.tolist(), abs=0.01)
    assert len(figures) == 51
