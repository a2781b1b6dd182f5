"""The summary of a run: what `--json` prints. Only complete frames count."""

from typing import Any, cast

from edgerig.analysis.metrics.catalogue import COUNTED_IF_SEEN, KIND_METRICS, METRICS
from edgerig.analysis.metrics.cautions import cautions
from edgerig.analysis.metrics.kinds import time_sources
from edgerig.analysis.metrics.sources import input_sources, one_source
from edgerig.analysis.metrics.totals import RunTotals
from edgerig.scenario.definition import Scenario
from edgerig_protocol.systems import file_name
from edgerig_recording.queries import members
from edgerig_recording.queries.digests import decision_digest, workload_digest
from edgerig_recording.queries.totals import faults_by_kind
from edgerig_recording.reader import Reader
from edgerig_recording.run_rows import SwapRow


def summarise(reader: Reader) -> dict[str, Any]:
    summary = figures_of(reader)
    return summary | {"cautions": cautions(reader, summary)}


def figures_of(reader: Reader) -> dict[str, Any]:
    """The summary without its cautions."""
    meta, run = reader.meta, RunTotals(reader)
    sources = {
        name: one_source(input_sources(reader, name).values()) for name in ("rssi", "income")
    }
    sources["energy"] = one_source(each.energy.source for each in run.devices if each.energy.frames)
    return {
        "recording": str(reader.path),
        "status": meta["status"],
        "clock": meta["clock"],
        "policy": meta["gateway"]["policy"],
        "dispatcher": meta["gateway"]["dispatcher"],
        "forecast": file_name(meta["scenario"]["forecast"]["method"]),
        "seed": meta["seed"],
        "workload": meta["workload"]["label"],
        "synthetic": meta["workload"]["synthetic"],
        "what_if_of": meta.get("what_if_of"),
        "sources": sources,
        "frame_s": reader.frame_us / 1e6,
        **_metrics(run),
        "energy_source": sources["energy"] or "modelled",
        "drop_reasons": run.drop_reasons,
        "faults": faults_by_kind(reader),
        "starved_devices": [each.device for each in run.devices if each.starved],
        "models": [swap._asdict() for swap in reader.rows(SwapRow)],
        "guests": _guests(reader),
        "per_kind": _per_kind(run),
        "per_device": [each.metrics(run.duration_s) for each in run.devices],
        "workload_digest": workload_digest(reader),
        "decision_digest": decision_digest(reader),
    }


def _metrics(run: RunTotals) -> dict[str, Any]:
    """The catalogue's metrics, nested at the dots of their keys."""
    nested: dict[str, Any] = {}
    for key, metric in METRICS.items():
        if not key.startswith(COUNTED_IF_SEEN):
            *parts, name = key.split(".")
            table = nested
            for part in parts:
                table = table.setdefault(part, {})
            table[name] = metric.compute(run)
    for place in ("fog", "cloud"):  # a place with no worker is left out
        if (energy := nested["energy"].pop(place))["idle_j"] is not None:
            nested["energy"][place] = energy | {"source": "modelled"}
    return nested


def _per_kind(run: RunTotals) -> list[dict[str, Any]]:
    """A kind's totals have the names of the run's, so the same formulas serve."""
    sources = time_sources(run.reader)
    return [
        {
            "kind": kind,
            **{key: metric.compute(cast(RunTotals, sums)) for key, metric in KIND_METRICS.items()},
            "time_source": sources.get(kind),
        }
        for kind, sums in run.kinds.items()
    ]


def _guests(reader: Reader) -> dict[str, list[str]]:
    """The members that joined although the scenario does not name them."""
    table = reader.meta["scenario"]
    keys = table.keys() & {"devices", "device", "worker", "access_point", "mobility"}
    scenario = Scenario.model_validate({key: table[key] for key in keys})
    named = {"device": {d.name for d in scenario.all_devices()}, "worker": scenario.all_workers()}
    return {
        f"{role}s": [name for name in members.names(reader, role) if name not in names]
        for role, names in named.items()
    }
