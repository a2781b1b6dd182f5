"""A recorded run on the virtual clock."""

from collections.abc import Mapping

from edgerig.running.prepared import PreparedRun
from edgerig.running.recorder import Recorder
from edgerig.running.virtual_testbed import VirtualTestbed
from edgerig_protocol.machine import Machine, Peer

# Nothing outlives a virtual run, so no grant has to wait for its commit.
GATHER_S = 0.25


def run_virtual(run: PreparedRun, others: Mapping[Peer, Machine] | None = None) -> None:
    """`others` run beside the fleet, as an operator does, or in the place of a member."""
    gateway = run.gateway()
    answers = not run.metrics_only or bool(run.fleet.labels)  # only accuracy reads them
    testbed = VirtualTestbed(run.scenario, run.fleet.members, gateway, answers=answers)
    testbed.members |= others or {}
    recorder = Recorder(run, lambda: run.meta("virtual"), gather_s=GATHER_S)
    recorder.radio_rows = testbed.radio.take_rows
    with recorder.recording(gateway, testbed.interrupt) as recorded:
        testbed.start(recorded)
        testbed.run()
