"""Frames in bins, so that a chart's size does not grow with the run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from edgerig.analysis.faults.spans import FaultSpan
from edgerig_recording.queries import timelines
from edgerig_recording.reader import Reader

Floats = NDArray[np.float64]  # NaN where nothing was recorded

MOST_BINS = 500
MOST_CELLS = 100_000  # in one map of devices or workers by bins


@dataclass(frozen=True)
class Bins:
    reader: Reader
    first_frame: int  # the run's own number for the reader's frame 0
    rows: int = 1
    faults: Mapping[int, FaultSpan] = field(default_factory=dict)  # those to mark, by number

    @property
    def step(self) -> int:
        most = min(MOST_BINS, max(1, MOST_CELLS // max(1, self.rows)))
        return round_up(max(1, self.reader.frames / most))

    @property
    def edges(self) -> Floats:
        """Frame n is drawn from n − ½ to n + ½. The last bin may be short."""
        frames = self.reader.frames
        firsts: Floats = np.array([*range(0, frames, self.step), frames], float)
        return firsts + (self.first_frame - 0.5)

    @property
    def centres(self) -> Floats:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @property
    def sizes(self) -> Floats:
        return np.diff(self.edges)

    @property
    def labels(self) -> list[str]:
        firsts, lasts = self.edges[:-1] + 0.5, self.edges[1:] - 0.5
        return [
            f"Frames {first:,.0f} to {last:,.0f}" if last > first else f"Frame {first:,.0f}"
            for first, last in zip(firsts, lasts, strict=True)
        ]

    @property
    def frame_s(self) -> float:
        return self.reader.frame_us / 1e6

    @property
    def note(self) -> str:
        return f" Means over bins of {self.step:,} frames." * (self.step > 1)

    def series(self, series: timelines.Series) -> Floats:
        """A row for each aggregate, and a column for each bin."""
        return self.maps(series, [None])[:, 0]

    def maps(self, series: timelines.Series, members: Sequence[str | None]) -> Floats:
        """For each aggregate, a row for each member and a column for each bin."""
        values = np.full((len(series.aggregates), len(members), len(self.sizes)), np.nan)
        rows = {name: row for row, name in enumerate(members)}
        for index, name, *found in timelines.binned(self.reader, series, self.step):
            values[:, rows[name], index] = found
        return values


def round_up(value: float) -> int:
    """To 1, 2 or 5 times a power of ten, from 1 up."""
    power: int = 10 ** math.floor(math.log10(value))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= value)
