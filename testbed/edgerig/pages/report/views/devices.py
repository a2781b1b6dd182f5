"""Each device's energy, backlog, signal and health over time."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from edgerig.pages.report import charts
from edgerig.pages.report.bins import Bins, Floats
from edgerig.pages.report.charts import View
from edgerig.pages.report.views import radio
from edgerig_recording.queries import timelines


def device_maps(bins: Bins, devices: Sequence[str], sources: Mapping[str, str]) -> Iterator[View]:
    budget_mj, backlog = bins.maps(timelines.STATES, devices)
    rssi_dbm, income_mj = bins.maps(timelines.INPUTS, devices)
    temperature_c, cpu = bins.maps(timelines.HEALTH, devices)

    def view(name: str, title: str, caption: str, absent: str, **units: tuple[Floats, str]) -> View:
        figures = {
            label: charts.heatmap(bins, devices, values, unit, **_scale(values))
            for label, (values, unit) in units.items()
            if not np.isnan(values).all()
        }
        caption += " A grey cell has no reading." + bins.note
        return View(name, title, caption if figures else absent, figures)

    silence = "No device reported."
    caption = "What each device could spend in a frame: its store, with that frame's income."
    yield view("energy", "Energy budget", caption, silence, Budget=(budget_mj, "Budget (mJ)"))
    caption = "Tasks waiting on each device at the start of a frame."
    yield view("backlog", "Backlog", caption, silence, Backlog=(backlog, "Tasks"))
    yield view(
        "signal",
        "Signal",
        f"The access point's signal at each device ({sources['rssi']}).",
        "No device reported an RSSI.",
        RSSI=(rssi_dbm, "RSSI (dBm)"),
    )
    yield from radio.true_signal(bins, devices)
    income_mw = income_mj / bins.frame_s
    if len(levels := np.unique(income_mw[~np.isnan(income_mw)].round(6))) == 1:
        same = f"Every device was offered {levels[0]:g} mW throughout ({sources['income']})."
        yield View("income", "Energy income", "", sentences=[same])
    else:
        yield view(
            "income",
            "Energy income",
            f"The power offered to each device's store ({sources['income']}).",
            "No device reported an income.",
            Income=(income_mw, "Income (mW)"),
        )
    yield view(
        "health",
        "Board health",
        "Measured on each real board.",
        "No device reported its temperature or load. Only real boards do.",
        Temperature=(temperature_c, "Temperature (°C)"),
        Load=(cpu, "Processor load (%)"),
    )


def _scale(values: Floats) -> dict[str, float]:
    return charts.from_zero(values) if np.nanmin(values) >= 0 else {}
