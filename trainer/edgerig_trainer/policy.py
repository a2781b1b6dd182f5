"""Training the priority network: imitate `exact`, minding each mistake by what it costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edgerig_gateway.models.file import ModelCard, ModelFile, parse_model
from edgerig_gateway.offloading.baselines import AllLocal, AllOffload, Random
from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.features import FEATURE_STEP, FEATURES
from edgerig_gateway.offloading.irao import BOTH_FEATURES, KIND, Irao
from edgerig_gateway.offloading.scoring import NoNetwork, optima_bps, optimality
from edgerig_gateway.offloading.solver import Solver
from edgerig_protocol.progress import Progress
from edgerig_trainer.examples import Examples, label
from edgerig_trainer.fitting import counted, fit
from edgerig_trainer.frames import wide_frames
from edgerig_trainer.network import Part, PriorityNetwork, export_int8, one_thread
from edgerig_trainer.planning import TrainedPlanning
from edgerig_trainer.tflite import Quantization, with_card

Scores = dict[str, dict[str, float]]  # for each method, its mean and worst share of the optimum

WIDTHS = (len(FEATURES), 32, 32, 1)
FRAMES, STEPS = 60_000, 40_000  # with seed 0, these make the shipped model
_TEST_FRAMES = 2000


@dataclass(frozen=True)
class TrainedPolicy:
    content: bytes  # the model file
    training_frames: int
    test_frames: int
    test: Scores


def train_policy(
    *,
    seed: int,
    frames: int = FRAMES,
    steps: int = STEPS,
    planning: TrainedPlanning | None = None,
    progress: Progress,
) -> TrainedPolicy:
    """Train a new network on generated frames, and score its int8 file on others.

    The file also holds the network of `planning`.
    """
    rng, problems = np.random.default_rng(seed), wide_frames(seed)
    test = list(islice(problems, min(_TEST_FRAMES, frames // 4)))
    examples = label(counted(problems, frames, "Solving frames", progress), rng)
    network = PriorityNetwork(WIDTHS, rng)
    with one_thread():
        for _ in counted(fit(network, examples, rng, steps, 0.01), steps, "Training", progress):
            pass
        model = export(network, examples, planning)
    figures = score({"model": Irao(model), **baselines(seed)}, test)
    content = with_card(model.content, card(examples.digest, figures["model"], planning))
    return TrainedPolicy(content, frames, len(test), figures)


def card(
    digest: str,
    scores: dict[str, float],
    planning: TrainedPlanning | None,
    trained_on: str = "generated frames",
) -> ModelCard:
    features: tuple[str, ...] = FEATURES
    if planning:
        features, scores = BOTH_FEATURES, scores | {"planner_agreement": planning.test["model"]}
    scaling: dict[str, tuple[float, ...]] = {"step": (FEATURE_STEP,)}
    return ModelCard(KIND, features, scaling, digest, scores, trained_on=trained_on)


def export(
    network: PriorityNetwork, examples: Examples, planning: TrainedPlanning | None = None
) -> ModelFile:
    """The int8 file, as yet with no scores."""
    parts = [Part(network, examples.rows), *([planning.part] if planning else [])]
    content = export_int8(parts, Quantization(FEATURE_STEP), card(examples.digest, {}, planning))
    return parse_model(content, "the new model", KIND)


def baselines(seed: int) -> dict[str, Solver]:
    return {
        "no-network": NoNetwork(),
        "all-offload": AllOffload(),
        "all-local": AllLocal(),
        "random": Random(seed),
    }


def score(methods: Mapping[str, Solver], problems: Sequence[Problem]) -> Scores:
    optima, figures = optima_bps(problems), {}
    for name, policy in methods.items():
        ratios = optimality(policy, problems, optima)
        figures[name] = {"optimality": float(ratios.mean()), "worst": float(ratios.min())}
    return figures
