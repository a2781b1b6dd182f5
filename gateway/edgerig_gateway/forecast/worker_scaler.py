"""Asks the provisioner each frame, and carries out its answer."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import cast

from edgerig_gateway.devices.session import Session
from edgerig_gateway.dispatch.worker_pool import WorkerPool
from edgerig_gateway.forecast.contract import (
    Demand,
    DeviceDemand,
    FogWorker,
    Provision,
    Provisioner,
)
from edgerig_gateway.forecast.next_frames import NextFrames
from edgerig_protocol.machine import Action, Job, JobDone
from edgerig_protocol.tasks import TaskCost
from edgerig_recording.device_rows import GrantRow
from edgerig_recording.fog_rows import ForecastRow
from edgerig_recording.row_buffer import RowBuffer


class WorkerScaler:
    def __init__(
        self, provisioner: Provisioner | None, frame_us: int, pool: WorkerPool, buffer: RowBuffer
    ) -> None:
        self._provisioner, self._frame_us = provisioner, frame_us
        self._pool, self._buffer = pool, buffer
        self._asked: Demand | None = None  # what the provisioner is working on
        self._always_awake: set[str] = set()  # named by an order, or able to run only some kinds
        self.expected_tasks: float | None = None
        self._next_frames: NextFrames | None = None

    @property
    def busy(self) -> bool:
        return self._asked is not None

    def forecast_for(self, frame: int, sessions: Sequence[Session]) -> dict[str, list[list[float]]]:
        """The expected and the later tasks of each kind, for the devices that were forecast."""
        return self._next_frames.for_frame(frame, sessions) if self._next_frames else {}

    def ask(
        self,
        sessions: Mapping[str, Session],
        grants: Sequence[GrantRow],
        sent_bytes: Mapping[str, float],
    ) -> list[Action]:
        """`sent_bytes` are predicted. A standing order's slot may have room for many more."""
        kinds = {kind.name: kind for each in sessions.values() for kind in each.kinds}.values()
        runs = {name: [*map(each.can_run, kinds)] for name, each in self._pool.members.items()}
        usable = {name for name, can_run in runs.items() if all(can_run)}
        self._always_awake = {name for name, can_run in runs.items() if any(can_run)} - usable
        self._always_awake |= {name for each in sessions.values() for name in each.order.targets}
        if self.busy:
            return []
        demand = self._demand(sessions, grants, sent_bytes, usable) if self._provisioner else None
        for session in sessions.values():
            session.arrivals_us.clear()
            session.arrival_kinds.clear()
        if self._provisioner is None or demand is None:
            return []
        self._asked = demand
        return [Job("forecast", demand.frame, partial(self._provisioner.provide, demand))]

    def answered(self, now_us: int, job: JobDone) -> None:
        demand, self._asked, provision = self._asked, None, cast(Provision, job.value)
        assert demand is not None
        self.expected_tasks = provision.tasks
        self._next_frames = NextFrames(demand, provision.forecast) if provision.forecast else None
        awake = self._pool.with_one_at_each_access_point(provision.awake)
        self._pool.keep_awake(now_us, awake | self._always_awake, provision.reserved_share)
        expected = provision.for_frame, provision.tasks, provision.urgent_tasks
        action = len(awake), provision.reserved_share
        self._buffer.add(ForecastRow(job.number, *expected, *action))

    def _demand(
        self,
        sessions: Mapping[str, Session],
        grants: Sequence[GrantRow],
        sent_bytes: Mapping[str, float],
        usable: Collection[str],
    ) -> Demand:
        devices = {
            name: _device_demand(session, session.state.weight, self._frame_us)
            for name, session in sorted(sessions.items())
            if session.state and not session.silent
        }
        granted = [
            (size_bytes / device.task_bytes, device.urgent)
            for grant in grants
            if grant.size_bytes and (device := devices.get(grant.device))
            for size_bytes in [
                sent_bytes[grant.device] if device.starts_on_arrival else grant.size_bytes
            ]
        ]
        return Demand(
            frame=self._buffer.frame,
            frame_us=self._frame_us,
            devices=tuple(devices.values()),
            granted_tasks=sum(tasks for tasks, _ in granted),
            granted_urgent_tasks=sum(tasks for tasks, urgent in granted if urgent),
            fog=tuple(
                FogWorker(
                    name,
                    member.node.offer,
                    member.state,
                    len(member.node.held),
                    member.node.most_tasks,
                    member.slowdown,
                )
                for name, member in self._pool.members.items()
                if member.node.offer.place == "fog" and member.state != "dead" and name in usable
            ),
        )


def _device_demand(session: Session, weight: float, frame_us: int) -> DeviceDemand:
    hello, size_bytes = session.hello, session.hello.task_bytes
    costs: tuple[tuple[float, TaskCost], ...] = ()
    if hello.kinds:
        # A kind counts as often as it has been offloaded, and a little even if it has not.
        shares = session.order.shares or [1.0] * len(hello.kinds)
        counts = [0.1 + n * share for n, share in zip(session.created_tasks, shares, strict=True)]
        mix = list(zip(counts, hello.kinds, strict=True))
        costs = tuple((count, kind.cost) for count, kind in mix)
        air_bytes = sum(count * (kind.size_bytes + kind.result_bytes) for count, kind in mix)
        size_bytes = max(1, round(air_bytes / sum(counts)))
    return DeviceDemand(
        name=session.name,
        weight=weight,
        task_bytes=size_bytes,
        repeat=hello.repeat,
        arrivals_us=tuple(session.arrivals_us),
        known_until_us=session.logged_frame * frame_us,
        listed_costs=costs,
        starts_on_arrival=session.starts_on_arrival,
        kinds=session.kind_names,
        arrival_kinds=tuple(session.arrival_kinds),
    )
