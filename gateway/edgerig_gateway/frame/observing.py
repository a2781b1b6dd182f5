"""From the devices' reports and the workers' queues to what a policy sees."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.devices import links
from edgerig_gateway.devices.session import DONE, Session
from edgerig_gateway.dispatch.worker_pool import PooledWorker
from edgerig_gateway.frame.capacity import Capacity, Computing, Sending, columns_of
from edgerig_gateway.frame.fog_room import Fog, Room
from edgerig_gateway.frame.roster import Roster
from edgerig_gateway.offloading.channels import shared_channels
from edgerig_gateway.offloading.contract import KindTable, Observation, WorkerLoad
from edgerig_gateway.offloading.problems import linear_problem
from edgerig_gateway.settings import GatewaySettings
from edgerig_protocol.messages import State
from edgerig_protocol.tasks import TaskKind, run_s
from edgerig_protocol.tuples import make
from edgerig_recording.problem_rows import ProblemRow

_SLACK = 1e-6
# The fields that come from the reports, for each device and for each of its kinds.
_DEVICE_FIELDS = (
    "weight",
    "rssi_dbm",
    "gain",
    "energy_j",
    "income_j",
    "backlog_tasks",
    "backlog_bits",
    "busy_s",
    "last_done_tasks",
    "last_dropped_tasks",
    "last_energy_j",
)
_KIND_FIELDS = (
    "queue_tasks",
    "queue_bits",
    "queue_local_s",
    "queue_deadline_s",
    "expected_tasks",
    "later_tasks",
    "task_local_j",
)
_ABSENT_KIND = [math.inf if name == "queue_deadline_s" else 0.0 for name in _KIND_FIELDS]


@dataclass(frozen=True, slots=True)
class Situation:
    """An observation, and what else is needed to carry out a plan for it."""

    seen: Observation
    roster: Roster
    capacity: Capacity
    all_kept: Computing
    all_sent: Sending
    worker_names: Collection[str]  # parked and dead ones too


def observe(
    roster: Roster,
    frame: int,
    expected: Mapping[str, Sequence[tuple[float, float]]],
    workers: Sequence[PooledWorker] = (),
    members: Sequence[PooledWorker] | None = None,
    forecast_tasks: float | None = None,
) -> Situation:
    """`expected` has each device's `expected_tasks` and `later_tasks`, kind by kind.

    `workers` are those of `members` that can take tasks. Without `members`, the fog is unlimited.
    """
    settings, sessions, devices = roster.settings, roster.sessions, roster.devices
    reports = [(each, each.state) for each in sessions if each.state]
    assert len(reports) == len(sessions)
    modes = [_mode(each) for each in sessions]
    inputs = columns_of([_device_fields(settings, *each) for each in reports])
    predicted = [each.predicted_link(settings.channel, state.rssi_dbm) for each, state in reports]
    link_table = columns_of(predicted)
    inputs.flags.writeable = link_table.flags.writeable = False  # the grants follow from these too
    claims = roster.by_device | dict(zip(_DEVICE_FIELDS, inputs, strict=True))
    wire_bps, overhead_bytes, claims["control_s"] = link_table

    cells: list[tuple[float, ...]] = []
    for (session, state), kinds in zip(reports, roster.own_kinds, strict=True):
        if kinds:
            cells += _kind_fields(settings, frame, session, state, expected.get(session.name))
    queues = roster.table(cells, _ABSENT_KIND)
    fields = roster.by_kind | dict(zip(_KIND_FIELDS, queues, strict=True))
    air_bits = fields["task_bits"] + fields["result_bits"] + 8 * overhead_bytes[:, None]
    air_s = np.zeros(air_bits.shape)
    with np.errstate(divide="ignore"):
        np.divide(air_bits, wire_bps[:, None], out=air_s, where=roster.present)
    by_kind = KindTable(roster.present, **fields, task_air_s=air_s)
    access_points = tuple([session.access_point for session in sessions])
    room = Room(math.inf, by_kind.task_fog_s)
    if members is not None:
        fog = Fog(settings, frame, members, after_outage=set(modes) == {"fallback"})
        room = fog.room(roster.kinds, by_kind, access_points, roster.starts_on_arrival)
    by_kind = by_kind._replace(task_fog_s=room.task_s)
    capacity = Capacity(
        frame_s=settings.frame_s,
        most_budget_j=settings.most_budget_j,
        boards=roster.boards,
        kinds=by_kind,
        kind_means=roster.kind_means,
        reports_queues=np.array([bool(state.queues) for _, state in reports]),
        wire_bps=wire_bps,
        overhead_bytes=overhead_bytes,
        **{name: claims[name] for name in ("weight", "cores", "idle_s", "busy_s")},
    )
    kept = capacity.computing(1.0, claims["energy_j"], [None] * len(devices))
    sent = capacity.sending(1.0)
    for shared in (*kept, sent.link_bps, sent.mix.bits, air_s, room.task_s):
        shared.flags.writeable = False
    numbers, most = [session.channel for session in sessions], settings.channel.airtime
    channels = shared_channels(numbers, claims["control_s"], settings.frame_s, most)
    airtime = min(channel.airtime for channel in channels)
    seen = Observation(
        frame=frame,
        frame_s=settings.frame_s,
        devices=devices,
        airtime=airtime,
        channels=channels,
        access_points=access_points,
        **claims,
        deadline_s=by_kind.queue_deadline_s.min(axis=1),
        demand_bits=sent.mix.bits,
        link_bps=sent.link_bps,
        local_bps=kept.most_bps,
        local_j_per_bit=kept.j_per_bit,
        last_offloaded=np.array([mode == "offload" for mode in modes]),
        kinds=roster.kind_names,
        by_kind=by_kind,
        workers=tuple(_worker_load(each, roster.kinds) for each in workers),
        fog_room_s=room.room_s,
        forecast_tasks=forecast_tasks,
        problem=linear_problem(
            devices=devices,
            frame_s=settings.frame_s,
            airtime=airtime,
            channels=channels,
            weight=sent.weight,
            backlog_bits=sent.mix.bits,
            # The problem has one weight for each device, so local bits count by their own weight.
            local_bps=kept.bps * (kept.weight / sent.weight),
            link_bps=sent.link_bps,
            fog_room_s=room.room_s,
            fog_s_per_bit=sent.fog_s_per_bit,
            **{name: claims[name] for name in ("gain", "energy_j", "radio_w")},
        ),
    )
    worker_names = tuple(each.node.name for each in members or ())
    return Situation(seen, roster, capacity, kept, sent, worker_names)


def _mode(session: Session) -> str | None:
    """In the frame before."""
    return session.newest.spent.mode if session.newest and session.newest.spent else None


def _device_fields(settings: GatewaySettings, session: Session, state: State) -> tuple[float, ...]:
    """In the order of `_DEVICE_FIELDS`."""
    done, dropped, used_j = 0, 0, 0.0
    if (log := session.newest) and (spent := log.spent):
        for ended in log.ended:
            done += ended.outcome in DONE
        dropped = len(log.ended) - done
        used_j = max(0.0, spent.compute_j + spent.radio_j + spent.correction_j)
    rssi_dbm, gain = math.nan, 0.0
    if state.rssi_dbm is not None:
        rssi_dbm, gain = state.rssi_dbm, links.gain(settings.channel, state.rssi_dbm)
    income_j = math.nan if state.income_j is None else state.income_j
    backlog = state.backlog_tasks, 8 * state.backlog_bytes, state.busy_us / 1e6
    return state.weight, rssi_dbm, gain, state.budget_j, income_j, *backlog, done, dropped, used_j


def _kind_fields(
    settings: GatewaySettings,
    frame: int,
    session: Session,
    state: State,
    expected: Sequence[tuple[float, float]] | None,
) -> Iterator[tuple[float, ...]]:
    """For each of one device's kinds, in the order of `_KIND_FIELDS`."""
    board = session.hello.board
    window_s = (settings.frame_us - (0 if session.starts_on_arrival else settings.slots_us)) / 1e6
    for index, kind in enumerate(session.kinds):
        task_s = run_s(board, kind.cost)
        if state.queues:
            tasks, size_bytes, local_us, first_us = state.queues[index]
            local_s = local_us / 1e6
        elif index:
            tasks, size_bytes, local_s, first_us = 0, 0, 0.0, None
        else:  # its backlog counts as being all of its first kind
            tasks, size_bytes = state.backlog_tasks, state.backlog_bytes
            local_s, first_us = tasks * task_s, session.first_deadline_us(tasks)
            first_us = None if first_us is None else first_us - frame * settings.frame_us
        now, later = expected[index] if expected else (0, 0)
        local_j = board.local_cost(task_s, state.budget_j, window_s).joules
        first_s = math.inf if first_us is None else first_us / 1e6
        yield tasks, 8 * size_bytes, local_s, first_s, now, later, local_j


