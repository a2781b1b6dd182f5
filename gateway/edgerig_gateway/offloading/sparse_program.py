"""Writing down a sparse linear program with whole arrays."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgerig_gateway.offloading.contract import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Numbers = NDArray[np.int64]


class ProgramArrays(NamedTuple):
    """Maximise gains·x, with matrix·x ≤ limits and lower ≤ x ≤ upper."""

    limits: Floats
    matrix: "csr_array"
    gains: Floats
    lower: Floats
    upper: Floats


class SparseProgram:
    """Rows and columns are added as arrays of any shape, and their numbers come back in it."""

    def __init__(self) -> None:
        self._limits: list[Floats] = []
        self._columns: list[Floats] = []  # gains, lower and upper bounds
        self._entries: list[tuple[Numbers, Numbers, Floats]] = []

    def rows(self, limit: ArrayLike) -> Numbers:
        return _numbered(self._limits, np.array([limit], np.float64))

    def columns(self, upper: ArrayLike, lower: ArrayLike = 0, gain: ArrayLike = 0) -> Numbers:
        table = np.array(np.broadcast_arrays(gain, lower, upper), np.float64)
        return _numbered(self._columns, table)

    def add(self, rows: ArrayLike, columns: ArrayLike, amount: ArrayLike = 1.0) -> None:
        """Each unit of a column takes `amount` of its row. A negative amount gives."""
        row, column, value = map(np.ravel, np.broadcast_arrays(rows, columns, amount))
        self._entries.append((row, column, value.astype(np.float64)))

    def arrays(self) -> ProgramArrays:
        from scipy.sparse import csr_array

        (limits,), (gains, lower, upper) = np.hstack(self._limits), np.hstack(self._columns)
        rows, columns, values = map(np.concatenate, zip(*self._entries, strict=True))
        matrix = csr_array((values, (rows, columns)), shape=(len(limits), len(gains)))
        return ProgramArrays(limits, matrix, gains, lower, upper)


def _numbered(tables: list[Floats], table: Floats) -> Numbers:
    """The table's first axis holds the fields of each row or column."""
    first = sum(each.shape[1] for each in tables)
    tables.append(table.reshape(len(table), -1))
    return first + np.arange(table[0].size, dtype=np.int64).reshape(table[0].shape)
