"""Forecasts from each device's latest windows: their mean, or any function of them."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from annotated_types import Interval

from edgerig_gateway.forecast.contract import ArrivalForecast, Demand
from edgerig_gateway.forecast.history import ArrivalHistory, histories, updated_histories
from edgerig_gateway.forecast.requests import TASKS, Floats, Labels


def _steady_forecast(
    demand: Demand,
    ahead: Labels,
    devices: list[ArrivalHistory],
    window_us: float,
    windows: int,
    next_tasks: Callable[[Floats], Floats],
) -> ArrivalForecast | None:
    """Every frame ahead has the rate that `next_tasks` gives a device's next window.

    It is divided among the device's kinds as its past arrivals were. A device that has yet to fill
    a window keeps its rate so far. None until one has filled it.
    """
    if not devices:
        return None
    past = histories(devices, window_us, windows)
    known = ~np.isnan(past[:, -1, TASKS])
    if not known.any():
        return None
    rates: Floats = np.array([device.tasks_per_us for device in devices])
    rates[known] = next_tasks(past[known]) / window_us
    tasks = [
        rate * demand.frame_us * history.kind_shares(len(device.kinds))
        for rate, history, device in zip(rates, devices, demand.devices, strict=True)
    ]
    return ArrivalForecast(np.repeat(np.concatenate(tasks)[:, None], len(ahead), axis=1))


def mean_tasks(past: Floats) -> Floats:
    """The moving average. Over one window, it is persistence."""
    return np.asarray(np.nanmean(past[..., TASKS], axis=1))


class WindowForecaster:
    """A forecast by any function from devices' latest requests to their next task counts."""

    def __init__(
        self,
        window_us: float,
        windows: Annotated[int, Interval(ge=1, le=1024)],
        next_tasks: Callable[[Floats], Floats] = mean_tasks,
    ) -> None:
        self._window_us, self._windows, self._next_tasks = window_us, windows, next_tasks
        self._devices: dict[str, ArrivalHistory] = {}

    def arrivals(self, demand: Demand, ahead: Labels) -> ArrivalForecast | None:
        window_us, windows = self._window_us, self._windows
        self._devices = updated_histories(self._devices, demand, windows * window_us)
        devices = list(self._devices.values())
        return _steady_forecast(demand, ahead, devices, window_us, windows, self._next_tasks)
