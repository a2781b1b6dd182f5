"""The gateway, with a test standing in for its devices."""

from dataclasses import replace

import numpy as np
import pytest
from fog_samples import offer
from rig_parts import BOARD, SECOND, SOURCES, Bench

from edgerig.plugins.dispatchers import make_dispatcher
from edgerig.plugins.policies import make_policy
from edgerig_gateway.algorithms import Algorithms
from edgerig_gateway.dispatch.fog_queue import FogQueueSettings
from edgerig_gateway.gateway import Gateway, RecordedGateway
from edgerig_gateway.offloading.contract import Slots
from edgerig_gateway.settings import Channel, GatewaySettings
from edgerig_protocol.errors import RunError
from edgerig_protocol.machine import Interrupted, Malformed
from edgerig_protocol.messages import (
    Chunk,
    Created,
    Ended,
    Grant,
    Hello,
    Log,
    Rejoin,
    Report,
    State,
    Stop,
    Welcome,
    Work,
)
from edgerig_recording.device_rows import ArrivalRow, EndRow, GrantRow
from edgerig_recording.run_rows import FaultRow, FrameRow

SETTINGS = GatewaySettings(
    epoch=5,
    frame_us=SECOND,
    frames=None,
    channel=Channel(20e6, 3.2e-11, 2.0, 20.0, airtime=0.01),
    expected_devices=2,
    expected_workers=0,
    join_timeout_us=3 * SECOND,
    most_backlog_bytes=16_000,
    most_budget_j=1.0,
    policy="tested",
    dispatcher="round-robin",
)
HELLO = Hello(1, BOARD, SOURCES, 1, 1000, 1, 2 * SECOND)


class Rig(Bench):
    def __init__(self, policy=None, names="ab", worker=False, **settings):
        policy = policy or make_policy("all-offload")
        fog_queue = FogQueueSettings(1_000, 16, 1.0, 1.0)
        parts = Algorithms(policy, make_dispatcher("round-robin"), fog_queue, None, "", {})
        self.gateway, self.committed = Gateway(replace(SETTINGS, **settings), parts), []
        super().__init__(RecordedGateway(self.gateway, self.committed.extend))
        if worker:  # without one, sending is worth nothing and gets no airtime
            self.tell(replace(offer(speed=1000), period_us=60 * SECOND), "fog", "worker")
        for name in names:
            self.tell(HELLO, name)

    def at(self, seconds):
        self.until(self.gateway.origin_us + round(seconds * SECOND))

    def report(self, name, *logs, boot=1):
        self.tell(Report(5, boot, logs), name)

    def rows(self, kind):
        return [row for row in self.committed if type(row) is kind]

    def faults(self):
        return [(row.name, row.kind) for row in self.rows(FaultRow)]


def log(number, tasks=0, first=0, ended=(), held_from=0, **state):
    created = tuple(Created(index, 1_000, 0) for index in range(tasks))
    claims = {"budget_j": 0.5, "backlog_tasks": tasks, "backlog_bytes": 1000 * tasks}
    claims |= {"weight": 0.5, "rssi_dbm": -40.0} | state
    return Log(number, number, first, held_from, created, ended, State(**claims))


def test_frames_start_once_the_fleet_has_joined():
    rig = Rig(names="a")
    assert not rig.all(Welcome)
    rig.tell(HELLO, "b")
    assert [(welcome.frame, welcome.at_us < 0) for welcome in rig.all(Welcome)] == [(0, True)] * 2


def test_a_fleet_that_does_not_join_is_reported():
    with pytest.raises(RunError, match="1 of 2 devices"):
        Rig(names="a").until(3 * SECOND)


def test_it_decides_as_soon_as_all_have_reported_and_puts_urgent_slots_first():
    rig = Rig(worker=True)
    rig.at(0.01)
    rig.report("a", log(0, tasks=2))
    rig.report("b", log(0, tasks=1, weight=1.0))
    rig.at(0.02)
    # At 10 Mbit/s, 1,000 bytes and 300 of overhead take 1.04 ms.
    assert rig.last(Grant, "b").slot == pytest.approx((300_000, 1_040, 1000), abs=1)
    assert rig.last(Grant, "a").slot == pytest.approx((301_040, 2_080, 2000), abs=1)


def test_control_traffic_comes_off_the_airtime():
    rig = Rig(worker=True)
    rig.at(0.01)
    for name in "ab":
        rig.report(name, log(0, tasks=16))
    rig.at(0.02)
    # Two reports with their grants are 12,800 bits, or 1.28 ms of the 10.
    assert sum(row.airtime for row in rig.rows(GrantRow)) == pytest.approx(0.01 - 0.00128)


