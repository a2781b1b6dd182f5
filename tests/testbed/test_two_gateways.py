"""Two gateways on one rig: one wins, and the other says why it stopped."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import two_gateways
from live import frames_in, summary_of, wait_for_frames
from loopback_lab import Processes, make_lab

import edgerig
from edgerig.running.rig_claim import GatewayLink, RigLostError
from edgerig_protocol.errors import InputError
from edgerig_protocol.link import Link
from edgerig_protocol.machine import Peer, Send
from edgerig_protocol.messages import Done
from edgerig_protocol.wall import log_in

pytestmark = pytest.mark.wall

SMALL = {"devices": 2, "frame_s": 0.25, "policy": "all-local"}
KEYS = [f"--set={key}={value}" for key, value in SMALL.items()]


def test_of_two_gateways_started_together_one_runs_and_one_is_refused(mosquitto, tmp_path):
    scenario, folder = SMALL | {"frames": 4}, tmp_path / "rig"
    folder.mkdir()
    results = two_gateways.race(mosquitto.address, folder, scenario)
    truth = edgerig.run(scenario, clock="virtual", out=tmp_path / "truth.db").summary
    assert two_gateways.flaws(results, truth) == []


def test_one_claim_wins_on_a_broker_whose_client_id_is_the_user(tmp_path):
    lab = make_lab(tmp_path / "lab")
    with Processes(tmp_path) as start, ThreadPoolExecutor(4) as threads:
        start.broker(lab)
        links = [GatewayLink(lab.login("gateway"), "lab") for _ in range(4)]
        refusals = [claim.exception() for claim in [threads.submit(it.claim) for it in links]]
        winner = links[refusals.index(None)]
        assert sum("another gateway is" in str(refusal) for refusal in refusals) == 3
        with closing(winner):
            with pytest.raises(InputError, match="another gateway is running"):  # before its run
                GatewayLink(lab.login("gateway"), "lab").claim()
            assert winner.socket is not None


def test_a_gateway_that_was_cut_off_does_not_drop_the_one_in_its_place(mosquitto):
    with closing(GatewayLink(mosquitto.address, "r").claim()) as old:
        old.hand_over()  # and nobody drives it, so it answers nothing
        with closing(GatewayLink(mosquitto.address, "r").claim()) as new:
            with pytest.raises(RigLostError):
                old.dial()
            assert new.socket is not None


@pytest.mark.linux
def test_a_stalled_gateway_stops_and_keeps_only_the_frames_that_it_ran(spawn, mosquitto, tmp_path):
    rig = ("--broker", mosquitto.address, *KEYS)
    spawn("agent", *rig, "--emulate")
    gateway = ("gateway", *rig, "--workers", 0, "--frames", 4000, "--json", "--out")
    stalled = spawn(*gateway, "stalled.db")
    wait_for_frames(tmp_path / "stalled.db", 2, stalled)
    stalled.send_signal(signal.SIGSTOP)
    winner = spawn(*gateway, "winner.db")
    wait_for_frames(tmp_path / "winner.db", 1, winner)
    ran = frames_in(tmp_path / "stalled.db")
    stalled.send_signal(signal.SIGCONT)
    out, errors = stalled.communicate(timeout=60)
    wait_for_frames(tmp_path / "winner.db", frames_in(tmp_path / "winner.db") + 2, winner)
    winner.terminate()

    assert (stalled.returncode, out) == (1, "")
    assert "another gateway took over the rig" in errors
    kept = edgerig.replay(tmp_path / "stalled.db").summary
    assert (kept["frames"], kept["mismatches"]) == (ran, 0)
    assert "another gateway took over" in kept["cautions"][0]
    won = summary_of(winner, status=130)
    truth = edgerig.run(SMALL, frames=won["frames"], clock="virtual", out=tmp_path / "v.db")
    assert won["workload_digest"] == truth.summary["workload_digest"]
    assert not two_gateways.SPOILT & set(won["faults"])


def test_a_run_does_not_start_members_that_a_stalled_run_still_has(mosquitto, tmp_path):
    worker = Peer("worker", "fog-a")
    scenario = SMALL | {"worker": [{"name": worker.name}], "frames": 1}
    with (
        closing(log_in(Link(mosquitto.address, "r", worker))) as link,
        ThreadPoolExecutor(1) as thread,
    ):
        where = {"broker": str(mosquitto.address), "rig": "r", "out": tmp_path / "run.db"}
        run = thread.submit(edgerig.run, scenario, **where)
        while not run.done():
            link.send(Send(Done(epoch=1, ticket=1, digest=0, wait_us=0, run_us=0)))
            time.sleep(0.05)
    with pytest.raises(InputError, match="fog-a is already on the rig 'r'"):
        run.result()
