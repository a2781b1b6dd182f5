"""A linear program whose rows belong to frames, solved one stretch of frames at a time.

It is: maximise gain·x, with A·x ≤ limit and lower ≤ x ≤ upper. Any prices y ≥ 0 for the rows prove

    gain·x ≤ y·limit + Σ max(r·lower, r·upper), where r = gain − yA.

HiGHS only proposes the prices, and the bound is this sum. So neither the solver's tolerances nor
the cuts between stretches can make it too low. With the best prices it is the program's optimum.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog
from scipy.sparse import csr_array

from edgerig.analysis.bound.world import Ints
from edgerig_gateway.offloading.contract import Floats
from edgerig_protocol.errors import RunError
from edgerig_protocol.progress import Progress

_OPTIONS = {"simplex_dual_edge_weight_strategy": "devex"}  # several times quicker here


class Solution(NamedTuple):
    value: float
    worth: dict[str, float]  # by resource: its price times its amount


class Program:
    """Rows and columns are added as arrays of any shape, and their numbers come back in it."""

    def __init__(self) -> None:
        self._rows: list[Floats] = []  # frames and limits
        self._columns: list[Floats] = []  # gains, lower and upper bounds
        self._entries: list[tuple[Ints, Ints, Floats]] = []
        self._row_count = self._column_count = 0
        self._rows_of: dict[str, list[Ints]] = defaultdict(list)  # by resource
        self._columns_of: dict[str, list[Ints]] = defaultdict(list)

    def rows(self, frame: ArrayLike, limit: ArrayLike = 0.0, resource: str | None = None) -> Ints:
        """No limit may be negative, so that doing nothing is always allowed."""
        table = np.array(np.broadcast_arrays(frame, limit), np.float64)
        numbers = self._row_count + np.arange(table[0].size)
        self._row_count += numbers.size
        self._rows.append(table.reshape(2, -1))
        if resource:
            self._rows_of[resource].append(numbers)
        return numbers.reshape(table[0].shape)

    def columns(
        self, upper: ArrayLike, lower: ArrayLike = 0, gain: float = 0, resource: str | None = None
    ) -> Ints:
        """Both bounds must be finite. `resource` names what the upper one is an amount of."""
        table = np.array(np.broadcast_arrays(gain, lower, upper), np.float64)
        numbers = self._column_count + np.arange(table[0].size)
        self._column_count += numbers.size
        self._columns.append(table.reshape(3, -1))
        if resource:
            self._columns_of[resource].append(numbers)
        return numbers.reshape(table[0].shape)

    def add(self, rows: Ints, columns: Ints, amount: ArrayLike = 1.0) -> None:
        """Each unit of a column takes `amount` of its row. A negative amount gives."""
        row, column, value = map(np.ravel, np.broadcast_arrays(rows, columns, amount))
        self._entries.append((row, column, value.astype(np.float64)))

    def solve(self, stretch_frames: int, ahead_frames: int, progress: Progress) -> Solution:
        """Each stretch is solved together with the frames ahead of it, and with the earlier rows
        at their settled prices. Then its own rows' prices are settled."""
        (frames, limits), (gains, lower, upper) = np.hstack(self._rows), np.hstack(self._columns)
        rows, columns, values = map(np.concatenate, zip(*self._entries, strict=True))
        used = (values != 0) & (upper > lower)[columns]
        rows, columns, values = rows[used], columns[used], values[used]
        matrix = csr_array((values, (rows, columns)), shape=(len(limits), len(gains)))
        last_frames = np.zeros(len(gains))
        np.maximum.at(last_frames, columns, frames[rows])
        order = np.argsort(frames, kind="stable")
        sorted_frames, end = frames[order], int(frames.max()) + 1

        prices, first = np.zeros(len(limits)), 0
        while first < end:
            progress("Bound", first, end)
            horizon = first + stretch_frames + ahead_frames
            following = end if horizon >= end else first + stretch_frames
            start, settled, stop = np.searchsorted(sorted_frames, (first, following, horizon))
            own = order[start:stop]
            part = matrix[own]
            touched, places = np.unique(part.indices, return_inverse=True)
            part = csr_array((part.data, places, part.indptr), shape=(len(own), len(touched)))
            inside = last_frames[touched] < horizon
            bounds = np.column_stack((lower[touched], upper[touched])) * inside[:, None]
            found = _prices(gains[touched], part, limits[own], bounds)
            found[settled - start :] = 0
            prices[own] = found
            gains[touched] -= found @ part
            first = following
        progress("Bound", end, end)

        of_rows, of_columns = prices * limits, np.maximum(gains * lower, gains * upper)
        worth: dict[str, float] = defaultdict(float)
        for terms, numbers_of in (of_rows, self._rows_of), (of_columns, self._columns_of):
            for resource, numbers in numbers_of.items():
                worth[resource] += float(terms[np.concatenate(numbers)].sum())
        return Solution(float(of_rows.sum() + of_columns.sum()), worth)


def _prices(gains: Floats, matrix: csr_array, limits: Floats, bounds: Floats) -> Floats:
    if not len(gains):
        return np.zeros(len(limits))
    result = linprog(-gains, matrix, limits, bounds=bounds, method="highs-ds", options=_OPTIONS)
    if not result.success:
        raise RunError(f"HiGHS could not solve the bound's linear program: {result.message}")
    return np.asarray(np.maximum(-result.ineqlin.marginals, 0))
