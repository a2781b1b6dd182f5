"""How many tasks each stream of the fleet had in each of the latest frames."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from edgerig_gateway.forecast.contract import Demand, DeviceDemand
from edgerig_gateway.forecast.history import watched_from
from edgerig_gateway.forecast.requests import Floats, Labels
from edgerig_gateway.forecast.streams import Streams


@dataclass(frozen=True, slots=True)
class FrameCounts:
    """It never changes, so that a pushed model can be judged on it while frames go on."""

    demand: Demand
    streams: Streams
    counts: Floats  # a column for each frame before `demand.frame`, newest first
    first_frames: Labels  # since which each stream has been watched

    def watched(self) -> Floats:
        """The counts, with NaN before a device joined and after its latest report."""
        demand = self.demand
        ends = np.array([each.known_until_us // demand.frame_us for each in demand.devices])
        frames = demand.frame - 1 - np.arange(self.counts.shape[1])
        known = (frames >= self.first_frames[:, None]) & (frames < ends[self.streams.devices, None])
        return np.where(known, self.counts, np.nan)


def count_frames(old: FrameCounts | None, demand: Demand, frames: int) -> FrameCounts:
    """After a frame with at least one device. One that fell silent has a gap, so starts afresh."""
    streams, devices = Streams(demand.devices), demand.devices
    counts = np.zeros((len(streams), frames))
    first_frames = np.array([watched_from(each, demand.frame_us) for each in devices])
    first_frames = first_frames[streams.devices]
    if old:
        places = {name: row for row, name in enumerate(old.streams.names)}
        old_rows = np.array([places.get(name, -1) for name in streams.names])
        kept, shift = old_rows >= 0, min(demand.frame - old.demand.frame, frames)
        counts[kept, shift:] = old.counts[old_rows[kept], : frames - shift]
        first_frames[kept] = old.first_frames[old_rows[kept]]
    rows, times_us = _arrivals(devices, streams)
    ages = np.maximum(demand.frame - 1 - times_us // demand.frame_us, 0)
    np.add.at(counts, (rows[ages < frames], ages[ages < frames]), 1)
    return FrameCounts(demand, streams, counts, first_frames)


def _arrivals(devices: tuple[DeviceDemand, ...], streams: Streams) -> tuple[Labels, Labels]:
    """The row and the time of each new task."""
    first_rows = np.repeat(streams.first_rows, [len(each.arrivals_us) for each in devices])
    kinds = np.fromiter(chain.from_iterable(each.arrival_kinds for each in devices), np.intp)
    times_us = np.fromiter(chain.from_iterable(each.arrivals_us for each in devices), np.intp)
    return first_rows + kinds, times_us
