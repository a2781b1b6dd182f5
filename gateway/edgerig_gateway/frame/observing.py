"""From the devices' reports and the workers' queues to what a policy sees."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.devices import links
from edgerig_gateway.devices.session import DONE, Session
from edgerig_gateway.dispatch.worker_pool import PooledWorker
from edgerig_gateway.frame.capacity import Capacity, Computing, Sending, columns_of
from edgerig_gateway.frame.fog_room import Fog, Room
from edgerig_gateway.offloading.channels import shared_channels
from edgerig_gateway.offloading.contract import Bools, KindTable, Observation, WorkerLoad
from edgerig_gateway.offloading.problems import linear_problem
from edgerig_gateway.settings import GatewaySettings
from edgerig_protocol.board import Board
from edgerig_protocol.messages import State
from edgerig_protocol.tasks import TaskKind, run_s
from edgerig_protocol.tuples import make
from edgerig_recording.problem_rows import ProblemRow

_SLACK = 1e-6
_ABSENT_KIND = tuple(math.inf if name == "queue_deadline_s" else 0 for name in KindTable._fields)


@dataclass(frozen=True, slots=True)
class Situation:
    """An observation, and what else is needed to carry out a plan for it."""

    seen: Observation
    capacity: Capacity
    all_kept: Computing
    all_sent: Sending
    starts_on_arrival: Bools
    columns: Sequence[Sequence[int]]  # for each device, the column of each kind in its hello
    worker_names: Collection[str]  # parked and dead ones too


class _DeviceInputs(NamedTuple):
    """The fields of an observation that come straight from one device's report."""

    weight: float
    rssi_dbm: float
    gain: float
    energy_j: float
    income_j: float
    capacity_j: float
    backlog_tasks: float
    backlog_bits: float
    radio_w: float
    cores: float
    idle_s: float
    busy_s: float
    clock_hz: float
    chip_coefficient: float
    last_done_tasks: float
    last_dropped_tasks: float
    last_energy_j: float


def observe(
    settings: GatewaySettings,
    frame: int,
    sessions: Sequence[Session],
    expected: Mapping[str, Sequence[tuple[float, float]]],
    workers: Sequence[PooledWorker] = (),
    members: Sequence[PooledWorker] | None = None,
    forecast_tasks: float | None = None,
) -> Situation:
    """`sessions` are those that reported for `frame`: at least one.

    `expected` has each device's `expected_tasks` and `later_tasks`, kind by kind.
    `workers` are those of `members` that can take tasks. Without `members`, the fog is unlimited.
    """
    fog = Fog(settings, frame, members or (), all(_mode(each) == "fallback" for each in sessions))
    reports = [(each, each.state) for each in sessions if each.state]
    devices = tuple(session.name for session, _ in reports)
    own_kinds = [() if _is_idle(settings, session) else session.kinds for session, _ in reports]
    met = {kind.name: kind for kinds in reversed(own_kinds) for kind in kinds}
    # The scenario's kinds keep their columns, whichever devices report.
    names = (*settings.kinds, *sorted(met.keys() - set(settings.kinds)))
    column_of = {name: column for column, name in enumerate(names)}
    columns = [[column_of[kind.name] for kind in kinds] for kinds in own_kinds]
    cells, reference = [_ABSENT_KIND] * (len(reports) * len(names)), fog.reference
    for row, (places, (session, state)) in enumerate(zip(columns, reports, strict=True)):
        own = _kind_cells(settings, frame, session, state, expected.get(session.name), reference)
        for place, cell in zip(places, own, strict=False):
            cells[row * len(names) + place] = cell
    table = columns_of(cells or [()]).reshape(len(_ABSENT_KIND), len(reports), len(names))
    inputs = columns_of([_device_inputs(settings, *each) for each in reports])
    inputs.flags.writeable = False  # the grants follow from these too
    by_kind = KindTable(table[0] > 0, *table[1:])
    claims = dict(zip(_DeviceInputs._fields, inputs, strict=True))

    predicted = [each.predicted_link(settings.channel, state.rssi_dbm) for each, state in reports]
    wire_bps, overhead_bytes, claims["control_s"] = columns_of(predicted)
    claims["control_s"].flags.writeable = False
    on_arrival = np.array([session.starts_on_arrival for session, _ in reports])
    air_bits = by_kind.task_bits + by_kind.result_bits + 8 * overhead_bytes[:, None]
    with np.errstate(divide="ignore"):
        np.divide(air_bits, wire_bps[:, None], out=by_kind.task_air_s, where=by_kind.present)
    kinds = [met.get(name) for name in names]
    access_points = tuple(session.access_point for session, _ in reports)
    room = Room(math.inf, by_kind.task_fog_s)
    if members is not None:
        room = fog.room(kinds, by_kind, access_points, on_arrival)
    by_kind.task_fog_s[:] = room.task_s
    capacity = Capacity(
        frame_s=settings.frame_s,
        most_budget_j=settings.most_budget_j,
        boards=[session.hello.board for session, _ in reports],
        kinds=by_kind,
        reports_queues=np.array([bool(state.queues) for _, state in reports]),
        wire_bps=wire_bps,
        overhead_bytes=overhead_bytes,
        **{name: claims[name] for name in ("weight", "cores", "idle_s", "busy_s")},
    )
    kept = capacity.computing(1.0, claims["energy_j"], [None] * len(devices))
    sent = capacity.sending(1.0)
    for shared in (*kept, sent.link_bps, sent.mix.bits, *by_kind):
        shared.flags.writeable = False
    numbers, most = [session.channel for session, _ in reports], settings.channel.airtime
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
        last_offloaded=np.array([_mode(session) == "offload" for session, _ in reports]),
        kinds=names,
        by_kind=by_kind,
        workers=tuple(_worker_load(each, kinds) for each in workers),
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
    worker_names = tuple(each.node.name for each in fog.members)
    return Situation(seen, capacity, kept, sent, on_arrival, columns, worker_names)


