"""Section 5 of the paper, on frames of its own setting, scored against the true optimum."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from edgerig.experiments.runner import run_grid, seed_by_seed, serially
from edgerig.plugins.policies import ONLINE_NAMES, make_policy
from edgerig_gateway.offloading.contract import Floats, Problem
from edgerig_gateway.offloading.frames import paper_frames
from edgerig_gateway.offloading.scoring import optima_bps
from edgerig_gateway.offloading.solver import Solver
from edgerig_protocol.progress import Progress
from edgerig_protocol.systems import busy_time
from edgerig_trainer.online import LEARNING_RATE, TRAINING_FRAMES, OnlineIrao

FLEETS = (10, 20, 30)
TRIVIAL = ("all-offload", "random", "all-local")
METHODS = ("exact", "coordinate-descent", "irao", *ONLINE_NAMES, *TRIVIAL)
# The paper tunes the rate before it introduces the other two models.
RATES, RATE_MODEL, RATE_FLEET = (0.1, LEARNING_RATE, 0.001, 0.0001), "irao-dnn", 10

Cell = tuple[str | float, int]  # a method, or a learning rate of RATE_MODEL; and a fleet size


@dataclass(frozen=True)
class Plan:
    training_frames: int
    test_frames: int


FULL = Plan(TRAINING_FRAMES, 3000)
QUICK = Plan(150, 50)


@dataclass(frozen=True)
class Trace:
    """One method on one fleet. A learner's arrays begin with its training frames."""

    utility_bps: Floats
    optimality: Floats
    decision_s: Floats  # CPU time, which other programs on the machine disturb least
    candidates: Floats
    losses: Floats


@dataclass(frozen=True)
class Trial:
    """Every experiment, for one seed."""

    plan: Plan
    seed: int
    traces: dict[Cell, Trace]

    def tested(self, values: Floats) -> Floats:
        return values[-self.plan.test_frames :]

    def mean(self, metric: str, method: str, devices: int) -> float:
        """The mean of a field of `Trace` over the test frames."""
        return float(self.tested(getattr(self.traces[method, devices], metric)).mean())


def run_study(quick: bool, seeds: Sequence[int], progress: Progress) -> list[Trial]:
    """All methods meet the same frames. Learners go on learning under test, as in the paper."""
    plan = QUICK if quick else FULL

    @lru_cache(maxsize=1)
    def frames(devices: int, seed: int) -> tuple[list[Problem], Floats]:
        count = plan.training_frames + plan.test_frames
        problems = list(islice(paper_frames(devices, seed), count))
        return problems, optima_bps(problems)

    def measure(cell: Cell, seed: int) -> Trace:
        method, devices = cell
        problems, optima = frames(devices, seed)
        if not isinstance(method, str):
            return _trace(OnlineIrao(RATE_MODEL, seed=seed, learning_rate=method), problems, optima)
        first = 0 if method in ONLINE_NAMES else plan.training_frames
        return _trace(make_policy(method, seed=seed), problems[first:], optima[first:])

    cells: list[Cell] = [(rate, RATE_FLEET) for rate in RATES]
    cells += [(method, devices) for devices in FLEETS for method in METHODS]
    traces = run_grid(seed_by_seed(cells, seeds), serially(measure), progress)
    return [
        Trial(plan, seed, {cell: traces[cell][index] for cell in cells})
        for index, seed in enumerate(seeds)
    ]


def _trace(policy: Solver, problems: Sequence[Problem], optima: Floats) -> Trace:
    utility_bps, decision_s, candidates = np.empty((3, len(problems)))
    for frame, problem in enumerate(problems):
        start_s = busy_time()
        decision = policy.decide(problem)
        decision_s[frame] = busy_time() - start_s
        utility_bps[frame], candidates[frame] = decision.utility_bps, decision.candidates
    losses = np.array(policy.losses if isinstance(policy, OnlineIrao) else [])
    return Trace(utility_bps, utility_bps / optima, decision_s, candidates, losses)
