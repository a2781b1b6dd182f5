"""`irao`: the paper's loop around our own network, whose weights every device shares."""

import math
from pathlib import Path

import numpy as np

from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.file import ModelFile, parse_model, read_model
from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_gateway.offloading.candidates import ThresholdSearch
from edgerig_gateway.offloading.contract import Decision, Floats, Problem
from edgerig_gateway.offloading.features import FEATURE_STEP, FEATURES, features
from edgerig_gateway.offloading.lookahead.features import PLANNING_FEATURES
from edgerig_gateway.offloading.solver import RankedDevices, Solver
from edgerig_protocol.errors import InputError

KIND = "policy"
BOTH_FEATURES = (*FEATURES, *PLANNING_FEATURES)
# Without a ceiling on K, a large fleet would cost quadratic time. The floor keeps a quiet spell
# from leaving too few candidates for the hard frame that ends it.
MOST_CANDIDATES = 8
FEWEST_CANDIDATES = 4


class Irao(Solver):
    """A policy's model file, and the paper's way of solving a bare frame with it: priorities from
    an int8 TFLite network, then the best of K threshold candidates.

    A gateway knows more than one frame, and uses `planning_network`. A file from 0.1.0 has none.
    """

    def __init__(self, model: Path | ModelFile | None = None) -> None:
        model = model or shipped_model_path()
        content = model if isinstance(model, ModelFile) else read_model(model, KIND)
        plans = content.card.features != FEATURES
        names = BOTH_FEATURES if plans else FEATURES
        self.model = parse_model(content.content, content.source, KIND, names)
        network = self._network = _network(self.model, 0, len(FEATURES), 1)
        self.planning_network = (
            _network(self.model, 1, len(PLANNING_FEATURES), 2) if plans else None
        )
        # Indexed by the output's byte, read as unsigned.
        stored = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.float64)
        self._priority_of: Floats = (stored - network.output_zero) * network.output_step
        self._thresholds = ThresholdSearch(settled=True, fewest=FEWEST_CANDIDATES)
        super().__init__()

    def priorities(self, ranked: RankedDevices) -> Floats:
        """How strongly the network would have each device offload, from 0 to 1."""
        if not len(ranked.curves):
            return np.empty(0)
        return self._priority_of.take(self._network.run(features(ranked)).ravel())

    def solve(self, problem: Problem) -> Decision:
        ranked = RankedDevices.of(problem)
        return self._thresholds.decide(ranked, self.priorities(ranked), MOST_CANDIDATES)


def _network(model: ModelFile, part: int, inputs: int, outputs: int) -> LiteRtNetwork:
    network = LiteRtNetwork(model, part)
    if not (
        (network.input_shape, network.output_shape) == ((inputs,), (outputs,))
        and math.isclose(network.input_step, FEATURE_STEP, rel_tol=1e-6)
        and network.input_zero == 0
    ):
        raise InputError(
            f"the graph in {model.source} does not match its card; "
            "make a new one with `edgerig train policy`"
        )
    return network
