"""How long a worker's tasks really take, as a multiple of what its profile advertises."""

from collections import deque

RECENT_TASKS = 3  # the quickest of them counts, so that one hiccup turns no task away
# After this long with no task finished, a worker that was slow tries again: it may have recovered.
RECENT_US = 1_000_000


class Pace:
    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=RECENT_TASKS)
        self._measured_us = 0
        self._best = 1.0

    def measure(self, now_us: int, run_us: int, advertised_us: float) -> None:
        slowdown = run_us / advertised_us
        self._recent.append(slowdown)
        self._measured_us = now_us
        if slowdown < self._best:
            self._best = slowdown

    def expected_us(self, advertised_us: float) -> int:
        return round(advertised_us * (self._recent[-1] if self._recent else 1))

    def least_us(self, now_us: int, advertised_us: float) -> float:
        """A time that the task will not beat. A profile alone proves none: it may be too slow."""
        if not self._recent:
            return 0
        is_recent = now_us - self._measured_us <= RECENT_US
        return advertised_us * (min(self._recent) if is_recent else self._best)
