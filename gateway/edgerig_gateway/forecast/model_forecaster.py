"""Forecasts by a model file of either design, which can be changed while the gateway runs."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from edgerig_gateway.forecast import rates, requests
from edgerig_gateway.forecast.class_model import ClassModel
from edgerig_gateway.forecast.contract import MODEL_KIND, ArrivalForecast, Demand
from edgerig_gateway.forecast.frame_counts import FrameCounts, count_frames
from edgerig_gateway.forecast.history import ArrivalHistory, histories
from edgerig_gateway.forecast.methods import WindowForecaster
from edgerig_gateway.forecast.rate_model import RateModel
from edgerig_gateway.forecast.requests import TASKS, Floats, Labels
from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.file import ModelFile, parse_model
from edgerig_protocol.errors import InputError

JUDGED_FRAMES = 32
_JUDGED_DEVICES = 64
_LEAST_JUDGED = 24  # counts of one device in one frame


def shipped_forecast_path() -> Path:
    return shipped_model_path().with_name("forecast.tflite")


class ModelForecaster:
    """It is also the `ModelUser` to which forecast models are pushed."""

    margin = 0.01  # of the relative error

    def __init__(self, model: ModelFile, speedup: float, frame_s: float) -> None:
        self._speedup, self._frame_s = speedup, frame_s
        self._counts: FrameCounts | None = None
        self.use(model, self.load(model))

    def arrivals(self, demand: Demand, ahead: Labels) -> ArrivalForecast | None:
        frames = rates.HISTORY + JUDGED_FRAMES
        counts = count_frames(self._counts, demand, frames) if demand.devices else None
        self._counts = counts
        if isinstance(self._method, WindowForecaster):
            return self._method.arrivals(demand, ahead)
        if counts is None:
            return None
        return self._method.forecast(counts.watched(), counts.streams.kinds, ahead)

    def load(self, model: ModelFile) -> RateModel | ClassModel:
        if model.card.features != requests.FEATURES:
            return RateModel(parse_model(model.content, model.source, MODEL_KIND, rates.FEATURES))
        loaded = ClassModel(parse_model(model.content, model.source, MODEL_KIND))
        frame_trace_s = self._speedup * self._frame_s
        if loaded.window_s < frame_trace_s * (1 - 1e-9):
            raise InputError(
                f"{model.source} forecasts {loaded.window_s:g} s of the trace, which is less than "
                f"the {frame_trace_s:g} s that one frame plays; lower workload.speedup to "
                f"{loaded.window_s / self._frame_s:g}, or train a model with --window-s "
                f"{math.ceil(frame_trace_s)}"
            )
        return loaded

    def use(self, model: ModelFile, loaded: RateModel | ClassModel) -> None:
        self.model = model
        self._method = (
            WindowForecaster(self._window_us(loaded), loaded.history, loaded.tasks)
            if isinstance(loaded, ClassModel)
            else loaded
        )

    def judge(self) -> Callable[[RateModel | ClassModel], float | None]:
        """Minus the RMSE of a device's tasks in a frame, over their mean, in the latest frames."""
        counts = self._counts

        def score(model: RateModel | ClassModel) -> float | None:
            if counts is None:
                return None
            firsts = counts.streams.first_rows[:_JUDGED_DEVICES]
            table = counts.watched()[counts.streams.devices < _JUDGED_DEVICES]
            totals = np.add.reduceat(table, firsts)
            # Every model is judged on the same frames: those that have another before them.
            judged = ~np.isnan(totals[:, :JUDGED_FRAMES] + totals[:, 1 : JUDGED_FRAMES + 1])
            came = totals[:, :JUDGED_FRAMES][judged]
            if len(came) < _LEAST_JUDGED or not came.any():
                return None
            if isinstance(model, ClassModel):
                forecasts = self._by_classes(model, totals, counts.demand)
            else:
                forecasts = np.add.reduceat(_by_rates(model, table, counts.streams.kinds), firsts)
            errors = forecasts[judged] - came
            if np.isnan(errors).mean() > 0.1:  # its windows are longer than most of what was seen
                return None
            return -float(np.sqrt(np.nanmean(errors**2)) / came.mean())

        return score

    def _by_classes(self, model: ClassModel, totals: Floats, demand: Demand) -> Floats:
        """For each device and judged frame. Tasks are taken to be evenly spread over a frame."""
        frame_us, window_us, devices = demand.frame_us, self._window_us(model), []
        for own, device in zip(totals, demand.devices, strict=False):
            ages = np.flatnonzero(~np.isnan(own))
            tasks = [-1 - age + (np.arange(own[age]) + 0.5) / own[age] for age in ages[::-1]]
            times_us = np.concatenate([[], *tasks]) * frame_us
            from_us = -(ages.max(initial=-1) + 1) * frame_us
            request = device.size_bits, device.urgent, np.zeros(len(times_us), np.intp)
            devices.append(ArrivalHistory(times_us, from_us, 0, *request))
        backs_us = [frame_us * (age + 1) for age in range(JUDGED_FRAMES)]
        past = np.stack([histories(devices, window_us, model.history, b) for b in backs_us], 1)
        forecasts, known = np.full(past.shape[:2], np.nan), ~np.isnan(past[..., -1, TASKS])
        forecasts[known] = model.tasks(past[known]) * frame_us / window_us
        return forecasts

    def _window_us(self, model: ClassModel) -> float:
        return model.window_s * 1e6 / self._speedup


def _by_rates(model: RateModel, table: Floats, kinds: Labels) -> Floats:
    """For each stream and judged frame."""
    forecasts = np.full((len(table), JUDGED_FRAMES), np.nan)
    for age in range(JUDGED_FRAMES):
        if made := model.forecast(table[:, age + 1 :], kinds[: len(table)], np.array([0])):
            forecasts[:, age] = made.tasks[:, 0]
    return forecasts
