"""Making a forecaster, built in or a user's own, and the provisioner that acts on it."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from edgerig.plugins.options import make_with_options, refuse_unknown, typed_options
from edgerig.scenario.definition import Scenario
from edgerig_agent.feed import Feed
from edgerig_gateway.forecast.contract import (
    MODEL_KIND,
    ArrivalForecast,
    Demand,
    DeviceDemand,
    Provisioner,
)
from edgerig_gateway.forecast.methods import WindowForecaster
from edgerig_gateway.forecast.model_forecaster import shipped_forecast_path
from edgerig_gateway.forecast.provisioning import FogProvisioner
from edgerig_gateway.forecast.requests import TASKS, Floats, Labels
from edgerig_gateway.models.file import ModelFile, read_model
from edgerig_gateway.models.swaps import ModelUser
from edgerig_gateway.registry import FORECASTERS
from edgerig_protocol.errors import InputError
from edgerig_protocol.plugins import is_plugin, load_plugin


class Forecaster(Protocol):
    """What a user's forecaster provides."""

    def forecast(self, history: Floats) -> ArrayLike:
        """Each device's tasks in the next window, from its past counts, oldest first."""
        ...


class Oracle:
    """Reads the arrivals to come from the trace. It does not know which will be offloaded."""

    def __init__(self, feeds: Mapping[str, Feed]) -> None:
        if not feeds:
            raise InputError(
                "the forecast oracle reads the trace ahead, which a recording does not hold; run "
                "the scenario again, or choose another forecast.method"
            )
        self._feeds = feeds
        self._counts: dict[tuple[str, int], Counter[int]] = {}  # by device and frame, then kind

    def arrivals(self, demand: Demand, ahead: Labels) -> ArrivalForecast:
        """A device that the scenario does not list is taken to go on as it is."""
        self._counts = {key: each for key, each in self._counts.items() if key[1] >= demand.frame}
        rows = []
        for device in demand.devices:
            counts = [
                self._count(device, demand.frame + k, demand.frame_us) for k in ahead.tolist()
            ]
            rows += [[each[kind] for each in counts] for kind in range(len(device.kinds))]
        return ArrivalForecast(np.array(rows, dtype=np.float64).reshape(-1, len(ahead)))

    def _count(self, device: DeviceDemand, frame: int, frame_us: int) -> Counter[int]:
        feed, key = self._feeds.get(device.name), (device.name, frame)
        if feed is None:
            return Counter(device.arrival_kinds)
        if key not in self._counts:
            self._counts[key] = Counter(task.kind for task in feed.arrivals(frame + 1, frame_us))
        return self._counts[key]


def checked_forecast(forecaster: Forecaster) -> Callable[[Floats], Floats]:
    """A user's `forecast(history)`, which sees task counts alone, with its answer checked."""

    def next_tasks(past: Floats) -> Floats:
        answer = forecaster.forecast(past[..., TASKS].copy())
        try:
            tasks = np.array(answer, dtype=np.float64)
            if tasks.shape == (len(past),) and np.isfinite(tasks).all() and tasks.min() >= 0:
                return tasks
        except (TypeError, ValueError):
            pass
        raise ValueError(
            f"it must return a task count of 0 or more for each of {len(past)} devices (history is "
            f"NaN before a device joined), not {answer!r:.60}"
        )

    return next_tasks


def make_provisioner(
    scenario: Scenario, feeds: Mapping[str, Feed], model: ModelFile | None
) -> tuple[Provisioner | None, ModelUser[Any] | None]:
    """The provisioner and, if it runs a model file that can be pushed, the part that does.

    `feeds` holds each device's arrivals, for an oracle. `model` is from a recording that is being
    replayed or resumed, and takes the place of any file that the scenario names.
    """
    keys, speedup = scenario.forecast, scenario.workload.speedup
    is_own = keys.method.strip().lower() not in FORECASTERS and is_plugin(keys.method, "forecaster")
    method = keys.method if is_own else FORECASTERS.resolve(keys.method)
    if not is_own:
        known = ["windows"] if method == "moving-average" else []
        refuse_unknown("forecaster", method, keys.options, known)
    if method == "model":
        path = Path(keys.model).expanduser() if keys.model else shipped_forecast_path()
        offered = {"speedup": speedup, "frame_s": scenario.frame_s}
        forecaster = FORECASTERS.make(method, offered, model=model or read_model(path, MODEL_KIND))
        return FogProvisioner(forecaster, keys.utilisation, keys.error_quantile), forecaster
    if keys.model and not model:
        raise InputError(
            f"forecast.method {keys.method!r} uses no model; set forecast.method = model, or leave "
            "out forecast.model"
        )
    if method == "none":
        return None, None

    window_us = max(keys.window_s * 1e6 / speedup, scenario.frame_us)
    if is_own:
        plugin = load_plugin(method, "forecaster")
        own = make_with_options("forecaster", plugin.name, plugin.cls, keys.options, scenario.seed)
        forecaster = WindowForecaster(window_us, keys.history, checked_forecast(own))
    else:
        options = typed_options("forecaster", method, WindowForecaster, keys.options, known)
        forecaster = FORECASTERS.make(
            method, {"window_us": window_us, "windows": keys.history, "feeds": feeds}, **options
        )
    return FogProvisioner(forecaster, keys.utilisation, keys.error_quantile), None
