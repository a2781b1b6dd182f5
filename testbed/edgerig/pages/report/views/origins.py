"""Which inputs were measured, and what else a reader needs to repeat the run."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from edgerig.analysis.metrics.sources import input_sources
from edgerig.pages.report.charts import Table, View
from edgerig_protocol.systems import file_name
from edgerig_recording.reader import Reader

_QUANTITIES = {"rssi": "RSSI", "income": "Energy income", "energy": "Devices' energy use"}


def sources(reader: Reader, summary: Mapping[str, Any]) -> View:
    rows = [("Workload", "synthetic" if summary["synthetic"] else f"played from {_data(summary)}")]
    for quantity, name in _QUANTITIES.items():
        if quantity == "energy":
            found = [d["energy_source"] for d in summary["per_device"] if d["energy_j"] is not None]
        else:
            found = list(filter(None, input_sources(reader, quantity).values()))
        counts = sorted(Counter(found).items())
        shares = [f"{source} on {count:,} of {summary['devices']:,}" for source, count in counts]
        rows.append((name, ", ".join(shares) + " devices" if shares else "not known"))
    wall = summary["clock"] == "wall"
    rows += [
        ("Workers' energy use", "modelled"),
        ("Response times", "timed on the wall clock" if wall else "modelled"),
        ("Decision times", "measured on the gateway's processor"),
    ]
    caption = "“Measured” was read from a board in this run."
    caption += " “Replayed” comes from a trace, or from what an earlier run measured."
    caption += " An emulated device takes the time that its board's profile gives." * wall
    table = Table({"Quantity": None, "Where it came from": None}, rows)
    return View("sources", "Which inputs were measured", caption, table=table)


def identity(reader: Reader, summary: Mapping[str, Any], whole: bool) -> View:
    meta = reader.meta
    rows = [("Seed", str(summary["seed"]))]
    if whole:
        rows += [
            ("Workload digest", summary["workload_digest"] or "none: no device was heard"),
            ("Decision digest", summary["decision_digest"]),
        ]
    rows.append(("Forecast method", file_name(meta["scenario"]["forecast"]["method"])))
    for kind, plugin in meta["plugins"].items():
        rows.append((f"Own {kind}", f"{plugin['name']} {plugin['sha256'][:12]}".strip()))
    rows.append(("Versions", ", ".join(map(" ".join, meta["versions"].items()))))
    caption = "To publish the scenario and all that goes with it, use edgerig export --artifact."
    return View("identity", "This run", caption, table=Table({"Item": None, "Value": None}, rows))


def _data(summary: Mapping[str, Any]) -> str:
    return file_name(summary["workload"])
