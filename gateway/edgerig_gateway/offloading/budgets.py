"""A frame as tasks, costs and budgets, for policies that count tasks and not bits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.contract import Bools, Floats, Observation, Plan
from edgerig_gateway.offloading.sparing import spare_energy

_TINY = 1e-9


@dataclass(frozen=True, slots=True)
class Budgets:
    """A task is *kept* if its device computes it, and else *sent*."""

    seen: Observation
    # By device and kind. A cost is that of one mean task, and is always finite.
    tasks: Floats  # waiting and expected
    weight: Floats
    can_keep: Bools
    can_send: Bools
    local_j: Floats
    radio_j: Floats
    air_s: Floats
    fog_s: Floats
    # By device.
    core_s: Floats
    channel: NDArray[np.intp]  # its place in `seen.channels`

    channel_s: Floats  # by channel
    room_s: float

    @classmethod
    def of(cls, seen: Observation, core_load: float, fog_load: float, weight_power: float) -> Self:
        """The loads are the shares of the devices' cores and of the fog's room to plan for."""
        kinds = seen.by_kind
        can_send = kinds.present & np.isfinite(kinds.task_air_s + kinds.task_fog_s)
        air_s = np.where(can_send, kinds.task_air_s, 0.0)
        channel = np.zeros(len(seen.devices), np.intp)
        for place, each in enumerate(seen.channels):
            channel[each.members] = place
        return cls(
            seen=seen,
            tasks=kinds.queue_tasks + kinds.expected_tasks,
            weight=(seen.weight[:, None] * kinds.weight) ** weight_power,
            can_keep=kinds.present & (kinds.task_local_s <= kinds.task_deadline_s),
            can_send=can_send,
            # A full store pays for any task, on debt.
            local_j=np.minimum(kinds.task_local_j, seen.capacity_j[:, None]),
            radio_j=air_s * seen.radio_w[:, None],
            air_s=air_s,
            fog_s=np.where(can_send, kinds.task_fog_s, 0.0),
            core_s=np.maximum(core_load * seen.cores * seen.frame_s - seen.busy_s, 0.0),
            channel=channel,
            channel_s=seen.frame_s * np.array([each.airtime for each in seen.channels]),
            room_s=fog_load * seen.fog_room_s,
        )

    def plan(self, kept: Floats, sent: Floats, held: Bools | bool = False) -> Plan:
        """The plan that keeps and sends so many tasks. The others wait, on either side.

        As for `irao`, what is left of the airtime and the workers is used to save energy.

        A device computes whatever it is left with. So where its energy is to be `held` back, all
        the others wait for the radio. So do tasks that would hold a core for longer than some
        deadline on their device, since a running task is not interrupted.
        """
        kinds, (kept, sent) = self.seen.by_kind, spare_energy(self.seen, kept, sent)
        shortest_s = kinds.task_deadline_s.min(axis=1, where=kinds.present, initial=np.inf)
        too_long = kinds.task_local_s > shortest_s[:, None]
        to_radio = self.can_send * np.where(held | too_long, 1.0, 0.5)
        offloaded = sent + to_radio * np.maximum(self.tasks - kept - sent, 0.0)
        idle = 1.0 * self.can_send  # so that a burst that begins in this frame can leave
        shares = np.divide(offloaded, self.tasks, out=idle, where=self.tasks > _TINY).clip(0, 1)
        # More may come than is expected, so what is left over is shared as if one more came.
        planned_s, wanted_s = (np.sum(n * self.air_s, axis=1) for n in (sent, sent + shares))
        airtime = planned_s / self.seen.frame_s
        for _, usable, members in self.seen.channels:
            if (total := airtime[members].sum()) > usable:  # by rounding
                airtime[members] *= usable / total
            elif all_wanted_s := wanted_s[members].sum():
                airtime[members] += (usable - total) * wanted_s[members] / all_wanted_s
        return Plan(shares, airtime)
