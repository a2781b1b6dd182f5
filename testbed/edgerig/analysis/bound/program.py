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
from edgerig_gateway.offloading.sparse_program import SparseProgram
from edgerig_protocol.progress import Progress


class Solution(NamedTuple):
    value: float
    worth: dict[str, float]  # by resource: its price times its amount


class Program:
    """A `SparseProgram` that also knows each row's frame, part and resource."""

    def __init__(self, parts: int) -> None:
        self.parts = parts  # that are joined only by the rows of shared resources
        self._assigned: list[tuple[Ints, Ints]] = []
        self._program = SparseProgram()
        self._frames: list[Floats] = []  # of the rows
        self._rows_of: dict[str, list[Ints]] = defaultdict(list)  # by resource
        self._columns_of: dict[str, list[Ints]] = defaultdict(list)

    def rows(self, frame: ArrayLike, limit: ArrayLike = 0.0, resource: str | None = None) -> Ints:
        """No limit may be negative, so that doing nothing is always allowed."""
        frames, limits = np.broadcast_arrays(frame, limit)
        numbers = self._program.rows(limits)
        self._frames.append(frames.ravel().astype(np.float64))
        if resource:
            self._rows_of[resource].append(numbers.ravel())
        return numbers

    def columns(
        self, upper: ArrayLike, lower: ArrayLike = 0, gain: float = 0, resource: str | None = None
    ) -> Ints:
        """Both bounds must be finite. `resource` names what the upper one is an amount of."""
        numbers = self._program.columns(upper, lower, gain)
        if resource:
            self._columns_of[resource].append(numbers.ravel())
        return numbers

    def add(self, rows: Ints, columns: Ints, amount: ArrayLike = 1.0) -> None:
        self._program.add(rows, columns, amount)

    def assign(self, rows: Ints, parts: Ints) -> None:
        """Put these rows in these parts, together with all that is joined to them."""
        self._assigned.append((rows, parts))

    def solve(self, shared: Collection[str], stretches: Stretches, progress: Progress) -> Solution:
        """`shared` names the resources on which all parts draw."""
        limits, matrix, gains, lower, upper = self._program.arrays()
        matrix.data[(upper <= lower)[matrix.indices]] = 0  # these columns can only be 0
        matrix.eliminate_zeros()
        whole = Matrices(np.concatenate(self._frames), limits, matrix, gains, lower, upper)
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
        for numbers in chain.from_iterable(self._rows_of.get(name, ()) for name in shared):
            parts[numbers] = SHARED
        own = diags_array(1.0 * (parts != SHARED)) @ matrix
        own.eliminate_zeros()
        count, joined = connected_components(block_array([[None, own], [own.T, None]]))
        part_of = np.zeros(count, np.int64)
        for rows, assigned in self._assigned:
            part_of[joined[rows]] = assigned
        return np.where(parts == SHARED, SHARED, part_of[joined[: len(parts)]])
