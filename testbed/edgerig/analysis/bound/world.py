"""What limits every schedule of a run. Times are seconds from the start of frame 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.contract import Bools, Floats

Ints = NDArray[np.int64]


class Tasks(NamedTuple):
    """One number for each task that fell due."""

    device: Ints
    frame: Ints  # the first in which it may run
    release_s: Floats  # when it may start
    due_s: Floats  # its deadline, or the moment when its device loses it
    body_bytes: Floats
    result_bytes: Floats
    local_s: Floats  # on its device at the full clock, in the best moment of its window
    local_j: Floats  # at the full clock


class Devices(NamedTuple):
    """One number for each device, or for each device and frame."""

    cores: Floats
    scales_clock: Bools
    income_j: Floats  # by frame
    emptied: Bools  # by frame: a crash leaves its store empty at the frame's end
    restarts: Bools  # by frame: it may start again, with no debt


class Links(NamedTuple):
    """The least that sending can cost, for each device and frame. With no link, a cost is inf.

    All but the last two are for bytes that are sent under that frame's grant.
    """

    channel: Ints  # whose airtime the grant divides
    byte_s: Floats  # of that airtime
    cheap_bytes: Floats  # so many bytes may cost less:
    cheap_byte_s: Floats
    free_bytes: Floats  # that rounding may add to a grant
    byte_j: Floats
    debt_j: Floats  # that sending can leave the store in
    control_s: Floats  # that its report and grant surely take from the airtime
    control_j: Floats  # that it surely pays for them, from the next frame's income
    pace_s: Floats  # the time that a byte is on its way
    medium: Ints  # the channel on which no other byte moves meanwhile; -1 if there is none


class Workers(NamedTuple):
    """A group of equal workers."""

    place: str
    cores: int  # of all together
    link_s: float
    run_s: Floats  # for each task, in the best moment of its window; inf if they are down
    down_s: Sequence[tuple[float, float]] = ()  # spans that do not overlap

    def up_s(self, by_s: Floats) -> Floats:
        """How long they have been up by each of these times."""
        return by_s - sum(by_s.clip(begin_s, end_s) - begin_s for begin_s, end_s in self.down_s)


@dataclass(frozen=True)
class World:
    frames: int
    frame_s: float
    slotted: bool
    airtime: float  # the share of each channel that the fleet may use
    grant_overlap_s: float  # for so long into the next frame, a grant may still be used
    capacity_j: float
    tasks: Tasks
    devices: Devices
    links: Links
    workers: Sequence[Workers]
