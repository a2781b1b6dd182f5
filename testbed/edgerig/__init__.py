"""A hardware-in-the-loop edge testbed. Start with `run`, `load` or `solve`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgerig_protocol.errors import InputError, RunError

if TYPE_CHECKING:
    from edgerig.analysis.bound.result import bound
    from edgerig.analysis.results import Recording, load
    from edgerig.api import compare, replay, run
    from edgerig.experiments.figures.api import plot
    from edgerig.experiments.solve.api import solve
    from edgerig.experiments.sweeping import sweep
    from edgerig.plugins.forecasters import Forecaster
    from edgerig.scenario.examples import example
    from edgerig_gateway.dispatch.contract import Completion, Dispatcher, Node, Request
    from edgerig_gateway.offloading.contract import (
        FrameOutcome,
        KindTable,
        LearningPolicy,
        Observation,
        Plan,
        Policy,
        Slots,
        WorkerLoad,
    )

__version__ = "0.2.0"

# Imported on first use: the solver takes a second to load, and a helper process needs none of it.
_HOMES = {
    "Completion": "edgerig_gateway.dispatch.contract",
    "Dispatcher": "edgerig_gateway.dispatch.contract",
    "Forecaster": "edgerig.plugins.forecasters",
    "FrameOutcome": "edgerig_gateway.offloading.contract",
    "KindTable": "edgerig_gateway.offloading.contract",
    "LearningPolicy": "edgerig_gateway.offloading.contract",
    "Node": "edgerig_gateway.dispatch.contract",
    "Observation": "edgerig_gateway.offloading.contract",
    "Plan": "edgerig_gateway.offloading.contract",
    "Policy": "edgerig_gateway.offloading.contract",
    "Recording": "edgerig.analysis.results",
    "Request": "edgerig_gateway.dispatch.contract",
    "Slots": "edgerig_gateway.offloading.contract",
    "WorkerLoad": "edgerig_gateway.offloading.contract",
    "bound": "edgerig.analysis.bound.result",
    "compare": "edgerig.api",
    "example": "edgerig.scenario.examples",
    "load": "edgerig.analysis.results",
    "plot": "edgerig.experiments.figures.api",
    "replay": "edgerig.api",
    "run": "edgerig.api",
    "solve": "edgerig.experiments.solve.api",
    "sweep": "edgerig.experiments.sweeping",
}

__all__ = [
    "Completion",
    "Dispatcher",
    "Forecaster",
    "FrameOutcome",
    "InputError",
    "KindTable",
    "LearningPolicy",
    "Node",
    "Observation",
    "Plan",
    "Policy",
    "Recording",
    "Request",
    "RunError",
    "Slots",
    "WorkerLoad",
    "bound",
    "compare",
    "example",
    "load",
    "plot",
    "replay",
    "run",
    "solve",
    "sweep",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'edgerig' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
