"""Training the planning network: imitate the worths that the planner finds."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.file import ModelCard, ModelFile, parse_model
from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_gateway.offloading.features import FEATURE_STEP
from edgerig_gateway.offloading.irao import Irao
from edgerig_gateway.offloading.lookahead.features import PLANNING_FEATURES, planning_features
from edgerig_gateway.offloading.lookahead.planner import planned_worths
from edgerig_gateway.offloading.lookahead.scoring import agreement
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblem
from edgerig_protocol.progress import Progress
from edgerig_trainer.examples import Examples, with_rehearsal
from edgerig_trainer.fitting import counted, fit, is_checkpoint
from edgerig_trainer.lookahead_frames import wide_task_problems
from edgerig_trainer.network import Part, PriorityNetwork, export_int8, import_int8, one_thread
from edgerig_trainer.splits import Split
from edgerig_trainer.tflite import Quantization

WIDTHS = (len(PLANNING_FEATURES), 32, 32, 2)
FRAMES_SHARE = 0.1  # of the priority network's frames, since each is a linear program
_TEST_FRAMES, _REHEARSED_FRAMES, _OTHER_FRAMES = 300, 200, 60
# How far below the shipped model's agreement on generated fleets a tuned one may fall.
_FORGETTING = 0.002


@dataclass(frozen=True)
class TrainedPlanning:
    part: Part
    test: dict[str, float]  # each method's mean agreement with the planner
    steps: int


def train_planning(*, seed: int, frames: int, steps: int, progress: Progress) -> TrainedPlanning:
    """Train a new network on generated frames, and score its int8 form on others."""
    rng, problems = np.random.default_rng(seed), wide_task_problems(seed)
    test = list(islice(problems, min(_TEST_FRAMES, max(1, frames // 4))))
    examples = label(counted(problems, frames, "Planning frames", progress))
    network = PriorityNetwork(WIDTHS, rng)
    with one_thread():
        for _ in counted(fit(network, examples, rng, steps, 0.01), steps, "Imitating", progress):
            pass
        part = Part(network, examples.rows)
        scores = _scores({"model": _as_int8(part), "no-network": None}, test)
    return TrainedPlanning(part, scores, steps)


def tune_planning(
    start: ModelFile, split: Split[TaskProblem], *, seed: int, steps: int, progress: Progress
) -> TrainedPlanning:
    """Keeps the checkpoint that does best on validation time, of those that forgot nothing.

    The first is the network of `start` or, if that has none, the shipped one.
    """
    rng, shipped = np.random.default_rng(seed), Irao(shipped_model_path())
    first = own if (own := Irao(start)).planning_network else shipped
    generated = wide_task_problems(seed + 1)  # the shipped model learned from seed 0
    recorded = label(counted(split.training, len(split.training), "Planning frames", progress))
    others = label(counted(generated, _REHEARSED_FRAMES, "Planning other fleets", progress))
    network = import_int8(first.model.content, part=1)
    with one_thread():
        examples = with_rehearsal(recorded, others, network)
        parts = {0: Part(deepcopy(network), examples.rows)}
        for step in counted(
            fit(network, examples, rng, steps, 0.001), steps, "Imitating", progress
        ):
            if is_checkpoint(step, steps):
                parts[step] = Part(deepcopy(network), examples.rows)
        networks = {str(step): _as_int8(part) for step, part in parts.items()}
    elsewhere = _scores(
        {**networks, "shipped": shipped.planning_network}, list(islice(generated, _OTHER_FRAMES))
    )
    floor = min(elsewhere["0"], elsewhere["shipped"] - _FORGETTING)
    here = _scores({k: n for k, n in networks.items() if elsewhere[k] >= floor}, split.validation)
    chosen = max(here, key=here.__getitem__)
    methods = {"model": networks[chosen], "start": own.planning_network, "no-network": None}
    return TrainedPlanning(parts[int(chosen)], _scores(methods, split.test), int(chosen))


def label(problems: Iterable[TaskProblem]) -> Examples:
    """One row for each kind of task that a device has or expects."""
    rows, answers, digest = [], [], hashlib.sha256()
    for problem in problems:
        demands = problem.demands
        digest.update(demands.tobytes() + problem.devices.tobytes())
        wanted = ((demands["tasks"] > 0) | (demands["later_tasks"] > 0)).ravel()
        rows.append(planning_features(problem)[0][wanted])
        answers.append(planned_worths(problem).outputs(problem).reshape(-1, 2)[wanted])
    count = sum(map(len, rows))
    return Examples(
        rows=torch.from_numpy(np.concatenate(rows)).float() * FEATURE_STEP,
        answers=torch.from_numpy(np.concatenate(answers)).float(),
        chance=np.full(count, 1 / count),
        digest=digest.hexdigest(),
    )


def _as_int8(part: Part) -> LiteRtNetwork:
    card = ModelCard("planning", PLANNING_FEATURES, {}, "", {})
    content = export_int8([part], Quantization(FEATURE_STEP), card)
    return LiteRtNetwork(parse_model(content, "the new model", None))


def _scores(
    networks: Mapping[str, LiteRtNetwork | None], problems: Sequence[TaskProblem]
) -> dict[str, float]:
    worths = list(map(planned_worths, problems))
    return {
        name: float(agreement(network, problems, worths).mean())
        for name, network in networks.items()
    }
