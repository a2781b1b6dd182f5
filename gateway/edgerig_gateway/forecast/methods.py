"""Forecasts from the latest windows: their mean, or a model that can be changed while it runs."""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from annotated_types import Interval

from edgerig_gateway.forecast.contract import ArrivalForecast, Demand
from edgerig_gateway.forecast.history import ArrivalHistory, follow, histories
from edgerig_gateway.forecast.model import KIND, ForecastModel
from edgerig_gateway.forecast.requests import FEATURES, TASKS, Floats, Labels
from edgerig_gateway.models.file import ModelFile, parse_model
from edgerig_protocol.errors import InputError

JUDGED_WINDOWS = 32
_JUDGED_DEVICES = 64
_LEAST_JUDGED = 24  # requests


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
        self._devices = follow(self._devices, demand, windows * window_us)
        devices = list(self._devices.values())
        return _steady_forecast(demand, ahead, devices, window_us, windows, self._next_tasks)


class ModelForecaster:
    """A model's forecast. It is also the `ModelUser` to which forecast models are pushed."""

    margin = 0.01  # of the relative error

    def __init__(self, model: ModelFile, speedup: float, frame_s: float) -> None:
        self._speedup, self._frame_s = speedup, frame_s
        self._devices: dict[str, ArrivalHistory] = {}
        self.use(model, self.load(model))

    def arrivals(self, demand: Demand, ahead: Labels) -> ArrivalForecast | None:
        loaded = self._loaded
        window_us = self._window_us(loaded)
        self._devices = follow(self._devices, demand, (loaded.history + JUDGED_WINDOWS) * window_us)
        devices = list(self._devices.values())
        return _steady_forecast(demand, ahead, devices, window_us, loaded.history, loaded.tasks)

    def load(self, model: ModelFile) -> ForecastModel:
        loaded = ForecastModel(parse_model(model.content, model.source, KIND, FEATURES))
        frame_trace_s = self._speedup * self._frame_s
        if loaded.window_s < frame_trace_s * (1 - 1e-9):
            raise InputError(
                f"{model.source} forecasts {loaded.window_s:g} s of the trace, which is less than "
                f"the {frame_trace_s:g} s that one frame plays; lower workload.speedup to "
                f"{loaded.window_s / self._frame_s:g}, or train a model with --window-s "
                f"{math.ceil(frame_trace_s)}"
            )
        return loaded

    def judge(self) -> Callable[[ForecastModel], float | None]:
        """Minus the RMSE of the task count, over its mean, in the latest windows.

        Log loss would not do: two models have different classes.
        """
        devices = list(self._devices.values())[:_JUDGED_DEVICES]
        target_us = self._window_us(self._loaded)

        def score(model: ForecastModel) -> float | None:
            if not devices:
                return None
            window_us = self._window_us(model)
            backs_us = target_us * np.arange(JUDGED_WINDOWS, 0, -1)
            past = np.stack([histories(devices, window_us, model.history, b) for b in backs_us], 1)
            # Every model is judged on the same windows: those that have another before them.
            counts = histories(devices, target_us, JUDGED_WINDOWS + 1)[..., TASKS]
            judged = ~np.isnan(counts[:, :-1])
            came, past = counts[:, 1:][judged], past[judged]
            if len(came) < _LEAST_JUDGED or not came.any():
                return None
            known = ~np.isnan(past[:, -1, TASKS])
            if known.mean() < 0.9:  # its windows are longer than most of what has been seen
                return None
            errors = model.tasks(past[known]) * target_us / window_us - came[known]
            return -float(np.sqrt(np.mean(errors**2)) / came.mean())

        return score

    def use(self, model: ModelFile, loaded: ForecastModel) -> None:
        self.model, self._loaded = model, loaded

    def _window_us(self, model: ForecastModel) -> float:
        return model.window_s * 1e6 / self._speedup
