"""The bound on deadlines met in an experiment. Runs that differ only in their methods share one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from edgerig.analysis.metrics.catalogue import BOUND, GAP, Metric
from edgerig.experiments.cells import Outcome
from edgerig.experiments.metrics import Row
from edgerig.scenario.definition import Scenario

K = TypeVar("K")


def needs_bound(metrics: Sequence[Metric]) -> bool:
    return BOUND in metrics or GAP in metrics


def by_world(scenarios: Mapping[K, Scenario]) -> list[list[K]]:
    """Their keys, in groups that have one bound."""
    methods = {"policy", "policy_model", "policy_options", "forecast"}
    methods |= {"dispatcher", "dispatcher_options"}
    groups = defaultdict(list)
    for key, scenario in scenarios.items():
        groups[scenario.model_dump_json(exclude=methods)].append(key)
    return list(groups.values())


def share_bound(outcomes: Iterable[Outcome]) -> None:
    """Give each finished run of one world the bound that came with one of them, and its gap."""
    rows = [each.metrics for each in outcomes if not each.error]
    most = next((row[BOUND.key] for row in rows if BOUND.key in row), None)
    for row in rows:
        met = row["deadline_met_ratio"]
        row |= {BOUND.key: most, GAP.key: None if None in (most, met) else most - met}


def without_bound(row: Row) -> Row:
    return {key: value for key, value in row.items() if key != BOUND.key}
