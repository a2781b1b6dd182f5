"""Deadlines met and response time over the run: where a fault's cost shows."""

from collections.abc import Iterator

import numpy as np

from edgerig.pages.report import charts
from edgerig.pages.report.bins import Bins
from edgerig.pages.report.charts import BLUE, View
from edgerig_recording.queries import timelines


def over_time(bins: Bins) -> Iterator[View]:
    met, response_ms = bins.series(timelines.SERVICE)
    faults = " The numbered bars are faults." * bool(bins.faults)
    for about, values, unit, caption, absent in (
        (
            ("deadlines", "Deadlines met over time"),
            met,
            "Deadlines met (%)",
            "Of all devices' tasks, by the frame in which they arrived.",
            "No task fell due.",
        ),
        (
            ("response-over-time", "Mean response over time"),
            response_ms,
            "Mean response (ms)",
            "Of finished tasks only, by the frame in which they arrived.",
            "No task was finished.",
        ),
    ):
        if np.isnan(values).all():
            yield View(*about, absent)
        else:
            figure = charts.over_time(bins, [charts.line(bins, unit, values, BLUE)], unit, 250)
            if values is met:
                figure["layout"]["yaxis"]["autorangeoptions"] = {"include": 100}
            yield View(*about, caption + faults + bins.note, {"": figure})
