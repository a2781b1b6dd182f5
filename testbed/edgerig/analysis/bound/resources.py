"""The rows of the bound's program: each resource, and how tasks draw on it over time.

A task may draw on a resource at any time in a window. Tasks whose windows cover the same steps of
the same resource share one row, which says that together they draw as much as they need.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgerig.analysis.bound.program import Program
from edgerig.analysis.bound.world import Ints, World
from edgerig_gateway.offloading.contract import Bools, Floats

NO_ROW = -1
_LEAST_STEPS = 2  # in a window on servers. More would be tighter, and slower
_FINEST = -4  # the shortest step is a frame times 2 to this power


class Windows(NamedTuple):
    row: Ints  # for each task, or NO_ROW
    # For each step of each window.
    window: Ints
    owner: Ints
    step: Ints

    def over_tasks(self, how: np.ufunc, values: ArrayLike, start: float) -> Floats:
        """For each step of each window, `values` reduced over the window's tasks."""
        has_row = self.row != NO_ROW
        first = self.window.min(initial=self.row.max())
        found = np.full(self.row.max() - first + 1, start, np.float64)
        how.at(found, self.row[has_row] - first, np.broadcast_to(values, has_row.shape)[has_row])
        return np.asarray(found[self.window - first])


def windows(
    program: Program, wanted: Bools, owner: ArrayLike, first: Ints, last: Ints, frames: float = 1
) -> Windows:
    """Each task draws on its `owner` from step `first` to `last`. A step lasts `frames`."""
    keys = np.column_stack(np.broadcast_arrays(owner, first, last))[wanted]
    distinct, members = np.unique(keys, axis=0, return_inverse=True)
    owners, firsts, lasts = distinct.T
    numbers, rows = program.rows(firsts * frames // 1), np.full(len(wanted), NO_ROW)
    rows[wanted] = numbers[members]
    lengths = lasts - firsts + 1
    each = np.repeat(np.arange(len(distinct)), lengths)
    offsets = np.arange(len(each)) - (np.cumsum(lengths) - lengths)[each]
    return Windows(rows, numbers[each], owners[each], firsts[each] + offsets)


class Servers(NamedTuple):
    """Cores, or channels: each serves one task at a time, and a task uses one at a time."""

    resource: str
    counts: Floats  # that each owner has
    # How long each of them can have worked by these times: one row, or one for each owner.
    open_s: Callable[[Floats], Floats] = np.asarray


def server_rows(
    program: Program,
    world: World,
    servers: Servers,
    wanted: Bools,
    owner: ArrayLike,
    span_s: tuple[Floats, Floats],
) -> Ints:
    """For each task, the row on which it draws its owner's seconds within `span_s`.

    A task draws in steps that suit its deadline. Short steps also count in the long ones.
    """
    (from_s, to_s), frame_s = span_s, world.frame_s
    window_s = (world.tasks.due_s - world.tasks.release_s).clip(1e-9)
    powers = np.floor(np.log2(window_s / frame_s / _LEAST_STEPS) + 0.1)
    powers = powers.clip(0 if world.slotted else _FINEST)
    owner_in_part = np.multiply(owner, program.parts) + world.tasks.device % program.parts
    rows, finer = np.full(len(wanted), NO_ROW), list[tuple[float, Windows, Ints]]()
    for frames in 2 ** np.unique(powers[wanted]):
        own, step_s = wanted & (2**powers == frames), frames * frame_s
        steps = math.ceil((world.frames + 1) / frames)
        first, last = (step_of(at_s, step_s, steps) for at_s in span_s)
        spans = windows(program, own, owner_in_part, first, last, frames)
        spans = spans._replace(owner=spans.owner // program.parts)
        begin_s = np.maximum(spans.over_tasks(np.minimum, from_s, np.inf), spans.step * step_s)
        end_s = np.minimum(spans.over_tasks(np.maximum, to_s, 0), (spans.step + 1) * step_s)
        at_once = np.minimum(spans.over_tasks(np.add, 1, 0), servers.counts[spans.owner])
        drawn = program.columns(at_once * (end_s - begin_s).clip(0), resource=servers.resource)
        program.add(spans.window, drawn, -1)
        rows[own] = spans.row[own]

        open_s = np.diff(servers.open_s(step_s * np.arange(steps + 1))).clip(0)
        limits_s = servers.counts[:, None] * open_s
        capacity = program.rows(np.arange(steps) * frames // 1, limits_s, servers.resource)
        finer.append((frames, spans, drawn))
        for shorter, each, columns in finer:
            program.add(capacity[each.owner, each.step // round(frames / shorter)], columns)
    return rows


class Stores:
    """Each device's energy. What a task takes beyond a full store is a debt, kept apart."""

    def __init__(self, program: Program, world: World, task_debt_j: Floats) -> None:
        self._program, self._world = program, world
        devices, links, capacity_j = world.devices, world.links, world.capacity_j
        frames = np.arange(world.frames)
        task_debt_j, radio_debt_j = task_debt_j[:, None], links.debt_j.max(axis=1, keepdims=True)
        # A store that is a whole store in debt pays no more for reports.
        control_j = np.minimum(links.control_j, (capacity_j - task_debt_j - radio_debt_j).clip(0))
        income_j = devices.income_j.copy()
        income_j[:, 1:] = np.maximum(income_j[:, 1:] - control_j[:, :-1], 0)

        balance = program.rows(frames, income_j + devices.restarts * radio_debt_j, "energy")
        most_j = np.where(devices.emptied, 0, capacity_j)
        level = program.columns(most_j, -radio_debt_j, resource="energy")  # at the frame's end
        program.add(balance, level)
        program.add(balance[:, 1:], level[:, :-1], -1)
        self._spending = [balance]
        if world.slotted:  # the income comes at once, and what does not fit is lost
            fits = program.rows(frames, np.full(income_j.shape, capacity_j), "energy")
            program.add(fits, level)
            self._spending.append(fits)

        self._debts = program.rows(frames, devices.restarts * task_debt_j)
        owed = program.columns(np.broadcast_to(task_debt_j, income_j.shape))
        program.add(self._debts, owed, -1)
        program.add(self._debts[:, 1:], owed[:, :-1])
        repaid = program.columns((task_debt_j > 0) * (income_j + capacity_j + task_debt_j))
        program.add(self._debts, repaid, -1)
        program.add(balance, repaid)

    def spend(self, device: Ints, frame: Ints, joules: Ints) -> None:
        for rows in self._spending:
            self._program.add(rows[device, frame], joules)

    def rows_for(self, most_j: Floats, last: Ints, as_debt: bool = False) -> Ints:
        """For each task, the row on which it draws up to `most_j`, by the frame `last`."""
        program, tasks = self._program, self._world.tasks
        spans = windows(program, most_j > 0, tasks.device, tasks.frame, last)
        paid = program.columns(spans.over_tasks(np.add, most_j, 0))
        program.add(spans.window, paid, -1)
        if as_debt:
            program.add(self._debts[spans.owner, spans.step], paid)
        else:
            self.spend(spans.owner, spans.step, paid)
        return spans.row


def grant_rows(
    program: Program, world: World, stores: Stores, wanted: Bools, first: Ints, last: Ints
) -> tuple[Ints, Floats]:
    """For each task, the row on which it draws on the grants of these frames, and how much."""
    tasks, links, frames = world.tasks, world.links, np.arange(world.frames)
    sizes, count = tasks.body_bytes + tasks.result_bytes, len(world.devices.cores)
    # Bytes count in each device's largest task, which keeps the program's numbers near 1.
    unit = largest(tasks.device, sizes, count).clip(1)[:, None]
    usable = np.isfinite(links.cheap_byte_s)
    unit_j = np.where(usable, links.byte_j, 0) * unit

    spans = windows(program, wanted, tasks.device, first, last)
    at, needs = (spans.owner, spans.step), sizes / unit[tasks.device, 0]
    most = spans.over_tasks(np.add, needs, 0) * usable[at]
    sent, most_sent = program.columns(most), np.zeros(usable.shape)
    np.add.at(most_sent, at, most)
    program.add(spans.window, sent, -1)

    # A result may go beyond its body's grant. The next grants then pay for it.
    result = largest(tasks.device, tasks.result_bytes, count)[:, None] / unit
    granted = program.rows(frames, links.free_bytes / unit + world.devices.restarts * result)
    program.add(granted[at], sent)
    owed = program.columns(np.broadcast_to(result, usable.shape))
    program.add(granted, owed, -1)
    program.add(granted[:, 1:], owed[:, :-1])

    channels, channel = np.unique(links.channel, return_inverse=True)
    left_s = np.full((len(channels), world.frames), world.airtime * world.frame_s)
    np.subtract.at(left_s, (channel, frames), links.control_s)
    airtime = program.rows(frames, left_s.clip(0), "airtime")[channel, frames]
    for byte_s, most_bytes in (links.byte_s, np.inf), (links.cheap_byte_s, links.cheap_bytes):
        offered = np.isfinite(byte_s)
        bought = program.columns(np.minimum(most_sent + result, most_bytes / unit) * offered)
        program.add(granted, bought, -1)
        program.add(airtime, bought, np.where(offered, byte_s, 0) * unit)

    energy = program.rows(frames, links.free_bytes / unit * unit_j)
    program.add(energy[at], sent, unit_j[at])
    for delay in (0,) if world.slotted else (0, 1):  # a grant may be used in the next frame
        kept = np.s_[:, : world.frames - delay]
        paid = program.columns((most_sent * unit_j)[kept])
        program.add(energy[kept], paid, -1)
        stores.spend(np.arange(count)[:, None], frames[delay:], paid)
    return spans.row, needs


def step_of(at_s: Floats, step_s: float, steps: int) -> Ints:
    return np.asarray(np.floor(at_s / step_s).clip(0, steps - 1), np.int64)


def largest(device: Ints, values: Floats, count: int) -> Floats:
    """For each device, the largest value among its tasks."""
    found = np.zeros(count)
    np.maximum.at(found, device, values)
    return found
