"""A stream is the tasks of one kind on one device. Forecasts have a row for each."""

from collections.abc import Sequence

import numpy as np

from edgerig_gateway.forecast.contract import DeviceDemand
from edgerig_gateway.forecast.requests import Floats, Labels


class Streams:
    """The rows of a fleet: its devices in order, and each one's kinds in order."""

    def __init__(self, devices: Sequence[DeviceDemand]) -> None:
        self.names = [(device.name, kind) for device in devices for kind in device.kinds]
        counts = np.array([len(device.kinds) for device in devices], dtype=np.intp)
        self.first_rows = np.cumsum(counts) - counts  # of each device
        self.devices = np.repeat(np.arange(len(devices)), counts)  # of each row
        self.starts_on_arrival = np.repeat([each.starts_on_arrival for each in devices], counts)
        numbers: dict[str, int] = {}
        self.kinds = np.array([numbers.setdefault(k, len(numbers)) for _, k in self.names], np.intp)
        self._rows = {
            (device.name, device.kinds): range(first, first + len(device.kinds))
            for device, first in zip(devices, self.first_rows.tolist(), strict=True)
        }

    def __len__(self) -> int:
        return len(self.names)

    def rows_of(self, device: str, kinds: tuple[str, ...]) -> range | None:
        """None if the device is new, or has restarted with other kinds."""
        return self._rows.get((device, kinds))

    def kind_means(self, values: Floats) -> Floats:
        return kind_means(values, self.kinds)


def kind_means(values: Floats, kinds: Labels) -> Floats:
    """For each row, the mean of all rows of its kind. Rows of NaN are left out."""
    known = ~np.isnan(values[:, 0])
    sums = np.zeros((kinds.max(initial=0) + 1, values.shape[1]))
    np.add.at(sums, kinds[known], values[known])
    counts = np.bincount(kinds[known], minlength=len(sums))
    return np.asarray((sums / np.maximum(counts, 1)[:, None])[kinds])
