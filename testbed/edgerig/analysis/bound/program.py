"""A linear program whose rows belong to frames, and the bound that prices prove for it.

It is: maximise gain·x, with A·x ≤ limit and lower ≤ x ≤ upper. Any prices y ≥ 0 for the rows prove

    gain·x ≤ y·limit + Σ max(r·lower, r·upper), where r = gain − yA.

HiGHS only proposes the prices, and the bound is this sum. So neither the solver's tolerances nor
the way in which `prices.py` divides the work can make it too low. With the best prices it is the
program's optimum.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import block_array, csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from edgerig.analysis.bound.prices import SHARED, Matrices, Stretches, prices_by_part
from edgerig.analysis.bound.world import Ints
from edgerig_gateway.offloading.contract import Floats
from edgerig_protocol.progress import Progress


class Solution(NamedTuple):
    value: float
    worth: dict[str, float]  # by resource: its price times its amount


class Program:
    """Rows and columns are added as arrays of any shape, and their numbers come back in it."""

    def __init__(self, parts: int) -> None:
        self.parts = parts  # that are joined only by the rows of shared resources
        self._assigned: list[tuple[Ints, Ints]] = []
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

    def assign(self, rows: Ints, parts: Ints) -> None:
        """Put these rows in these parts, together with all that is joined to them."""
        self._assigned.append((rows, parts))

    def solve(self, shared: Collection[str], stretches: Stretches, progress: Progress) -> Solution:
        """`shared` names the resources on which all parts draw."""
        (frames, limits), (gains, lower, upper) = np.hstack(self._rows), np.hstack(self._columns)
        rows, columns, values = map(np.concatenate, zip(*self._entries, strict=True))
        used = (values != 0) & (upper > lower)[columns]
        shape = len(limits), len(gains)
        matrix = csr_array((values[used], (rows[used], columns[used])), shape=shape)
        whole = Matrices(frames, limits, matrix, gains, lower, upper)
        prices = prices_by_part(whole, self._row_parts(matrix, shared), stretches, progress)

        left = gains - prices @ matrix
        of_rows, of_columns = prices * limits, np.maximum(left * lower, left * upper)
        worth: dict[str, float] = defaultdict(float)
        for terms, numbers_of in (of_rows, self._rows_of), (of_columns, self._columns_of):
            for resource, numbers in numbers_of.items():
                worth[resource] += float(terms[np.concatenate(numbers)].sum())
        return Solution(float(of_rows.sum() + of_columns.sum()), worth)

    def _row_parts(self, matrix: csr_array, shared: Collection[str]) -> Ints:
        parts = np.zeros(matrix.shape[0], np.int64)
        if self.parts == 1:
            return parts
        for numbers in chain.from_iterable(self._rows_of[resource] for resource in shared):
            parts[numbers] = SHARED
        own = diags_array(1.0 * (parts != SHARED)) @ matrix
        own.eliminate_zeros()
        count, joined = connected_components(block_array([[None, own], [own.T, None]]))
        part_of = np.zeros(count, np.int64)
        for rows, assigned in self._assigned:
            part_of[joined[rows]] = assigned
        return np.where(parts == SHARED, SHARED, part_of[joined[: len(parts)]])
