"""The energy a device may spend: income fills the store, and use above idle drains it."""

import math
from dataclasses import dataclass

# Sums of floats must not turn the last affordable task into an unaffordable one.
SLACK_J = 1e-12


@dataclass(slots=True)
class EnergyStore:
    capacity_j: float
    level_j: float = 0.0  # negative while in debt
    promised_j: float = 0.0  # to bytes that are about to be sent
    income_w: float = 0.0  # that flows in between the frames' starts
    counted_us: int = 0  # that income is in the level up to here

    @property
    def budget_j(self) -> float:
        return max(0.0, self.level_j)

    def fill(self, income_j: float) -> None:
        self.level_j = min(self.capacity_j, self.level_j + income_j)

    def advance(self, run_us: int) -> None:
        if run_us > self.counted_us:
            self.fill(self.income_w * (run_us - self.counted_us) / 1e6)
            self.counted_us = run_us

    def drain(self, used_j: float) -> None:
        self.level_j -= used_j

    def drain_to_floor(self, used_j: float) -> float:
        """For what no task chose to spend: it leaves a debt of one full store at most.

        Returns what was taken.
        """
        taken_j = min(used_j, max(0.0, self.level_j + self.capacity_j))
        self.level_j -= taken_j
        return taken_j

    def affords(self, cost_j: float) -> bool:
        """A full store pays for anything, as debt: else a heavy task could never run."""
        return self._lacking_j(cost_j) <= SLACK_J

    def affords_at_us(self, cost_j: float) -> float:
        """When the present income will have paid for something that it cannot afford now."""
        if not self.income_w or min(cost_j, self.capacity_j) + self.promised_j > self.capacity_j:
            return math.inf
        return self.counted_us + self._lacking_j(cost_j) / self.income_w * 1e6 + 1

    def _lacking_j(self, cost_j: float) -> float:
        return min(cost_j, self.capacity_j) + self.promised_j - self.level_j
