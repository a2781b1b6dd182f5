"""A run's metrics as one flat row, and the choice of metrics that methods are compared by."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from edgerig.analysis.metrics.catalogue import (
    COUNTED_IF_SEEN,
    METRICS,
    PER_KIND,
    Metric,
    by_kind,
    metric_named,
)
from edgerig.analysis.metrics.summary import figures_of
from edgerig_recording.reader import Reader

Row = dict[str, Any]  # by dotted key, such as tasks.created

FOR_POLICIES = (
    "deadline_met_ratio",
    "delivered_weighted_bps",
    "response_ms_mean",
    "energy_j",
    "fairness",
)
FOR_DISPATCHERS = (
    "fog.response_ms_mean",
    "fog.response_ms_p99",
    "deadline_met_ratio",
    "fog.load_balance",
    "fog.cloud_share",
)


def metrics_named(keys: Iterable[str]) -> list[Metric]:
    return list(dict.fromkeys(map(metric_named, keys)))


def default_metrics(swept: Sequence[str]) -> Sequence[str]:
    """For a sweep of those keys."""
    on_fog = swept and all(key.startswith(("dispatch", "worker")) for key in swept)
    return FOR_DISPATCHERS if on_fog else FOR_POLICIES


def value_in(row: Row, metric: Metric) -> Any:
    return row.get(metric.key, 0 if metric.key.startswith(COUNTED_IF_SEEN) else None)


def row_of(reader: Reader) -> Row:
    summary = figures_of(reader)
    del summary["recording"]
    if reader.meta["workload"].get("kinds"):
        summary[PER_KIND] = {
            kind: {key: value for key, value in each.items() if key != "kind"}
            for kind, each in by_kind(summary).items()
        }
    return flat({key: value for key, value in summary.items() if not isinstance(value, list)})


def unheard_note(runs: Sequence[Row]) -> Iterator[str]:
    unheard, estimated, created = (
        round(sum(run.get(key) or 0 for run in runs))
        for key in ("drop_reasons.unheard", "estimated_tasks", "tasks.created")
    )
    if unheard:
        yield (
            f"Over all runs, {unheard:,} of {created:,} tasks were at a device that was down or "
            "not heard. They count as missed, and any energy that they used is not known."
            + f" {estimated:,} of them are estimated from the devices' rates."
            * bool(estimated)
        )


def flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in table.items():
        row |= flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return row


def is_real_time(key: str) -> bool:
    return key in METRICS and METRICS[key].real_time
