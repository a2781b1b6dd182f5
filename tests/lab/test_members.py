"""Real agents and workers: their plans, their cores and their lives between runs."""

import json
import os
import signal
import sys
import time
from concurrent.futures import wait
from functools import partial

import pytest
from board_command import board_command
from fake_board import fake_board
from loopback_lab import EDGERIG, PATIENCE_S, make_lab, until

import edgerig
from edgerig.lab.inventory import DeviceHost
from edgerig.lab.litert import check_platform
from edgerig.lab.run_member import Request, chosen_names
from edgerig.lab.workloads import workload_files
from edgerig.scenario.loading import load_scenario
from edgerig.world.fleet import build_fleet
from edgerig_agent.probes.system import System
from edgerig_agent.service.bundle import login_files, read_plan
from edgerig_agent.service.cores import CorePool, run_kernel
from edgerig_agent.service.plan import DevicePlan, settings_for
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.jobs import run_job
from edgerig_protocol.machine import Job, JobFailed
from edgerig_protocol.profiles import load_board

MIXED = {"devices": 3, "device": [{"name": "pi", "external": True}]}
KERNEL = """
import os, pathlib, time

class Kernel:
    def run(self, body):
        print("noise")
        if body == b"crash":
            os._exit(1)
        here = pathlib.Path(__file__).parent
        (here / f"{os.getpid()}.began").touch()
        while body == b"hang" or len(list(here.glob("*.began"))) < 2:
            time.sleep(0.01)
        return [os.getpid()]
"""


def write_bundle(folder, scenario, host, login=None):
    files = workload_files(scenario, build_fleet(scenario), host) | (login or {})
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def plan_of(folder, keys):
    scenario = load_scenario(MIXED, keys)
    return read_plan(write_bundle(folder, scenario, DeviceHost(name="pi", host="pi")), DevicePlan)


def test_a_bundle_makes_the_tasks_of_its_emulated_twin(tmp_path):
    keys = {"seed": 3, "energy.income_w": 0.04}
    plan, twin = plan_of(tmp_path, keys), build_fleet(load_scenario(MIXED, keys)).devices[0]
    tasks = [task for frame in range(20) for task in plan.feed.arrivals(frame, 10**6)]
    assert len(tasks) > 20
    assert tasks == [task for frame in range(20) for task in twin.feed.arrivals(frame, 10**6)]
    assert plan.probes.allowance_w == 0.04
    assert not any(settings.emulated for settings in plan.settings.values())


def test_a_bundle_holds_the_income_of_a_trace(tmp_path):
    trace = tmp_path / "sun.csv"
    trace.write_text("device,time_s,duration_s,power_w\npi,0,1,0.1\npi,1,1,0.3\npi,2,2,0.2\n")
    plan = plan_of(tmp_path, {"energy.income_trace": str(trace), "frames": 3})
    assert plan.income_j == pytest.approx((0.1, 0.3, 0.2))


def test_a_board_takes_the_named_profile_or_else_its_own(tmp_path):
    board = fake_board(tmp_path / "pi")
    system, unnamed = System.at(board.root), plan_of(tmp_path, {}).settings
    assert settings_for(system, unnamed).board.name == "pi-4b"
    board.write("proc/device-tree/model", "Rock 5B\0")
    assert settings_for(system, unnamed).board.name == "like-pi-4b"
    named = plan_of(tmp_path, {"fleet.boards": ["pi-5"]}).settings
    assert settings_for(system, named).board.name == "pi-5"


@pytest.mark.parametrize(
    ("command", "file", "content", "message"),
    [
        ("agent", "plan.json", "[]", "plan.json is damaged"),
        ("agent", "tasks/*.bin", "short", "has changed or is cut short"),
        ("agent", "login.json", "{}", "login.json is damaged"),
        ("worker", "login.json", "{}", "a bundle for the command `agent`"),
    ],
)
def test_a_wrong_bundle_gets_one_line(tmp_path, capsys, command, file, content, message):
    plan_of(tmp_path, {})
    next(tmp_path.glob(file), tmp_path / file).write_text(content)
    outcome = board_command(capsys, command, tmp_path)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err


@pytest.mark.parametrize(
    ("patterns", "emulate", "user", "expected"),
    [
        ([], False, None, ["pi"]),
        ([], False, "guest", ["guest"]),
        ([], True, None, ["dev-02", "dev-03"]),
        (["*"], True, None, ["dev-02", "dev-03"]),
        (["pi", "guest"], True, None, ["pi", "guest"]),
        (["dev-*"], False, None, "only one device"),
        (["x*"], True, None, "matches no name"),
        (["a/b"], False, None, "cannot name a device"),
    ],
)
def test_names_come_from_the_option_the_login_or_the_scenario(patterns, emulate, user, expected):
    request = Request("device", load_scenario(MIXED), patterns, emulate, False, {})
    if isinstance(expected, list):
        assert chosen_names(request, user) == expected
    else:
        with pytest.raises(InputError, match=expected):
            chosen_names(request, user)


