"""Defaults that follow other keys, which must not change between the cells of an experiment."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from edgerig.scenario.definition import Scenario
from edgerig.scenario.loading import load_scenario
from edgerig.world.space.layout import area_of
from edgerig_datasets import synthetic
from edgerig_datasets.workload import DAY_S
from edgerig_datasets.workload_cache import intel_workload


def derived_defaults(scenario: Scenario) -> dict[str, Any]:
    """The value of each key that the scenario leaves to follow from other keys."""
    derived: dict[str, Any] = {}
    if scenario.channel.airtime is None:
        derived["channel.airtime"] = scenario.airtime
    if scenario.worker is None:
        derived["worker"] = [
            keys.model_dump(mode="json") for keys in scenario.all_workers().values()
        ]
    plays_motes = not scenario.task_kind or any(keys.needs_motes for keys in scenario.task_kind)
    if scenario.workload.start_s is None and plays_motes:
        derived["workload.start_s"] = scenario.start_s
    placed = scenario.mobility.area_m or scenario.mobility.trace or scenario.channel.locations
    if scenario.has_positions and not placed:
        derived["mobility.area_m"] = list(area_of(scenario))
    return derived


class FixedDefaults:
    """Keeps a varied scenario's derived defaults at the values of the base scenario."""

    def __init__(self, base: Scenario) -> None:
        self._base = derived_defaults(base)
        self._period_s = cache(_period_s)
        self.fixed: dict[str, Any] = {}  # the keys that would otherwise have changed

    def apply(self, scenario: Scenario) -> Scenario:
        keys = {
            key: self._base[key]
            for key, value in derived_defaults(scenario).items()
            if self._base.get(key, value) != value
        }
        self.fixed |= keys
        if "workload.start_s" in keys:  # the default goes round a trace that is shorter
            keys["workload.start_s"] %= self._period_s(scenario.workload.data)
        return load_scenario(scenario, keys) if keys else scenario


def described(defaults: Mapping[str, Any]) -> str:
    """Such as `channel.airtime = 0.05; 2 workers (1 pi-5, 1 server)`."""
    return "; ".join(
        _workers(value) if key == "worker" else f"{key} = {_number_or_list(value)}"
        for key, value in sorted(defaults.items())
    )


def _number_or_list(value: float | list[float]) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_number_or_list, value))}]"
    return f"{value:.6g}"


def _workers(tables: list[dict[str, Any]]) -> str:
    boards = Counter(table["board"] for table in tables)
    return f"{len(tables)} workers ({', '.join(f'{n} {board}' for board, n in boards.items())})"


def _period_s(data: str | None) -> float:
    if data is None:
        return synthetic.DAYS * DAY_S
    return intel_workload(Path(data).expanduser()).duration_s
