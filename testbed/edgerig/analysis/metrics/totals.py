"""The sums and counts of a run's complete frames, from which its metrics are computed."""

import math
from collections import Counter
from typing import Any

from edgerig.analysis.metrics.devices import device_totals
from edgerig.analysis.metrics.energy import fleet_energy
from edgerig.analysis.metrics.fog import fog_metrics
from edgerig.analysis.metrics.kinds import kind_totals
from edgerig_gateway.settings import SLOTS_SHARE
from edgerig_recording.queries import totals
from edgerig_recording.queries.radio import radio_totals
from edgerig_recording.reader import Reader


class RunTotals(dict[str, Any]):
    """Totals by name. One that is a metric as it stands has that metric's key."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.duration_s = reader.frames * reader.frame_us / 1e6
        self.devices = device_totals(reader)
        outcomes = sum((Counter(each.outcomes) for each in self.devices), Counter[str]())
        self.drop_reasons = dict(sorted(outcomes.items()))
        tasks = {"created": sum(self.drop_reasons.values())}
        tasks |= {f"done_{place}": self.drop_reasons.pop(place, 0) for place in totals.PLACES}
        tasks["pending"] = self.drop_reasons.pop("pending", 0)
        tasks["dropped"] = sum(self.drop_reasons.values())
        self.update(totals.finished_tasks(reader), frames=reader.frames, devices=len(self.devices))
        self.update(totals.decisions(reader, round(SLOTS_SHARE * reader.frame_us)))
        self.update(totals.backlogs(reader))
        for name in ("met", "due", "delivered_bits", "estimated_tasks", "missed_grants"):
            self[name] = int(math.fsum(each.sums[name] for each in self.devices))
        self.kinds = kind_totals(reader)
        for name in ("correct", "labelled"):
            self[name] = sum(each[name] or 0 for each in self.kinds.values())
        parts = {
            "tasks": tasks,
            "limits": totals.limits(reader),
            "radio": radio_totals(reader),
            "fog": fog_metrics(reader),
            "energy.devices": fleet_energy(each.energy for each in self.devices),
            **{f"energy.{at}": totals.worker_energy(reader, at) for at in ("fog", "cloud")},
        }
        for part, values in parts.items():
            self.update({f"{part}.{name}": value for name, value in values.items()})
        reported = any(each.energy.frames for each in self.devices)
        self["energy_j"] = self["energy.devices.active_j"] if reported else None
        # By share: the time within which that share of the tasks, or of the decisions, ended.
        self.response_ms = totals.response_quantiles_ms(reader, self["done"])
        self.decision_ms = totals.decision_quantiles_ms(reader, self["decisions"])
