"""Each device's metrics: what was predicted for it, and what it delivered."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from edgerig.analysis.metrics.energy import DeviceEnergy, device_energy
from edgerig_recording.device_rows import DeviceRow
from edgerig_recording.queries.devices import device_outcomes, device_sums
from edgerig_recording.queries.totals import PLACES
from edgerig_recording.reader import Reader

STARVED_SHARE = 0.1
_NOT_DROPPED = (*PLACES, "pending")


@dataclass
class DeviceTotals:
    device: str
    board: str | None  # None if it never joined
    sums: Mapping[str, float]
    energy: DeviceEnergy
    outcomes: Mapping[str, int]
    has_turns: bool = True  # under contention there are no times to keep

    @property
    def starved(self) -> bool:
        return self.sums["done"] < STARVED_SHARE * self.sums["due"]

    def metrics(self, duration_s: float) -> dict[str, object]:
        sums = self.sums
        return {
            "device": self.device,
            "board": self.board,
            "tasks": int(sums["created"]),
            "unheard_tasks": int(sums["unheard"]),
            "deadline_met_ratio": ratio(sums["met"], sums["due"]),
            "response_ms_mean": ratio(sums["response_us"] / 1e3, sums["done"]),
            "late_tasks": int(sums["late"]),
            "drop_reasons": {
                why: count for why, count in self.outcomes.items() if why not in _NOT_DROPPED
            },
            "unheard_frames": int(sums["unheard_frames"]),
            "rssi_dbm_mean": ratio(sums["rssi_dbm"], sums["rssi_readings"]),
            "energy_short_ratio": ratio(sums["energy_short"], sums["problems"]),
            "energy_short_to_send_ratio": ratio(sums["energy_short_to_send"], sums["problems"]),
            "offload_frames": int(sums["offload_frames"]),
            "predicted_bps": ratio(sums["predicted_bits"], duration_s),
            "delivered_bps": ratio(sums["delivered_bits"], duration_s),
            "predicted_j": sums["predicted_j"],
            "energy_j": self.energy.active_j if self.energy.frames else None,
            "energy_source": self.energy.source,
            "unexplained_j": self.energy.unexplained_j,
            "meter": self.energy.meter and asdict(self.energy.meter),
            "slot_adherence": ratio(sums["kept_slots"], sums["slots"] * self.has_turns),
            "missed_grants": int(sums["missed_grants"]),
            "throttled_frames": int(sums["throttled_frames"]) if sums["watched_frames"] else None,
            "meter_gaps": self.energy.meter_gaps,
            "rssi_gaps": int(sums["rssi_gaps"]),
        }


def device_totals(reader: Reader) -> list[DeviceTotals]:
    boards = {row.device: row.board for row in reader.rows(DeviceRow)}
    sums, energy, outcomes = device_sums(reader), device_energy(reader), device_outcomes(reader)
    turns = reader.meta["scenario"]["channel"].get("access") != "contend"
    return [
        DeviceTotals(
            name,
            boards.get(name),
            sums[name],
            energy.get(name, DeviceEnergy()),
            outcomes[name],
            turns,
        )
        for name in sorted({*boards, *sums})
    ]


def fairness(devices: Sequence[DeviceTotals]) -> float | None:
    """Jain's index, (Σx)² / (n·Σx²), where x is the share of its deadlines that a device met.

    A device that failed for part of its demand is split in two: that part, with x = 0, and the
    rest. Otherwise the failure of a well-served device would look like a fairer share.
    """
    asked = [each.sums for each in devices if each.sums["due"]]
    served = [(d["met"], d["due"], d["due_while_failed"]) for d in asked if d["met"]]
    total = math.fsum(met / due for met, due, _ in served)
    squares = math.fsum(met**2 / (due * (due - failed)) for met, due, failed in served)
    return ratio(total**2, len(asked) * squares)


def ratio(part: float, whole: float | None) -> float | None:
    return part / whole if whole else None
