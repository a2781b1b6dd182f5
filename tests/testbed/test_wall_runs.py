"""Whole runs over MQTT, on real brokers."""

import json
import signal
import time
from contextlib import ExitStack

import psutil
import pytest
import two_gateways
from live import broker_of, scheduled_tasks, summary_of, wait_for_frames
from paho.mqtt import publish

import edgerig
from edgerig_protocol.broker import Broker
from edgerig_protocol.machine import Peer
from edgerig_protocol.run_logins import with_run_login

pytestmark = pytest.mark.wall


def gone(processes):
    _, alive = psutil.wait_procs(processes, timeout=10)
    return all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.mark.usefixtures("mosquitto")
@pytest.mark.parametrize("broker", ["embedded", "mosquitto"])
def test_real_data_runs_over_mqtt_and_agrees_with_the_virtual_clock(cli, shared, tmp_path, broker):
    data = shared / "data/intel/five_days.txt.gz"
    ran = cli("run", "--data", data, "--devices", 20, "--frames", 8, "--broker", broker, "--json")
    wall = json.loads(ran.stdout)
    virtual = edgerig.run(data=data, devices=20, frames=8, clock="virtual", out=tmp_path / "v.db")
    assert (wall["late_frames"], wall["frames"], wall["devices"]) == (0, 8, 20)
    assert wall["tasks"]["created"] == scheduled_tasks(tmp_path / wall["recording"])
    assert min(wall["tasks"]["done_local"], wall["tasks"]["done_fog"]) > 50
    assert wall["optimality"] >= 0.98
    assert wall["workload_digest"] == virtual.summary["workload_digest"]
    assert wall["delivered_bps"] == pytest.approx(virtual.summary["delivered_bps"], rel=0.05)


@pytest.mark.linux
def test_ctrl_c_leaves_a_whole_recording_and_no_process_and_junk_is_counted(spawn, tmp_path):
    run = spawn("run", "--devices", 3, "--out", "run.db", "--json")
    port = int(broker_of(run).rpartition(":")[2])
    wait_for_frames(tmp_path / "run.db", 1, run)
    junk = [(f"edgerig/lab/device/loud/up/{kind}", b"\xff{") for kind in ("report", "chunk", "x")]
    login = with_run_login(Broker("127.0.0.1", port), Peer("device", "loud"))
    auth = {"username": login.username, "password": login.password}
    publish.multiple(junk, "127.0.0.1", port, auth=auth)
    live = edgerig.load(tmp_path / "run.db")
    wait_for_frames(tmp_path / "run.db", live.summary["frames"] + 1, run)
    helpers = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(signal.SIGINT)
    summary = summary_of(run, status=130)
    assert (summary["status"], summary["malformed"]) == ("interrupted", 3)
    assert summary["tasks"]["created"] == scheduled_tasks(tmp_path / "run.db")
    assert (len(helpers), gone(helpers)) == (3, True)
    assert [path.name for path in tmp_path.iterdir()] == ["run.db"]
    assert len(live.frames) == live.summary["frames"] < summary["frames"]
    assert len(live.tasks) == live.summary["tasks"]["created"]


@pytest.mark.usefixtures("mosquitto")
def test_a_killed_run_leaves_no_process_and_a_recording_that_opens(spawn, tmp_path):
    run = spawn("run", "--devices", 2, "--broker", "mosquitto", "--out", "run.db")
    wait_for_frames(tmp_path / "run.db", 1, run)
    helpers = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    assert "mosquitto" in [process.name() for process in helpers[-1:]]
    assert gone(helpers)
    assert edgerig.replay(tmp_path / "run.db").summary["mismatches"] == 0


def test_the_fleet_comes_back_after_a_scheduled_restart_of_the_broker(tmp_path):
    scenario = {"devices": 3, "frames": 9, "fault": [{"kind": "broker", "at_s": 1.6, "for_s": 1}]}
    recording = edgerig.run(scenario, out=tmp_path / "run.db")
    modes = recording.spending.groupby("frame")["mode"].agg(set)
    assert modes[2] == {"fallback"}
    assert "fallback" not in modes[8]
    assert len(recording.inputs) == 3 * 9  # the devices filled in what the gateway had missed


