"""Models trained on the early part of a trace, and virtual runs on its last part."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from edgerig.analysis.training_demand import from_trace
from edgerig.experiments.cells import Run
from edgerig.experiments.runner import run_grid, seed_by_seed, serially
from edgerig.experiments.studies.study import Results
from edgerig.scenario.loading import load_scenario
from edgerig_gateway.registry import FORECASTERS
from edgerig_protocol.errors import InputError
from edgerig_protocol.progress import Progress
from edgerig_trainer.forecast.class_training import Recipe, TrainedClasses, train_classes
from edgerig_trainer.forecast.demand import TRAINING_SHARE, VALIDATION_SHARE, Demand

VERSION = 1  # the study keeps this version's defaults, whatever today's are
DEFAULT = load_scenario({"version": VERSION})
SETTINGS = ("default", "busy")
BUSY_BOARD, BUSY_REPEAT, BUSY_DEVICES_A_WORKER = "pi-3b+", 30, 4
PAPER_METHODS = ("swarm", "genetic", "lstm", "cnn-bilstm")
CONTROL = "automata"  # the networks' dispatcher, without a network
_LEAST_FRAMES = 10


@dataclass(frozen=True)
class Plan:
    frames: int
    most_devices: int
    class_counts: tuple[int, ...]  # the default is among them
    steps: int


FULL = Plan(frames=120, most_devices=52, class_counts=(4, 6, 8, 10), steps=Recipe.steps)
QUICK = Plan(frames=_LEAST_FRAMES, most_devices=4, class_counts=(4, 6), steps=30)


class Cell(NamedTuple):
    """One kind of run, which is made for each seed."""

    setting: str
    forecast: str
    dispatcher: str = CONTROL
    network: str | None = None
    classes: int | None = None


def forecast_cell(setting: str, method: str) -> Cell:
    if method == "model":
        return Cell(setting, method, network="cnn-bilstm", classes=Recipe.classes)
    return Cell(setting, method)


def paper_cell(method: str, classes: int = Recipe.classes) -> Cell:
    """The searches use no classes. They park workers reactively, or would be idle by design."""
    if method in ("lstm", "cnn-bilstm"):
        return Cell("busy", "model", network=method, classes=classes)
    return Cell("busy", "reactive", dispatcher=method)


@dataclass(frozen=True)
class Study(Results[Cell]):
    plan: Plan
    workload: str
    frames: int
    devices: Mapping[str, int]  # by setting
    seeds: Sequence[int]
    trained: Mapping[int, TrainedClasses]  # by class count


def run_study(data: Path | None, quick: bool, seeds: Sequence[int], progress: Progress) -> Study:
    plan, demand = QUICK if quick else FULL, from_trace(data, seeds[0])
    frames, starts_s = _test_stretches(demand, plan.frames, len(seeds))

    def train(classes: int, seed: int) -> TrainedClasses:
        return train_classes(demand, Recipe(classes=classes, steps=plan.steps, seed=seed))

    trainings = seed_by_seed(plan.class_counts, seeds[:1])
    by_classes = run_grid(trainings, serially(train), progress, "Training")
    trained = {classes: models[0] for classes, models in by_classes.items()}
    most = min(plan.most_devices, len(demand.series))
    devices = {"default": min(DEFAULT.devices, most), "busy": most}

    def measure(cell: Cell, seed: int) -> dict[str, float]:
        scenario = _scenario(cell, devices[cell.setting])
        scenario.update(frames=frames, seed=seed)
        if data:
            scenario["workload"] = {"data": str(data), "start_s": starts_s[seeds.index(seed)]}
        with TemporaryDirectory() as folder:
            if cell.classes:
                models, path = trained[cell.classes], Path(folder, "model.tflite")
                path.write_bytes((models.lstm if cell.network == "lstm" else models.model).content)
                scenario["forecast"]["model"] = str(path)
            return _metrics(Run(load_scenario(scenario)).measure().metrics)

    cells = [forecast_cell(setting, method) for setting in SETTINGS for method in FORECASTERS]
    cells += [paper_cell(method, count) for method in PAPER_METHODS for count in plan.class_counts]
    runs = run_grid(seed_by_seed(dict.fromkeys(cells), seeds), serially(measure), progress)
    return Study(runs, plan, demand.label, frames, devices, seeds, trained)


def _test_stretches(demand: Demand, frames: int, count: int) -> tuple[int, list[float]]:
    """How many frames fit the time that no model saw, and starts spread evenly over it."""
    frame_s, end_s = DEFAULT.workload.speedup * DEFAULT.frame_s, demand.series[0].end_s
    seen_share = TRAINING_SHARE + VALIDATION_SHARE
    first_s = seen_share * end_s + Recipe.window_s
    frames = min(frames, math.floor((end_s - first_s) / frame_s))
    if frames < _LEAST_FRAMES:
        needed_h = (_LEAST_FRAMES * frame_s + Recipe.window_s) / (1 - seen_share) / 3600
        raise InputError(
            f"too little data: {demand.label} spans {end_s / 3600:.1f} hours, and the study needs "
            f"at least {math.ceil(needed_h)}"
        )
    return frames, np.linspace(first_s, end_s - frames * frame_s, count).tolist()


def _scenario(cell: Cell, devices: int) -> dict[str, Any]:
    """In the default setting one worker is plenty. In the busy one, how many to wake matters."""
    scenario = {
        "version": VERSION,
        "devices": devices,
        "dispatcher": cell.dispatcher,
        "forecast": {"method": cell.forecast},
    }
    if cell.setting == "default":
        return scenario
    fog = {"name": "fog", "board": BUSY_BOARD, "count": math.ceil(devices / BUSY_DEVICES_A_WORKER)}
    clouds = [keys.model_dump() for keys in DEFAULT.all_workers().values() if keys.place == "cloud"]
    return scenario | {"tasks": {"repeat": BUSY_REPEAT}, "worker": [fog, *clouds]}


def _metrics(summary: Mapping[str, Any]) -> dict[str, float]:
    if not summary["fog.answered"]:
        raise InputError(
            f"a stretch of {summary['workload']} gave the fog no task, so there is nothing to "
            "compare; give a trace whose motes report to its end"
        )
    kept = "utilisation", "response_ms_mean", "delay_ms_mean", "dispatch_us_per_task", "cloud_share"
    return {
        "deadline_met_ratio": summary["deadline_met_ratio"],
        "fog_energy_j": summary["energy.fog.idle_j"] + summary["energy.fog.active_j"],
        **{metric: summary[f"fog.{metric}"] for metric in kept},
    }
