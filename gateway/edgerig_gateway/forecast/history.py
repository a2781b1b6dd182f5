"""Each device's recent arrivals, as the requests that a forecast reads.

Windows are counted back from a device's latest report, by arrival times. So a window is exact at
any speed-up, and need not be a whole number of frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgerig_gateway.forecast.contract import Demand, DeviceDemand
from edgerig_gateway.forecast.requests import TASKS, Floats, Labels, count_tasks, requests_of


@dataclass(frozen=True, slots=True)
class ArrivalHistory:
    """Every arrival of one device from `from_us` up to `until_us`."""

    times_us: Floats
    from_us: float
    until_us: float
    size_bits: int
    urgent: bool
    kinds: Labels  # of each arrival

    def requests(self, window_us: float, windows: int, back_us: float = 0) -> Floats:
        """Those up to `back_us` ago, oldest first. One not wholly watched has a NaN count."""
        start_us = self.until_us - back_us - windows * window_us
        tasks = count_tasks(self.times_us, start_us, window_us, windows)
        requests = requests_of(tasks, self.size_bits, self.urgent)
        # Arrival times are whole microseconds, and windows are not.
        requests[start_us + window_us * np.arange(windows) < self.from_us - 1, TASKS] = np.nan
        return requests

    @property
    def tasks_per_us(self) -> float:
        return len(self.times_us) / max(1.0, self.until_us - self.from_us)

    def kind_shares(self, kinds: int) -> Floats:
        """Equal, if nothing has come."""
        counts = np.bincount(self.kinds, minlength=kinds)[:kinds]
        return np.asarray(counts / counts.sum() if counts.any() else np.full(kinds, 1 / kinds))


def watched_from(device: DeviceDemand, frame_us: int) -> int:
    """The first frame whose arrivals are known, for a device that is new to the forecast.

    One that starts tasks on arrival has none in its first report, whatever its rate.
    """
    is_blank = device.starts_on_arrival and not device.arrivals_us
    return device.known_until_us // frame_us - (not is_blank)


def updated_histories(
    known: dict[str, ArrivalHistory], demand: Demand, keep_us: float
) -> dict[str, ArrivalHistory]:
    """Each device's history after a frame. One that fell silent has a gap, so starts afresh."""
    updated = {}
    for device in demand.devices:
        old, until_us = known.get(device.name), device.known_until_us
        times_us = np.append(old.times_us if old else [], device.arrivals_us)
        kinds = np.append(old.kinds if old else [], device.arrival_kinds).astype(np.intp)
        first_us = old.from_us if old else watched_from(device, demand.frame_us) * demand.frame_us
        from_us, order = max(first_us, until_us - keep_us), np.argsort(times_us)
        kept = order[times_us[order].searchsorted(from_us) :]
        updated[device.name] = ArrivalHistory(
            times_us[kept], from_us, until_us, device.size_bits, device.urgent, kinds[kept]
        )
    return updated


def histories(
    devices: Sequence[ArrivalHistory], window_us: float, windows: int, back_us: float = 0
) -> Floats:
    """(devices, windows, features), for at least one device."""
    return np.array([device.requests(window_us, windows, back_us) for device in devices])
