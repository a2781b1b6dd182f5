"""The units of metrics: what the summary's JSON holds, and what people are shown."""

from typing import NamedTuple


class Unit(NamedTuple):
    stored: str  # of the number in JSON and CSV
    shown: str = ""  # after multiplying by `scale`
    scale: float = 1
    decimals: int = 0

    @property
    def of_difference(self) -> str:
        """A difference between two percentages is no percentage."""
        return "percentage points" if self.shown == "%" else self.shown

    def scaled(self, value: float | None) -> float | None:
        return None if value is None else value * self.scale

    def number(self, value: float | None, missing: str = "-") -> str:
        return missing if value is None else f"{value * self.scale:z,.{self.decimals}f}"

    def text(self, value: float | None, missing: str = "-") -> str:
        return missing if value is None else f"{self.number(value)} {self.shown}".strip()


COUNT = Unit("count")
INDEX = Unit("0 to 1", decimals=3)
PERCENT = Unit("0 to 1", "%", 100, 1)
POINTS = Unit("0 to 1", "points", 100, 1)  # a difference between two percentages
WHOLE_PERCENT = Unit("0 to 1", "%", 100)
TASKS = Unit("task", "tasks", decimals=2)
KBITS = Unit("bit", "kbit", 1e-3, 1)
KBPS = Unit("bit/s", "kbit/s", 1e-3)
MBPS = Unit("bit/s", "Mbit/s", 1e-6, 3)
MS = Unit("millisecond", "ms")
FINE_MS = Unit("millisecond", "ms", decimals=2)
US = Unit("microsecond", "µs")
JOULES = Unit("joule", "J", decimals=2)
PER_S = Unit("1/s", "1/s", decimals=1)
