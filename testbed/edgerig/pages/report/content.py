"""All that a page shows, as the JSON that page.js draws. The report and the dashboard share it."""

import json
from collections.abc import Mapping
from typing import Any

from edgerig.analysis.faults.spans import fault_spans
from edgerig.analysis.metrics.cautions import shareable_cautions
from edgerig.pages.report import headline
from edgerig.pages.report.bins import Bins
from edgerig.pages.report.charts import View
from edgerig.pages.report.views import (
    decisions,
    device_totals,
    devices,
    faults,
    fog,
    origins,
    radio,
    service,
    space,
    tasks,
)
from edgerig_recording.queries import members
from edgerig_recording.reader import Reader


def content(
    reader: Reader,
    summary: Mapping[str, Any],
    name: str,
    *,
    first_frame: int = 0,
    run_frames: int | None = None,
    live: bool = False,
    fault_log: View | None = None,
) -> str:
    """For an excerpt, give the frame at which it starts and the length of the whole run.

    A `fault_log` is shown in place of the excerpt's own.
    """
    shown = range(first_frame, first_frame + reader.frames)
    run_frames = run_frames or reader.frames
    running = live and summary["status"] == "running"
    sections = _sections(reader, summary, first_frame, running, fault_log) if shown else {}
    sections["Provenance"] = [
        origins.sources(reader, summary),
        origins.identity(reader, summary, whole=len(shown) == run_frames),
    ]
    notices = [
        *headline.notices(summary, shown, run_frames, live),
        *shareable_cautions(reader, summary),
    ]
    page = {
        "title": headline.title(summary),
        "subtitle": headline.subtitle(summary, name),
        "labels": list(headline.labels(summary)),
        "notices": notices + ["No frame is complete, so there is nothing to draw."] * (not shown),
        "tiles": headline.tiles(summary),
        "sections": sections,
    }
    return json.dumps(page, default=vars, allow_nan=False, separators=(",", ":"))


def _sections(
    reader: Reader, summary: Mapping[str, Any], first_frame: int, live: bool, fault_log: View | None
) -> dict[str, list[View]]:
    names = [each["device"] for each in summary["per_device"]]
    workers = members.names(reader, "worker")
    names, workers = (sorted(each, key=_numbered) for each in (names, workers))
    spans = fault_spans(reader, first_frame)
    fleet, by_device, by_worker = (
        Bins(reader, first_frame, rows, faults.to_mark(spans))
        for rows in (1, len(names), len(workers))
    )
    flow = tasks.task_flow(fleet)
    return {
        "Findings": [
            *service.over_time(fleet),
            *faults.costs(fleet, spans, live),
            *device_totals.worst(summary, spans),
        ],
        "Tasks and decisions": [
            decisions.offloading(by_device, names),
            tasks.outcomes(fleet, flow),
            tasks.responses(fleet, summary),
            *tasks.kind_table(summary),
            decisions.gap(fleet),
            decisions.slots(fleet),
            decisions.airtime(fleet),
            *radio.link_rates(fleet),
            tasks.delivery(fleet, flow),
            decisions.decision_time(fleet),
            *tasks.delivery_by_device(summary),
        ],
        "Devices": [
            *space.views(fleet, names),
            *devices.device_maps(by_device, names, summary["sources"]),
            *device_totals.tables(summary),
        ],
        "Fog": [
            fog.probabilities(by_worker, workers, summary["dispatcher"]),
            fog.load(by_worker, workers),
            fog.forecast(fleet, flow),
            fog.fog_table(summary),
        ],
        "Events": [
            faults.timeline(fleet, live),
            fault_log or faults.fault_table(fleet, summary["faults"]),
            faults.model_table(fleet, summary),
        ],
    }


def _numbered(name: str) -> tuple[str, int, str]:
    """An order in which dev-100 follows dev-99."""
    return name.rstrip("0123456789"), len(name), name
