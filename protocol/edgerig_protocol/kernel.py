"""The task: robust anomaly scores over one mote's latest readings.

A body is rows of four little-endian float32 values (temperature, humidity, light, voltage), the
newest last. A value's score is |x − median| / max(1.4826·MAD, floor), within its column. The
answer is whole numbers, so that every implementation can give exactly the same one.
"""

import math
import struct
from collections.abc import Callable
from typing import Any

Kernel = Callable[[bytes], tuple[int, ...]]

COLUMNS = 4
READING_BYTES = 4 * COLUMNS
MAD_TO_SIGMA = 1.4826
OUTLIER_SCORE = 3.5
MAX_SCORE = 1e6
# A quiet sensor repeats one value, so its MAD is 0. The floors are a few steps of each sensor:
# in °C, % relative humidity, lux and volts.
FLOORS = (0.05, 0.1, 2.0, 0.01)


def anomaly_scores(body: bytes) -> tuple[int, ...]:
    """(newest score, highest score, outliers, missing values), with scores in thousandths.

    A value that is not finite is missing: it takes no part, and has no score.
    """
    rows = len(body) // READING_BYTES
    values = struct.unpack(f"<{rows * COLUMNS}f", body)
    columns = [sorted(filter(math.isfinite, values[index::COLUMNS])) for index in range(COLUMNS)]
    return scores_of_sorted(columns, values[-COLUMNS:], rows)


def scores_of_sorted(columns: Any, latest: Any, rows: int) -> tuple[int, int, int, int]:
    """The answer, from each column in rising order and the newest row.

    A column's missing values are left out, or stand at its ends. The virtual clock compiles this
    same function with numba, so it keeps to loops and numbers, and calls no helper.
    """
    newest = peak = 0.0
    outliers = missing = 0
    for index in range(COLUMNS):
        column = columns[index]
        first, last = 0, len(column) - 1
        while first <= last and not math.isfinite(column[last]):
            last -= 1
        while first <= last and not math.isfinite(column[first]):
            first += 1
        count = last + 1 - first
        missing += rows - count
        if not count:
            continue
        # Halving each comes first, so that numba goes on in double precision.
        median = column[first + (count - 1) // 2] / 2 + column[first + count // 2] / 2

        # The half of the values that is nearest the median is a stretch of the column.
        mad = 0.0
        for length in ((count - 1) // 2, count // 2):
            low, high = first, first + length
            while high < last and abs(column[low] - median) > abs(column[high + 1] - median):
                low, high = low + 1, high + 1
            mad += max(abs(column[low] - median), abs(column[high] - median)) / 2
        scale = max(MAD_TO_SIGMA * mad, FLOORS[index])

        low, high = first, last
        while median - column[low] > OUTLIER_SCORE * scale:
            low += 1
        while column[high] - median > OUTLIER_SCORE * scale:
            high -= 1
        outliers += (low - first) + (last - high)
        peak = max(peak, (median - column[first]) / scale, (column[last] - median) / scale)
        if math.isfinite(latest[index]):
            newest = max(newest, abs(latest[index] - median) / scale)
    return int(1000 * min(newest, MAX_SCORE)), int(1000 * min(peak, MAX_SCORE)), outliers, missing


def repeated(kernel: Kernel, body: bytes, repeat: int) -> tuple[int, ...]:
    for _ in range(repeat - 1):
        kernel(body)
    return kernel(body)