def test_a_flooding_device_stalls_no_frame(spawn, mosquitto, tmp_path):
    address = mosquitto.address
    run = spawn(
        "run",
        "--devices",
        3,
        "--frames",
        5,
        "--broker",
        address,
        "--rig",
        "r",
        "--json",
        "--out",
        "run.db",
    )
    wait_for_frames(tmp_path / "run.db", 0, run)
    flood = [("edgerig/r/device/loud/up/report", b"[" + b"1," * 2000 + b"1]")] * 2000
    for _ in range(3):
        publish.multiple(flood, address.host, address.port)
        time.sleep(0.5)
    summary = summary_of(run)
    assert (summary["late_frames"], summary["missed_grants"]) == (0, 0)
    assert 0 < summary["malformed"] < 1000


@pytest.mark.linux
def test_a_second_gateway_is_refused_and_the_first_run_goes_on(spawn, cli, mosquitto, tmp_path):
    rig = ("--broker", mosquitto.address, "--rig", "r", "--devices", 2)
    killed = spawn("run", *rig, "--out", "killed.db")
    wait_for_frames(tmp_path / "killed.db", 0, killed)
    killed.kill()
    first = spawn("run", *rig, "--frames", 600, "--out", "first.db", "--json")
    wait_for_frames(tmp_path / "first.db", 0, first)
    for command in (
        ("gateway", *rig),
        ("run", *rig),
        ("gateway", *rig[:2], "--resume", "killed.db"),
        ("check", *rig[:4], "--device", "c-1"),
    ):
        second = cli(*command, timeout=60)
        assert second.returncode == 2
        assert "another gateway is running the rig 'r'" in second.stderr
    first.send_signal(signal.SIGINT)
    assert summary_of(first, status=130)["devices"] == 2
    assert not {"silent", "rebooted"} & set(edgerig.load(tmp_path / "first.db").faults["kind"])
    assert edgerig.replay(tmp_path / "first.db").summary["mismatches"] == 0
    assert "resumed" not in set(edgerig.load(tmp_path / "killed.db").faults["kind"])


@pytest.fixture
def preload():
    """Load a command now, and run it at `communicate()`, so that a slow start costs no frames."""
    with ExitStack() as stack:

        def start(*arguments):
            process = two_gateways.start(stack, "-c", two_gateways.ON_SIGNAL, *arguments)
            process.stdout.readline()
            return process

        yield start


def test_roles_run_apart_and_a_killed_gateway_resumes_its_recording(
    spawn, preload, mosquitto, tmp_path
):
    broker, path = ("--broker", mosquitto.address), tmp_path / "run.db"
    agents = spawn("agent", *broker, "--emulate", "--devices", 4, "--name", "dev-0[123]")
    doomed = spawn("agent", *broker, "--emulate", "--devices", 4, "--name", "dev-04")
    workers = spawn("worker", *broker, "--emulate", "--name", "*")
    too_early, in_time = (preload("gateway", *broker, "--resume", path, "--json") for _ in range(2))
    gateway = spawn("gateway", *broker, "--devices", 4, "--frames", 28, "--out", path)
    wait_for_frames(path, 2, gateway)
    assert "still writing" in too_early.communicate(timeout=60)[1]
    gateway.kill()
    gateway.wait()
    doomed.kill()
    summary = summary_of(in_time)
    assert (agents.wait(10), workers.wait(10)) == (0, 0)

    recording = edgerig.replay(path)
    virtual = edgerig.run(devices=4, frames=28, clock="virtual", out=tmp_path / "v.db")
    assert (summary["status"], summary["faults"]["resumed"]) == ("finished", 1)
    assert list(recording.frames.status.drop_duplicates(keep="last"))[-2:] == ["absent", "decided"]
    assert recording.summary["mismatches"] == 0
    assert summary["tasks"]["created"] == scheduled_tasks(path)
    assert [each["unheard_tasks"] > 0 for each in summary["per_device"]] == [0, 0, 0, 1]
    assert summary["estimated_tasks"] == 0
    for table, columns, rows in (
        ("tasks", ["device", "arrival_us", "digest"], "frame >= 0"),
        ("inputs", ["frame", "device", "rssi_dbm", "income_j"], "device != 'dev-04'"),
    ):
        ours, calm = (getattr(run, table).query(rows)[columns] for run in (recording, virtual))
        assert sorted(ours.itertuples(index=False)) == sorted(calm.itertuples(index=False))
