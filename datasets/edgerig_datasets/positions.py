"""Recorded paths, from the tidy file of device, time_s, and x_m, y_m or latitude, longitude."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgerig_protocol.errors import InputError

Floats = NDArray[np.float64]

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048, "feet": 0.3048}
METRES_PER_DEGREE = 111_195  # along a meridian of the mean Earth
IN_METRES, IN_DEGREES = ("x_m", "y_m"), ("longitude", "latitude")
LIMITS = {"x_m": 1e8, "y_m": 1e8, "longitude": 180, "latitude": 90}
_LONGEST_S = 1e10


@dataclass(frozen=True)
class PositionLog:
    """One device's positions, at rising times."""

    times_s: Floats
    points: Floats  # a row of x and y, or of longitude and latitude, for each time
    in_degrees: bool
    duration_s: float  # of the whole file, so that its devices loop in step


def metres_from(origin: tuple[float, float], degrees: Floats) -> Floats:
    """Rows of longitude and latitude, as metres east and north of the one at `origin`.

    The Earth is taken as flat there, which is right to 0.5 % within 10 km, below latitude 70.
    """
    offsets = (degrees - origin + 180) % 360 - 180
    return np.asarray(offsets * METRES_PER_DEGREE * (math.cos(math.radians(origin[1])), 1))


def read_positions(path: Path) -> dict[str, PositionLog]:
    """Each device's path, from a file that `edgerig data import` wrote."""
    import pandas as pd  # a run with no such file needs only `metres_from`

    from edgerig_datasets.tables.table import read_table

    table = read_table(path)
    columns = {column.key: column for column in table.columns}
    axes = IN_DEGREES if "latitude" in columns else IN_METRES
    if not {"device", "time_s", *axes} <= set(columns):
        raise InputError(
            f"{path} is not a file of positions, which has the columns device, time_s, and x_m and "
            "y_m or latitude and longitude; make one with: edgerig data import FILE --quantity "
            "position"
        )
    table.require_whole_rows()
    device, times_s = columns["device"], columns["time_s"].numbers()
    if not len(times_s):
        raise device.error("it has no position")
    device.require((times_s >= 0) & (times_s < _LONGEST_S), "time_s must be a number, 0 or more")
    points = np.column_stack([columns[axis].numbers() for axis in axes])
    for axis, values in zip(axes, points.T, strict=True):
        limit = LIMITS[axis]
        device.require(np.abs(values) <= limit, f"{axis} must be a number within ±{limit:g}")
    names = np.array([name.removeprefix("'") for name in device.texts()], dtype=object)
    device.require(names != "", "the device has no name")

    logs, duration_s = {}, float(times_s.max())
    for name, rows in pd.Series(names).groupby(names).indices.items():
        own_s, first = np.unique(times_s[rows], return_index=True)  # of one time, the first counts
        logs[str(name)] = PositionLog(own_s, points[rows][first], axes == IN_DEGREES, duration_s)
    return logs