def test_cores_compute_side_by_side_outlive_a_crash_and_end_a_hang(tmp_path):
    def submit(body):
        return cores.submit(run_job, Job("task", 0, partial(run_kernel, name, body)))

    (tmp_path / "kernel.py").write_text(KERNEL)
    name = f"{tmp_path}/kernel.py:Kernel"
    cores = CorePool(2, name)
    try:
        assert isinstance(submit(b"crash").result(PATIENCE_S), JobFailed)
        # Neither task can end before the other has begun.
        both = wait([submit(b"a"), submit(b"b")], PATIENCE_S).done
        pids = {job.result().value[0] for job in both}
        assert len(pids - {os.getpid()}) == 2
        for file in tmp_path.glob("*.began"):
            file.unlink()
        submit(b"hang")
        until(lambda: list(tmp_path.glob("*.began")))
    finally:
        cores.shutdown()
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@pytest.mark.wall
def test_a_mixed_fleet_waits_for_its_broker_and_resets_between_runs(tmp_path, start, cli):
    board = fake_board(tmp_path / "pi", power_w=3.0)
    tables = f"[[device]]\nname = 'pi'\nhost = 'local'\nroot = '{board.root}'\n"
    tables += "[[worker]]\nname = 'fog'\nhost = 'local'\n"
    lab = make_lab(tmp_path / "lab", tables, "devices = 3\nframe_s = 0.5\nframes = 4\n")
    agent = start(*EDGERIG, "agent", lab.folder, "--stay")
    worker = start(*EDGERIG, "worker", lab.folder, "--stay")
    for member in (agent, worker):
        member.says("Waiting: cannot reach the broker")
    start.broker(lab)
    first = start(*EDGERIG, "run", lab.folder, "--out", tmp_path / "first.db")
    agent.says("In a run")
    board.set(power_w=3.25)
    assert first.ends() == 0, first.said
    emulated = start(*EDGERIG, "agent", lab.folder, "--emulate")
    second = start(*EDGERIG, "gateway", lab.folder, "--forever", "--out", tmp_path / "second.db")
    agent.says("In a run", times=2)
    shown = cli("model", "show", "--lab", lab.folder, "--json")
    assert {each["kind"] for each in json.loads(shown.stdout)["in_use"]} == {"policy", "forecast"}
    time.sleep(1)
    assert (second.ends(signal.SIGINT), emulated.ends()) == (130, 0)

    runs = [edgerig.load(tmp_path / f"{name}.db") for name in ("first", "second")]
    tables = [run.devices.set_index("device") for run in runs]
    for devices in tables:
        sources = {"pi": "measured", "dev-02": "modelled", "dev-03": "modelled"}
        assert devices.energy_source.to_dict() == sources
    assert [devices.idle_w["pi"] for devices in tables] == pytest.approx([3.0, 3.25])
    assert tables[0].boot["pi"] != tables[1].boot["pi"]
    assert (agent.ends(signal.SIGINT), worker.ends(signal.SIGTERM)) == (130, 0)
    assert "Traceback" not in agent.said + worker.said


def test_a_board_with_a_wrong_password_says_so_and_ends(tmp_path, start):
    lab = make_lab(tmp_path / "lab", "[[device]]\nname = 'pi'\nhost = 'local'\n")
    start.broker(lab)
    login = login_files(lab.login("pi"), "lab") | {"password": b"guess\n"}
    bundle = write_bundle(tmp_path, load_scenario(lab.folder), lab.inventory.device[0], login)
    words = ["agent", bundle, "--stay", "--root", fake_board(tmp_path / "pi").root]
    agent = start(sys.executable, "-m", "edgerig_agent", *words)
    assert agent.ends() == 2
    assert "refused the login of 'pi'" in agent.said.splitlines()[-1]
    assert "guess" not in agent.said


def test_a_bundle_has_its_devices_kinds_and_calibrate_times_them(tmp_path, shared, capsys):
    files = {"model": "kws_ref_model.tflite", "inputs": "kws_inputs.npy"}
    words = {key: str(shared / "data/inference" / name) for key, name in files.items()}
    (tmp_path / "log.csv").write_text("time_s,size_bytes\n0,100\n0.4,200\n")
    kinds = [
        {"name": "words", "kernel": "tflite", "rate_hz": 3, **words},
        {"name": "log", "trace": str(tmp_path / "log.csv"), "cycles": {"exponential": 1e6}},
        {"name": "intel", "kernel": "anomaly-scores", "arrivals": "bursts"}
        | {"rate_hz": 4, "on_s": 1, "off_s": 1},
        {"name": "others", "kernel": "tflite", "rate_hz": 1, "devices": "dev-*", **words},
    ]
    plan = plan_of(tmp_path / "bundle", {"task_kind": kinds})
    twin = build_fleet(load_scenario(MIXED, {"task_kind": kinds})).devices[0]
    tasks = [task for frame in range(8) for task in plan.feed.arrivals(frame, 10**6)]
    assert tasks == [task for frame in range(8) for task in twin.feed.arrivals(frame, 10**6)]
    assert {task.kind for task in tasks} == {0, 1, 2}
    assert plan.settings["pi-5"].kinds == twin.settings.kinds
    assert set(plan.kernels) == {"words", "intel"}

    profile = tmp_path / "board.json"
    options = "--kernel", tmp_path / "bundle", "--seconds", "0.2", "--out", profile
    assert board_command(capsys, "calibrate", *options).status == 0
    ((name, seconds),) = load_board(str(profile)).kernel_times
    assert name == twin.settings.kinds[0].cost.timed_as
    assert 0 < seconds < 1


@pytest.mark.parametrize("platform", ["armv7l 32 3.11 glibc 2.36", "aarch64 32 3.11 glibc 2.36"])
def test_a_32_bit_board_is_told_why_it_cannot_have_litert(platform):
    with pytest.raises(RunError, match="wheels only for 64-bit"):
        check_platform(platform)
    check_platform("aarch64 64 3.13 glibc 2.41")
