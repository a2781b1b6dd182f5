"""What devices are predicted to compute and send in a frame, for any split of their tasks.

A device is taken to serve its kinds in proportion to their demand. So each of its two sides, the
cores and the radio, sees a stream of one mean task.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from edgerig_gateway.offloading.contract import Bools, Floats, KindTable
from edgerig_gateway.offloading.whole_tasks import computed_whole
from edgerig_protocol.board import Board

# The fields of `KindTable` whose means a `Mix` has, in its order.
MIX_MEANS = "task_bits", "result_bits", "task_local_s", "task_deadline_s", "weight"
_BUDGET_STEP_J = 1e-9  # a device rounds the budget that it reports to this


def columns_of(rows: Sequence[tuple[float, ...]]) -> Floats:
    """As `np.array(rows).T`, which takes several times as long for named tuples."""
    return np.fromiter(chain.from_iterable(rows), np.float64).reshape(len(rows), -1).T.copy()


class Mix(NamedTuple):
    """A part of each device's demand. Where that is no task, the means are those of its kinds."""

    tasks: Floats
    bits: Floats
    task_bits: Floats
    result_bits: Floats
    local_s: Floats
    deadline_s: Floats
    weight: Floats  # of a bit, the device's own weight included


class Computing(NamedTuple):
    most_bps: Floats  # whatever its demand
    bps: Floats
    weight: Floats
    j_per_bit: Floats
    # Unlike the above, these count only the whole tasks that its energy pays for.
    paid_bps: Floats
    paid_j: Floats


class Sending(NamedTuple):
    mix: Mix
    slot_bps: Floats  # bodies and results, while it sends
    link_bps: Floats  # bodies alone
    weight: Floats  # of a bit that is sent. A kind that no worker could return in time has none
    fog_s_per_bit: Floats  # inf if that is so of all that it sends


