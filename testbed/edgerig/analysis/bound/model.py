"""The bound's linear program: the ways to meet each task's deadline, and what each way needs."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from edgerig.analysis.bound.prices import Stretches
from edgerig.analysis.bound.program import Program
from edgerig.analysis.bound.resources import (
    NO_ROW,
    Servers,
    Stores,
    grant_rows,
    largest,
    server_rows,
    step_of,
)
from edgerig.analysis.bound.world import Ints, World
from edgerig_gateway.offloading.contract import Bools, Floats
from edgerig_gateway.settings import SLOTS_SHARE
from edgerig_protocol.progress import Progress, silent

RESOURCES = ("airtime", "energy", "cores", "fog", "cloud")
_SHARED = ("airtime", "fog", "cloud")  # among devices
PART_DEVICES = 16
STRETCH_FRAMES = 60
AHEAD_FRAMES, AHEAD_DEADLINES = 20, 4  # a stretch looks ahead by the longer of the two
_TANGENTS = 9  # to the energy of a board that scales its clock
_ROUNDING = 1e-6


class Optimum(NamedTuple):
    met: int  # no schedule meets more deadlines
    impossible: int  # tasks that could not be in time even with everything to themselves
    worth: dict[str, float]  # by resource: 1 % more of it would meet about this / 100 more


class _Way(NamedTuple):
    possible: Bools  # for each task
    needs: Sequence[tuple[Ints, Floats]]  # each task's row, and how much it draws there


def most_met(
    world: World,
    progress: Progress = silent,
    stretch_frames: int = STRETCH_FRAMES,
    part_devices: int = PART_DEVICES,
) -> Optimum:
    tasks, program = world.tasks, Program(max(1, len(world.devices.cores) // part_devices))
    window_s = tasks.due_s - tasks.release_s
    if not (window_s > 0).any():
        return Optimum(0, len(window_s), dict.fromkeys(RESOURCES, 0.0))
    excess_j = (tasks.local_j - world.capacity_j).clip(0) * (tasks.local_s <= window_s)
    stores = Stores(program, world, largest(tasks.device, excess_j, len(world.devices.cores)))
    ways = [
        *_local_ways(program, world, stores),
        *_remote_ways(program, world, stores),
    ]
    _choose_ways(program, world, ways)
    ahead = max(AHEAD_FRAMES, math.ceil(AHEAD_DEADLINES * window_s.max() / world.frame_s))
    value, worth = program.solve(_SHARED, Stretches(max(stretch_frames, ahead), ahead), progress)
    possible = int(np.any([way.possible for way in ways], axis=0).sum())
    met = min(math.floor(value + _ROUNDING), possible)
    worth = {name: worth.get(name, 0.0) if met < possible else 0.0 for name in RESOURCES}
    return Optimum(met, len(window_s) - possible, worth)


def _choose_ways(program: Program, world: World, ways: Sequence[_Way]) -> None:
    """Each task takes one way at most. Tasks with equal needs are counted together."""
    parts = world.tasks.device % program.parts
    traits = [world.tasks.frame, parts, *(way.possible for way in ways)]
    traits += [
        np.where(way.possible, part, 0) for way in ways for need in way.needs for part in need
    ]
    table = np.ascontiguousarray(np.column_stack(traits))
    whole_rows = table.view(f"V{table[0].nbytes}")[:, 0]  # far quicker to sort than axis=0
    _, examples, counts = np.unique(whole_rows, return_index=True, return_counts=True)
    groups = program.rows(world.tasks.frame[examples], counts)
    program.assign(groups, parts[examples])
    for possible, needs in ways:
        able = possible[examples]
        taken, own = program.columns(counts[able], gain=1), examples[able]
        program.add(groups[able], taken)
        for rows, amounts in needs:
            draws = rows[own] != NO_ROW
            program.add(rows[own][draws], taken[draws], amounts[own][draws])


def _local_ways(program: Program, world: World, stores: Stores) -> Iterator[_Way]:
    tasks, devices, frame_s = world.tasks, world.devices, world.frame_s
    window_s, scales = tasks.due_s - tasks.release_s, devices.scales_clock[tasks.device]
    possible = tasks.local_s <= window_s
    fastest_s = np.where(possible, tasks.local_s, 0)

    cores = Servers("cores", devices.cores)
    if world.slotted:  # before the slots, a core only ends a task that it has begun
        longest_s = largest(tasks.device, np.where(scales, window_s, fastest_s), len(devices.cores))
        open_share = 1 - (SLOTS_SHARE - longest_s[:, None] / frame_s).clip(0)
        cores = cores._replace(open_s=lambda at_s: at_s * open_share)
    span_s = tasks.release_s, tasks.due_s
    time_rows = server_rows(program, world, cores, possible, tasks.device, span_s)

    # A task is paid for as it starts.
    last = np.maximum(step_of(tasks.due_s - fastest_s, frame_s, world.frames), tasks.frame)
    stored_j = np.minimum(tasks.local_j, world.capacity_j)
    store_rows = stores.rows_for(stored_j * possible, last)
    debt_rows = stores.rows_for((tasks.local_j - stored_j) * possible, last, as_debt=True)

    def way(able: Bools, slowdown: Floats | float, energy_share: Floats | float) -> _Way:
        joules = tasks.local_j * energy_share
        from_store_j = np.minimum(joules, world.capacity_j)
        energy = (store_rows, from_store_j), (debt_rows, joules - from_store_j)
        return _Way(able, [(time_rows, fastest_s * slowdown), *energy])

    yield way(possible, 1, 1)
    if (scales := scales & (fastest_s > 0)).any():
        slowest = np.divide(window_s, fastest_s, out=np.ones(len(scales)), where=scales)
        for slowdown, energy_share in _below_the_cubic_law(slowest):
            yield way(scales, slowdown, energy_share)


def _below_the_cubic_law(slowest: Floats) -> Iterator[tuple[Floats, Floats]]:
    """A task that takes t times as long needs 1/t² of the energy. These are the corners of that
    curve's tangents from t = 1 to `slowest`, so mixing them is as good as any clock rate."""
    ratio = slowest ** (1 / (_TANGENTS - 1))
    for index in range(_TANGENTS - 1):
        a, b = ratio**index, ratio ** (index + 1)
        t = 1.5 * a * b * (a + b) / (a * a + a * b + b * b)
        yield t, (3 - 2 * t / a) / a**2
    yield slowest, slowest**-2