def test_a_missing_report_delays_the_decision_only_to_the_cutoff():
    rig = Rig()
    rig.at(0.01)
    rig.report("a", log(0, tasks=1))
    rig.at(0.199)
    assert not rig.all(Grant)
    rig.at(0.21)
    assert rig.last(Grant, "a").slot
    rig.report("b", log(0, tasks=1))
    assert (rig.last(Grant, "b").missed, rig.last(Grant, "b").slot) == (True, None)


def test_a_log_is_acknowledged_only_after_its_commit():
    rig = Rig()
    rig.at(0.25)
    rig.report("a", log(0, tasks=1))
    assert (rig.last(Grant, "a").ack, rig.rows(ArrivalRow)) == (0, [])
    rig.at(1.01)
    rig.report("a", log(0, tasks=1), log(1, first=1))
    rig.at(1.21)
    assert (rig.last(Grant, "a").ack, len(rig.rows(ArrivalRow))) == (2, 1)


def test_a_device_with_no_rssi_is_given_no_airtime():
    rig = Rig(worker=True)
    rig.at(0.01)
    rig.report("a", log(0, tasks=2, rssi_dbm=None))
    rig.at(0.21)
    assert rig.last(Grant, "a").slot.size_bytes == 0


def test_a_claim_beyond_the_devices_own_ledger_takes_no_airtime():
    rig = Rig(worker=True)
    rig.at(0.01)
    rig.report("a", log(0, tasks=1, backlog_bytes=200_000_000, budget_j=1e9, weight=1.0))
    rig.report("b", log(0, tasks=5))
    rig.at(0.02)
    assert [rig.last(Grant, name).slot.size_bytes for name in "ab"] == [1000, 5000]
    assert ("a", "clipped") in rig.faults()


def test_bytes_beyond_a_grant_are_not_taken():
    rig = Rig(worker=True)
    rig.at(0.01)
    rig.report("a", log(0, tasks=1))
    rig.at(0.31)
    for seq in (0, 0, 1):
        rig.tell(Chunk(1, seq, 0, SECOND, bytes(1000)), "a")
    rig.at(1.31)
    assert len(rig.all(Work)) == 1
    assert ("a", "outside_slot") in rig.faults()


def test_a_new_boot_closes_the_old_ones_tasks_and_the_old_boot_is_then_ignored():
    rig = Rig()
    rig.at(0.01)
    rig.report("a", log(0, tasks=2))
    rig.tell(replace(HELLO, boot=2), "a")
    rig.report("a", log(1, first=2, ended=(Ended(0, "local", 5, (1,)),)))
    rig.at(0.31)
    assert [row.outcome for row in rig.rows(EndRow)] == ["device_lost"] * 2
    assert rig.faults() == [("a", "rebooted"), ("a", "old_boot")]


def test_tasks_that_ended_in_a_forgotten_log_are_closed():
    rig = Rig()
    rig.at(0.01)
    rig.report("a", log(0, tasks=2))
    rig.at(3.01)
    rig.report("a", log(3, first=2, held_from=2))
    rig.at(3.31)
    assert [row.outcome for row in rig.rows(EndRow)] == ["unreported"] * 2


def test_an_unknown_device_is_asked_to_say_hello():
    rig = Rig()
    rig.at(0.01)
    rig.report("c", log(0))
    assert rig.all(Rejoin, "c")


def test_malformed_messages_are_counted_in_their_frame():
    rig = Rig()
    rig.at(0.5)
    for _ in range(3):
        rig.give(Malformed("a", "nonsense"))
    rig.at(1.31)
    assert [row.malformed for row in rig.rows(FrameRow)] == [3]


def test_an_interruption_finishes_the_frame_and_stops_the_fleet():
    rig = Rig()
    rig.at(0.5)
    rig.give(Interrupted())
    rig.at(1.01)
    assert not rig.exited
    for name in "ab":
        rig.report(name, log(1))
    assert (rig.exited, len(rig.all(Stop)), len(rig.rows(FrameRow))) == (True, 2, 1)
    assert ("a", "late_report") not in rig.faults()


class Greedy:
    def decide(self, observation):
        return Slots(np.full(len(observation.devices), 0.5))


def test_a_policy_that_over_allocates_ends_the_run_by_name():
    rig = Rig(Greedy())
    rig.at(0.01)
    rig.report("a", log(0, tasks=1))
    with pytest.raises(RunError, match=r"in frame 0 the policy tested gave out 0\.5 of"):
        rig.at(0.31)
    assert not rig.all(Grant)