def _worker_load(worker: PooledWorker, kinds: Sequence[TaskKind | None]) -> WorkerLoad:
    node, offer, slowdown = worker.node, worker.node.offer, worker.slowdown
    held_us = sum(node.run_us(placed.request) for placed in node.held.values())
    task_s = worker.task_s(kinds)
    load = node.cores, len(node.held), slowdown * held_us / 1e6 / node.cores
    return WorkerLoad(
        node.name, offer.place, *load, slowdown, offer.link_us / 1e6, task_s, node.access_point
    )


def problem_rows(seen: Observation) -> list[ProblemRow]:
    problem = seen.problem
    assert problem.fog_s_per_bps is not None
    kinds = seen.by_kind
    numbers, airtimes = np.empty(len(seen.devices), np.int64), np.empty(len(seen.devices))
    for number, airtime, members in seen.channels:
        numbers[members], airtimes[members] = number, airtime
    in_time = (kinds.task_fog_s < math.inf) & (kinds.queue_tasks + kinds.expected_tasks > 0)
    too_late = (seen.demand_bits > 0) & ~in_time.any(axis=1)
    per_bit = np.where(too_late, np.array(None), problem.fog_s_per_bps / seen.frame_s)
    columns = problem.weight, seen.gain, seen.energy_j, seen.demand_bits, problem.local_bps
    more = seen.link_bps, seen.radio_w, kinds.expected_tasks.sum(axis=1), numbers, airtimes, per_bit
    values = [column.tolist() for column in (*columns, *more)]
    poor = _short_of_energy(seen).tolist()
    rows = zip(repeat(seen.frame), seen.devices, *values, repeat(seen.fog_room_s), poor)
    return [make(ProblemRow, row) for row in rows]


def scarcity(seen: Observation) -> tuple[bool, int]:
    """Whether devices could pay for more airtime than some channel has; how many cannot afford to
    compute their demand."""
    heard = seen.link_bps > 0
    wanted = np.divide(seen.problem.cap_bps, seen.link_bps, out=np.zeros(len(heard)), where=heard)
    short = any(wanted[members].sum() > airtime for _, airtime, members in seen.channels)
    return short, int(_short_of_energy(seen).sum())


def _short_of_energy(seen: Observation) -> NDArray[np.bool_]:
    return seen.demand_bits * seen.local_j_per_bit > seen.energy_j * (1 + _SLACK)
