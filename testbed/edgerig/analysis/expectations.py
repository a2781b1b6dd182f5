"""`--expect 'deadline_met_ratio>=0.9'`: metrics that a run must reach."""

import math
import operator
import re
from dataclasses import dataclass

from edgerig.analysis.metrics.catalogue import BOUND_METRICS, Metric, Summary, metric_named
from edgerig_protocol.errors import InputError

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_FORM = re.compile(r"\s*([\w.]+)\s*(>=|<=|==|!=|=|>|<)\s*(\S+?)\s*(%?)\s*")


@dataclass(frozen=True)
class Expectation:
    metric: Metric
    comparison: str
    limit: float

    def unmet(self, summary: Summary) -> str | None:
        """What was found, unless it is as expected. A metric that is missing meets nothing."""
        value = self.metric.value(summary)
        if value is not None and _COMPARISONS[self.comparison](value, self.limit):
            return None
        found = "missing" if value is None else f"{value:.10g}"
        return f"expected {self.metric.key} {self.comparison} {self.limit:g}, but it is {found}"


def parse_expectation(text: str) -> Expectation:
    form = _FORM.fullmatch(text)
    try:
        limit = float(form[3]) / (100 if form[4] else 1) if form else math.nan
    except ValueError:
        limit = math.nan
    if form is None or not math.isfinite(limit):
        raise InputError(
            f"--expect {text!r}: write a metric, a comparison and a number, in quotes, "
            "as in --expect 'deadline_met_ratio>=0.9'"
        )
    if (metric := metric_named(form[1])).key in BOUND_METRICS:
        raise InputError(f"--expect {text!r}: a summary has no bound; use `edgerig bound RUN.db`")
    return Expectation(metric, form[2], limit)
