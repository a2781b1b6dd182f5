"""Training the shipped kind of policy: imitate `exact`, minding each mistake by what it costs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np
import torch

from edgerig_gateway.models.file import ModelCard, ModelFile, parse_model
from edgerig_gateway.offloading.baselines import AllLocal, AllOffload, Random
from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.features import FEATURE_STEP, FEATURES
from edgerig_gateway.offloading.irao import KIND, Irao
from edgerig_gateway.offloading.scoring import NoNetwork, optima_bps, optimality
from edgerig_gateway.offloading.solver import Solver
from edgerig_protocol.progress import Progress
from edgerig_trainer.examples import Examples, label
from edgerig_trainer.frames import wide_frames
from edgerig_trainer.network import PriorityNetwork, export_int8, one_thread
from edgerig_trainer.tflite import Quantization, with_card

T = TypeVar("T")
Scores = dict[str, dict[str, float]]  # for each method, its mean and worst share of the optimum

WIDTHS = (len(FEATURES), 32, 32, 1)
FRAMES, STEPS = 60_000, 40_000  # with seed 0, these make the shipped model
_TEST_FRAMES = 2000
_BATCH_ROWS = 512


@dataclass(frozen=True)
class TrainedPolicy:
    content: bytes  # the model file
    training_frames: int
    test_frames: int
    test: Scores


def train_policy(
    *, seed: int, frames: int = FRAMES, steps: int = STEPS, progress: Progress
) -> TrainedPolicy:
    """Train a new network on generated frames, and score its int8 file on others."""
    rng, problems = np.random.default_rng(seed), wide_frames(seed)
    test = list(islice(problems, min(_TEST_FRAMES, frames // 4)))
    examples = label(counted(problems, frames, "Solving frames", progress), rng)
    network = PriorityNetwork(WIDTHS, rng)
    with one_thread():
        for _ in counted(fit(network, examples, rng, steps, 0.01), steps, "Training", progress):
            pass
        model = export(network, examples)
    figures = score({"model": Irao(model), **baselines(seed)}, test)
    content = with_card(model.content, card(examples.digest, figures["model"]))
    return TrainedPolicy(content, frames, len(test), figures)


def counted(items: Iterable[T], count: int, stage: str, progress: Progress) -> Iterator[T]:
    """The first `count` items, with the progress through them reported."""
    for done, item in enumerate(islice(items, count), 1):
        yield item
        progress(stage, done, count)


def fit(
    network: PriorityNetwork, examples: Examples, rng: np.random.Generator, steps: int, rate: float
) -> Iterator[int]:
    """Take gradient steps, and yield the number taken after each."""
    # Weight decay keeps the weights on a narrow range, and so on a fine int8 grid.
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    cumulative = np.cumsum(examples.chance)
    for step in range(1, steps + 1):
        batch = torch.from_numpy(cumulative.searchsorted(rng.random(_BATCH_ROWS) * cumulative[-1]))
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            network(examples.rows[batch]), examples.answers[batch]
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        yield step


def card(digest: str, scores: dict[str, float], trained_on: str = "generated frames") -> ModelCard:
    scaling: dict[str, tuple[float, ...]] = {"step": (FEATURE_STEP,)}
    return ModelCard(KIND, FEATURES, scaling, digest, scores, trained_on=trained_on)


def export(network: PriorityNetwork, examples: Examples) -> ModelFile:
    """The int8 file, as yet with no scores."""
    grid = Quantization(FEATURE_STEP)
    content = export_int8([(network, examples.rows)], grid, card(examples.digest, {}))
    return parse_model(content, "the new model", KIND, FEATURES)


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