def _is_idle(settings: GatewaySettings, session: Session) -> bool:
    """A device that the scenario gives no kind lists one that never comes. It gets no column."""
    return bool(settings.kinds) and all(
        kind.rate_hz == 0 and kind.name not in settings.kinds for kind in session.kinds
    )


def _mode(session: Session) -> str | None:
    """In the frame before."""
    return session.newest.spent.mode if session.newest and session.newest.spent else None


def _device_inputs(settings: GatewaySettings, session: Session, state: State) -> _DeviceInputs:
    board, channel, rssi_dbm = session.hello.board, settings.channel, state.rssi_dbm
    done, dropped, used_j = 0, 0, 0.0
    if (log := session.newest) and (spent := log.spent):
        done = len([ended for ended in log.ended if ended.outcome in DONE])
        dropped = len(log.ended) - done
        used_j = max(0.0, spent.compute_j + spent.radio_j + spent.correction_j)
    return _DeviceInputs(
        weight=state.weight,
        rssi_dbm=math.nan if rssi_dbm is None else rssi_dbm,
        gain=0.0 if rssi_dbm is None else links.gain(channel, rssi_dbm),
        energy_j=state.budget_j,
        income_j=math.nan if state.income_j is None else state.income_j,
        capacity_j=settings.most_budget_j,
        backlog_tasks=state.backlog_tasks,
        backlog_bits=8 * state.backlog_bytes,
        radio_w=board.radio_w,
        cores=session.hello.cores,
        idle_s=0 if session.starts_on_arrival else settings.slots_us / 1e6,
        busy_s=state.busy_us / 1e6,
        clock_hz=board.clock_hz,
        chip_coefficient=board.chip_coefficient or math.nan,
        last_done_tasks=done,
        last_dropped_tasks=dropped,
        last_energy_j=used_j,
    )


def _kind_cells(
    settings: GatewaySettings,
    frame: int,
    session: Session,
    state: State,
    expected: Sequence[tuple[float, float]] | None,
    reference: Board | None,
) -> list[tuple[float, ...]]:
    """The fields of `KindTable` for each of one device's kinds."""
    board, kinds = session.hello.board, session.kinds
    if state.queues:
        queues = [
            (tasks, 8 * size_bytes, local_us / 1e6, _seconds(first_us))
            for tasks, size_bytes, local_us, first_us in state.queues
        ]
    else:
        first_us = session.first_deadline_us(state.backlog_tasks)
        left_s = _seconds(None if first_us is None else first_us - frame * settings.frame_us)
        local_s = state.backlog_tasks * run_s(board, kinds[0].cost)
        queues = [(state.backlog_tasks, 8 * state.backlog_bytes, local_s, left_s)]
    queues += [(0, 0, 0, math.inf)] * (len(kinds) - len(queues))
    window_s = (settings.frame_us - (0 if session.starts_on_arrival else settings.slots_us)) / 1e6
    return [
        (
            True,
            *queue,
            *tasks,
            8 * kind.size_bytes,
            8 * kind.result_bytes,
            task_s,
            kind.deadline_us / 1e6,
            kind.weight,
            board.local_cost(task_s, state.budget_j, window_s).joules,
            run_s(reference, kind.cost) if reference else 0.0,
            0.0,  # the airtime follows from the link
        )
        for kind, queue, tasks in zip(
            kinds, queues, expected or [(0, 0)] * len(kinds), strict=False
        )
        for task_s in [run_s(board, kind.cost)]
    ]


def _seconds(time_us: int | None) -> float:
    return math.inf if time_us is None else time_us / 1e6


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
    columns = problem.weight, seen.gain, seen.energy_j, seen.demand_bits, problem.local_bps
    more = seen.link_bps, seen.radio_w, seen.by_kind.expected_tasks.sum(axis=1)
    rows = np.column_stack((*columns, *more)).tolist()
    poor = _short_of_energy(seen).tolist()
    kinds = seen.by_kind
    in_time = (kinds.task_fog_s < math.inf) & (kinds.queue_tasks + kinds.expected_tasks > 0)
    too_late = (seen.demand_bits > 0) & ~in_time.any(axis=1)
    per_bit = (problem.fog_s_per_bps / seen.frame_s).tolist()
    fog_s = [None if late else each for late, each in zip(too_late.tolist(), per_bit, strict=True)]
    last = list(zip(fog_s, repeat(seen.fog_room_s), poor))
    return [
        make(ProblemRow, (seen.frame, seen.devices[at], *rows[at], number, airtime, *last[at]))
        for number, airtime, members in seen.channels
        for at in members.tolist()
    ]


def scarcity(seen: Observation) -> tuple[bool, int]:
    """Whether devices could pay for more airtime than some channel has; how many cannot afford to
    compute their demand."""
    heard = seen.link_bps > 0
    wanted = np.divide(seen.problem.cap_bps, seen.link_bps, out=np.zeros(len(heard)), where=heard)
    short = any(wanted[members].sum() > airtime for _, airtime, members in seen.channels)
    return short, int(_short_of_energy(seen).sum())


def _short_of_energy(seen: Observation) -> NDArray[np.bool_]:
    return seen.demand_bits * seen.local_j_per_bit > seen.energy_j * (1 + _SLACK)