@dataclass(frozen=True)
class Capacity:
    """Arrays hold one number for each device. Shares have a column for each kind."""

    frame_s: float
    most_budget_j: float
    boards: Sequence[Board]
    kinds: KindTable
    kind_means: Floats  # the means of a `Mix` that holds no task
    reports_queues: Bools  # else its backlog is a count of equal tasks
    weight: Floats
    wire_bps: Floats
    overhead_bytes: Floats  # a task's fixed costs on the air, as bytes at that rate
    cores: Floats
    busy_s: Floats
    idle_s: Floats  # at the frame's start, in which it starts no task

    def mix(self, shares: Floats | float) -> Mix:
        is_whole = shares == 1 if isinstance(shares, float) else (shares == 1).all()
        return self._whole_mix if is_whole else self._mix(shares)

    @cached_property
    def _whole_mix(self) -> Mix:
        return self._mix(1.0)

    @cached_property
    def _demand(self) -> Floats:
        """The tasks, the bits and the local seconds, each by device and kind."""
        kinds = self.kinds
        tasks = kinds.queue_tasks + kinds.expected_tasks
        bits = kinds.queue_bits + kinds.expected_tasks * kinds.task_bits
        local_s = kinds.queue_local_s + kinds.expected_tasks * kinds.task_local_s
        return np.array((tasks, bits, local_s))

    def _mix(self, shares: Floats | float) -> Mix:
        kinds = self.kinds
        tasks, bits, local_s = shares * self._demand
        whole_bits = np.where(self.reports_queues[:, None], bits, tasks * kinds.task_bits)
        # Each mean: its total, and what that is divided by.
        means = [
            (whole_bits, tasks),
            (tasks * kinds.result_bits, tasks),
            (local_s, tasks),
            (tasks * kinds.task_deadline_s, tasks),
            (bits * kinds.weight, bits),
        ]
        totals, counts = np.array(means).sum(axis=3).transpose(1, 0, 2)
        task_bits, result_bits, local_s, deadline_s, weight = np.divide(
            totals, counts, out=self.kind_means.copy(), where=counts > 0
        )
        return Mix(
            tasks=counts[0],
            bits=counts[-1],
            task_bits=np.maximum(task_bits, 8),
            result_bits=result_bits,
            local_s=np.maximum(local_s, 1e-9),
            deadline_s=deadline_s,
            weight=self.weight * weight,
        )

    def sending(self, shares: Floats | float) -> Sending:
        mix = self.mix(shares)
        air_bits = mix.task_bits + mix.result_bits
        slot_bps = self.wire_bps * (air_bits / 8) / (air_bits / 8 + self.overhead_bytes)
        link_bps = slot_bps * (mix.task_bits / air_bits)
        return Sending(mix, slot_bps, link_bps, *self._in_the_fog(shares, mix))

    def _in_the_fog(self, shares: Floats | float, mix: Mix) -> tuple[Floats, Floats]:
        """The weight and the room of a bit of the mix."""
        kinds, in_time = self.kinds, self.kinds.task_fog_s < np.inf
        # Waiting tasks are known to be dearer or cheaper than mean ones.
        waiting, timed = kinds.queue_tasks.copy(), kinds.task_local_s > 0
        np.divide(kinds.queue_local_s, kinds.task_local_s, out=waiting, where=timed)
        work_s = shares * (waiting + kinds.expected_tasks) * np.where(in_time, kinds.task_fog_s, 0)
        fog_s_per_bit = work_s.sum(axis=1) / np.maximum(mix.bits, 1e-9)
        if in_time.all():
            return mix.weight, fog_s_per_bit
        useful = self.mix(np.where(in_time, shares, 0.0))
        fog_s_per_bit[(useful.bits == 0) & (mix.bits > 0)] = np.inf
        weight = useful.weight * (useful.bits / np.maximum(mix.bits, 1e-9))
        return np.where(useful.bits > 0, weight, mix.weight), fog_s_per_bit

    def computing(
        self, shares: Floats | float, budget_j: Floats, clock_hz: Sequence[float | None]
    ) -> Computing:
        """A kind whose tasks take longer than their deadline counts for nothing."""
        local_s = self.kinds.task_local_s
        if any(clock_hz):
            clocks = zip(self.boards, clock_hz, strict=True)
            local_s = local_s * [[board.clock_hz / (hz or board.clock_hz)] for board, hz in clocks]
        in_time: Bools = local_s <= self.kinds.task_deadline_s
        shares = np.where(in_time | ~self.reports_queues[:, None], shares, 0.0)
        mix = self.mix(shares)
        window_s = self.frame_s - self.idle_s
        terms = mix.local_s.tolist(), budget_j.tolist(), window_s.tolist(), clock_hz
        seconds, joules = columns_of(list(map(Board.local_cost, self.boards, *terms)))
        free_s = np.maximum(self.cores * window_s - self.busy_s, 0)
        paid_for = np.divide(budget_j, joules, out=np.full(len(joules), np.inf), where=joules > 0)
        # A device starts one task even if it outlasts the frame, or a full store pays for it on
        # debt. That task counts whole in the frame in which it starts, or it could beat the bound.
        starts_one = (
            (np.minimum(joules, self.most_budget_j) <= budget_j + _BUDGET_STEP_J)
            & (self.idle_s + seconds < mix.deadline_s + 1e-6)
            & (free_s > 0)
        )
        tasks = np.maximum(np.minimum(free_s / seconds, paid_for), starts_one)
        most_bps = tasks * mix.task_bits / self.frame_s
        bps = np.minimum(most_bps, mix.bits / self.frame_s)
        planned, affordable = bps * self.frame_s / mix.task_bits, np.maximum(paid_for, starts_one)
        paid, bits = computed_whole(shares * self._demand, planned, affordable, mix.task_bits)
        j_per_bit = joules / mix.task_bits
        return Computing(most_bps, bps, mix.weight, j_per_bit, bits / self.frame_s, paid * joules)
