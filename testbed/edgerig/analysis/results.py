"""`edgerig.load`: a recording's metrics, and its tables as DataFrames."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgerig.analysis.faults.costs import fault_costs
from edgerig.analysis.faults.spans import fault_spans
from edgerig.analysis.metrics.summary import summarise
from edgerig.scenario.keys import nearest
from edgerig_recording.reader import Reader
from edgerig_recording.tables import TABLES

if TYPE_CHECKING:
    import pandas as pd

TABLE_NAMES = ("tasks", *(name for name in TABLES if name != "meta"))
_BULKY = ("journal", "models", "task_arrivals", "task_ends")


class Recording:
    """`summary` is what `edgerig summary --json` prints. Each of `tables` is an attribute.

    Of a run that is still going, it holds the frames that were complete when it was loaded.
    """

    tables = TABLE_NAMES

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).resolve()
        self._loaded: dict[str, pd.DataFrame] = {}
        with Reader(path) as reader:
            self.meta: dict[str, Any] = reader.meta
            self.summary: dict[str, Any] = summarise(reader)
            if self.meta["status"] == "running":
                self._loaded = {n: reader.table(n) for n in TABLE_NAMES if n not in _BULKY}

    def __getattr__(self, name: str) -> "pd.DataFrame":
        if name not in TABLE_NAMES:
            guess = nearest(name, TABLE_NAMES)
            hint = f"did you mean {guess!r}?" if guess else "its metrics are in `summary`"
            raise AttributeError(f"a recording has no table {name!r}; {hint}")
        if name not in self._loaded:
            with Reader(self.path) as reader:
                self._loaded[name] = reader.table(name)
        return self._loaded[name]

    def fault_costs(self) -> "pd.DataFrame":
        """A row for each fault: its span, and the tasks before, during and after it."""
        import pandas as pd

        with Reader(self.path) as reader:
            return pd.DataFrame([cost.row() for cost in fault_costs(reader, fault_spans(reader))])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *TABLE_NAMES]

    def __repr__(self) -> str:
        summary = self.summary
        return (
            f"<Recording {self.path.name}: {summary['policy']}, {summary['devices']} devices, "
            f"{summary['frames']} frames>"
        )


def load(path: str | os.PathLike[str]) -> Recording:
    """Open a recording, finished or still being written."""
    return Recording(path)
