"""Where the gateway's parts write their rows until the frame's commit."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from edgerig_recording.run_rows import FaultRow
from edgerig_recording.tables import Row

MOST_FAULTS_A_FRAME = 2_000

RowsByType = defaultdict[type[Row], list[Any]]


def by_type(rows: Iterable[Row]) -> RowsByType:
    grouped = RowsByType(list)
    for row in rows:
        grouped[type(row)].append(row)
    return grouped


class RowBuffer:
    def __init__(self) -> None:
        self._rows: list[Row] = []
        self._noted: set[tuple[str, str]] = set()
        self.frame = -1  # the one in progress
        self.add = self._rows.append

    def turn_to(self, frame: int) -> None:
        self.frame = frame
        self._noted.clear()

    def fault(self, now_us: int, name: str, kind: str, detail: str = "") -> None:
        if (name, kind) not in self._noted and len(self._noted) < MOST_FAULTS_A_FRAME:
            self._noted.add((name, kind))
            self.add(FaultRow(now_us, max(self.frame, 0), name, kind, detail))

    @property
    def count(self) -> int:
        return len(self._rows)

    def since(self, count: int) -> list[Row]:
        """The rows that were added after it held `count`."""
        return self._rows[count:]

    def take(self) -> list[Row]:
        rows = self._rows.copy()
        self._rows.clear()
        return rows