def _remote_ways(program: Program, world: World, stores: Stores) -> Iterator[_Way]:
    if not world.workers:
        return
    tasks, links, frames, frame_s = world.tasks, world.links, world.frames, world.frame_s
    first = tasks.frame
    if not world.slotted:
        first = step_of(tasks.release_s - world.grant_overlap_s, frame_s, frames)
    last = np.maximum(step_of(tasks.due_s, frame_s, frames), first)
    pace_s = _least(links.pace_s, tasks.device, first, last)
    linked = np.isfinite(pace_s)
    pace_s = np.where(linked, pace_s, 0)
    up_s, down_s = tasks.body_bytes * pace_s, tasks.result_bytes * pace_s
    sent_s, answered_s = tasks.release_s + up_s, tasks.due_s - down_s
    away_s = np.array([each.link_s + each.run_s for each in world.workers])
    possible = linked & (sent_s + away_s <= answered_s)
    wanted = np.asarray(possible.any(axis=0))

    # The grant for its last byte comes in time for that byte to be computed.
    latest_s = answered_s - away_s.min(axis=0) - world.slotted * SLOTS_SHARE * frame_s
    last_grant = np.maximum(step_of(latest_s, frame_s, frames), first)
    sending = [grant_rows(program, world, stores, wanted, first, last_grant)]

    by_frame = links.medium.astype(np.float64)
    medium = _least(by_frame, tasks.device, first, last)
    stays = (medium >= 0) & (medium == -_least(-by_frame, tasks.device, first, last))
    if (wanted & stays).any():
        media, owner = np.unique(medium, return_inverse=True)
        air, span_s = Servers("airtime", np.ones(len(media))), (tasks.release_s, tasks.due_s)
        rows = server_rows(program, world, air, wanted & stays, owner, span_s)
        sending.append((rows, up_s + down_s))

    for able, workers in zip(possible, world.workers, strict=True):
        cores = Servers(workers.place, np.array([workers.cores]), workers.up_s)
        rows = server_rows(program, world, cores, able, 0, (sent_s + workers.link_s, answered_s))
        yield _Way(able, [*sending, (rows, workers.run_s)])


def _least(table: Floats, device: Ints, first: Ints, last: Ints) -> Floats:
    """For each task, the least value of its device from one frame to another."""
    found = table[device, first]
    for offset in range(1, int((last - first).max()) + 1):
        found = np.minimum(found, table[device, np.minimum(first + offset, last)])
    return found
