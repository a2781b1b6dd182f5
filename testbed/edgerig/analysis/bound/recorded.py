"""From a recording to the limits of its world."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from edgerig.analysis.bound.faults import down_spans_s, least_slowdown, span_s
from edgerig.analysis.bound.links import LinkRules, Sizes, device_link
from edgerig.analysis.bound.members import Device, Members, may_decide_late
from edgerig.analysis.bound.world import Devices, Links, Tasks, Workers, World
from edgerig.running.recorded_run import recorded_settings
from edgerig_agent.device_run import RENEWAL_SHARE
from edgerig_gateway.offloading.contract import Bools
from edgerig_gateway.settings import SLOTS_SHARE
from edgerig_protocol.tasks import TaskCost, run_s
from edgerig_recording.queries import bound as queries
from edgerig_recording.reader import Reader

# A device times its tasks by its own estimate of the gateway's clock, which it corrects as it goes.
CLOCK_SLACK_S = {"virtual": 0.002, "wall": 0.05}


class RecordedWorld:
    def __init__(self, reader: Reader, members: Members) -> None:
        self._reader, self._members, self._scenario = reader, members, members.scenario
        self._settings, self._frame_s = recorded_settings(reader), reader.frame_us / 1e6
        self._slack_s = CLOCK_SLACK_S[reader.meta["clock"]]
        self._slotted = self._scenario.tasks.start == "frame"
        self._starts_s = np.arange(reader.frames) * self._frame_s

    def build(self) -> World:
        """It has the due tasks of the devices that joined."""
        devices, due = self._members.devices, queries.due_tasks(self._reader)
        heard = [self._surely_heard(device) for device in devices]
        rules, costs = self._link_rules(bool(np.all(heard))), list[TaskCost]()
        tasks, links = [], []
        for place, device in enumerate(devices):
            own, own_costs = self._tasks(place, device, due.get(device.spec.name, []))
            rssi_dbm = [sample.rssi_dbm for sample in device.samples]
            link = device_link(
                rules, device.spec, place, rssi_dbm, _sizes(device, own), heard[place]
            )
            if "migrated_from" in self._reader.meta:  # in version 0.1.0, reports cost no energy
                link.control_j[:] = 0
            tasks.append(own)
            links.append(link)
            costs += own_costs
        all_tasks = Tasks(*map(np.concatenate, zip(*tasks, strict=True)))
        return World(
            frames=self._reader.frames,
            frame_s=self._frame_s,
            slotted=self._slotted,
            airtime=rules.channel.airtime,
            grant_overlap_s=rules.grant_overlap_s,
            capacity_j=rules.capacity_j,
            tasks=all_tasks,
            devices=Devices(*map(np.array, zip(*map(self._device, devices), strict=True))),
            links=Links(*map(np.array, zip(*links, strict=True))),
            workers=list(self._workers(all_tasks, costs)),
        )

    def _link_rules(self, all_heard: bool) -> LinkRules:
        late, overlap_s = may_decide_late(self._reader, self._scenario), 0.0
        if not self._slotted:  # a grant holds until the next comes, or the device gives up on it
            overlap_s = (SLOTS_SHARE + RENEWAL_SHARE) * self._frame_s
            if all_heard and not late:
                overlap_s = (self._settings.decision_us or 0) / 1e6
            overlap_s += self._slack_s
        return LinkRules(
            channel=self._settings.channel,
            other_load=self._scenario.channel.other_load,
            frame_s=self._frame_s,
            slotted=self._slotted,
            capacity_j=self._scenario.energy.capacity_j,
            grant_overlap_s=overlap_s,
            slack_s=self._slack_s,
            may_renew=late and not self._slotted,
        )

    def _surely_heard(self, device: Device) -> Bools:
        """On WiFi, or with a real broker, any report or grant may be late."""
        reader, spec = self._reader, device.spec
        sure = (
            self._settings.channel.link == "shannon"
            and reader.meta["clock"] == "virtual"
            and not any(fault.kind == "broker" for fault in self._scenario.fault)
            and all(fault.kind in ("slow", "repeat") for fault in spec.faults)
            # A what-if also plays the outages that its recording met.
            and not ("what_if_of" in reader.meta and queries.missed_a_frame(reader, spec.name))
        )
        heard = np.full(reader.frames, sure)
        for handover in (
            spec.track.handovers(0, reader.frames * self._frame_s) if spec.track else ()
        ):
            heard &= ~self._frames_meeting(handover.time_s, handover.time_s + handover.outage_s)
        return heard

    def _frames_meeting(self, begin_s: float, end_s: float) -> Bools:
        starts_s, slack_s = self._starts_s, self._slack_s
        return (starts_s <= end_s + slack_s) & (begin_s - slack_s < starts_s + self._frame_s)

    def _tasks(
        self, place: int, device: Device, rows: Sequence[queries.DueTask]
    ) -> tuple[Tasks, list[TaskCost]]:
        board, faults = device.hello.board, device.spec.faults
        usual = {kind.name: kind.cost for kind in device.hello.task_kinds}
        costs = [
            usual[row.kind] if row.cost is None else usual[row.kind]._replace(amount=row.cost)
            for row in rows
        ]
        table = np.array([row[:5] for row in rows], np.float64).reshape(-1, 5).T
        frame, arrival_us, deadline_us, body_bytes, result_bytes = table
        admitted_s = frame * self._frame_s if self._slotted else arrival_us / 1e6
        release_s = admitted_s + self._slotted * SLOTS_SHARE * self._frame_s
        due_s = deadline_us / 1e6 + self._slack_s
        for begin_s, end_s in down_spans_s(faults, self._slack_s):  # a crash loses what it holds
            due_s = np.where(admitted_s < end_s, np.minimum(due_s, begin_s), due_s)
        seconds = np.array(list(map(cache(partial(run_s, board)), costs)))
        watts = board.local_cost(1, math.inf, 1, board.clock_hz).joules
        local_s = seconds * least_slowdown(faults, release_s, due_s, self._slack_s)
        places, frames = np.full(len(rows), place), frame.astype(np.int64)
        sizes = body_bytes, result_bytes
        return Tasks(places, frames, release_s, due_s, *sizes, local_s, seconds * watts), costs

    def _device(self, device: Device) -> tuple[object, ...]:
        """Its row of each field of `Devices`."""
        faults, starts_s = device.spec.faults, self._starts_s
        emptied, restarts = np.zeros((2, len(starts_s)), np.bool_)
        for begin_s, end_s in down_spans_s(faults, self._slack_s):
            emptied |= (starts_s < end_s) & (begin_s < starts_s + self._frame_s)
        for fault in faults:
            if fault.kind == "crash":
                restarts |= self._frames_meeting(*span_s(fault))
        if "what_if_of" in self._reader.meta or self._reader.meta["clock"] == "wall":
            restarts |= np.isin(np.arange(len(starts_s)), device.join_frames)
        income_j = [sample.income_j or 0.0 for sample in device.samples]
        scales = device.hello.board.chip_coefficient is not None
        return float(device.hello.cores), scales, income_j, emptied, restarts

    def _workers(self, tasks: Tasks, costs: Sequence[TaskCost]) -> Iterator[Workers]:
        for worker, count in Counter(self._members.workers).items():
            seconds = np.array(list(map(cache(partial(run_s, worker.board)), costs)))
            factor = least_slowdown(worker.faults, tasks.release_s, tasks.due_s, self._slack_s)
            yield Workers(
                place=worker.place,
                cores=count * worker.board.cores,
                link_s=worker.link_us / 1e6,
                # The virtual clock cuts a job's time down to whole microseconds.
                run_s=(seconds * worker.slowdown - 1e-6).clip(1e-12) * factor,
                down_s=down_spans_s(worker.faults, self._slack_s),
            )


def _sizes(device: Device, tasks: Tasks) -> Sizes:
    """The gateway sets a grant's rate for the mean task that it expects or that waits."""
    kinds = device.hello.task_kinds
    return Sizes(
        body=int(tasks.body_bytes.max(initial=max(kind.size_bytes for kind in kinds))),
        result=int(tasks.result_bytes.max(initial=max(kind.result_bytes for kind in kinds))),
        usual=sum(kind.size_bytes for kind in kinds) // len(kinds),
    )
