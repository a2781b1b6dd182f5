"""A gateway and its fleet on the virtual clock: for a run, a Gymnasium episode or training."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from edgerig.running.virtual_driver import VirtualDriver
from edgerig.scenario.definition import Scenario
from edgerig.world.members import DeviceSpec, Member, machine_of
from edgerig.world.quick_kernel import quick_anomaly_scores
from edgerig.world.radio.setup import radio_of
from edgerig_agent.tasks.kernels import KernelLoader, KernelSource, load_task_kernel
from edgerig_gateway.gateway import Gateway, run_commits
from edgerig_protocol.kernel import READING_BYTES, Kernel
from edgerig_protocol.machine import Action, Event, Machine
from edgerig_protocol.messages import MAX_FRAME_US
from edgerig_protocol.plugins import BUILT_IN_KERNEL
from edgerig_recording.tables import Row


class VirtualTestbed(VirtualDriver):
    """A real board cannot follow this clock, so an external member is emulated like the rest."""

    def __init__(
        self,
        scenario: Scenario,
        members: Sequence[Member],
        gateway: Gateway,
        stand_in: Kernel | None = None,
        answers: bool = False,
    ) -> None:
        """The built-in kernel runs only for its `answers`. A user's always does: it may fail."""
        super().__init__()
        self._faults, self._gateway, self._rows = scenario.fault, gateway, list[Row]()
        load: KernelLoader = (
            (lambda _: stand_in)
            if stand_in
            else cache(virtual_kernel if answers else _kernel_that_may_fail)
        )
        if not scenario.fault:
            members = [_with_rare_heartbeats(each) for each in members]
        self.radio = radio_of(scenario, members, gateway)
        self.members = {each.peer: machine_of(each, load, scenario.seed) for each in members}

    def start(self, recorded_gateway: Machine | None = None) -> None:
        """Run until all have joined. Without a recorded gateway, rows wait for `take_rows`."""
        self.add(self.radio.around(recorded_gateway or self), None)
        for peer, machine in self.members.items():
            self.add(machine, peer)
        self.run(pause=lambda: self._gateway.loop)
        origin_us = self._gateway.origin_us  # known only now
        self.outages_us = [
            (origin_us + round(fault.at_s * 1e6), origin_us + round(fault.until_s * 1e6))
            for fault in self._faults
            if fault.kind == "broker" and fault.until_s
        ]

    def handle(self, now_us: int, event: Event) -> list[Action]:
        return run_commits(self._gateway.handle(now_us, event), self._rows.extend)

    def take_rows(self) -> list[Row]:
        rows, self._rows = self._rows, []
        return rows + self._gateway.buffer.take() + self.radio.take_rows()


def _with_rare_heartbeats(member: Member) -> Member:
    """On this clock only a fault can silence a worker. Without any, heartbeats change nothing."""
    if isinstance(member, DeviceSpec):
        return member
    return replace(member, settings=replace(member.settings, heartbeat_us=MAX_FRAME_US))


def virtual_kernel(source: KernelSource) -> Kernel:
    if source != BUILT_IN_KERNEL:
        return load_task_kernel(source)
    quick_anomaly_scores(bytes(READING_BYTES))  # compiles it before the first frame
    return quick_anomaly_scores


def _kernel_that_may_fail(source: KernelSource) -> Kernel:
    return (lambda _: ()) if source == BUILT_IN_KERNEL else load_task_kernel(source)
