"""Fine-tuning a policy on recorded frames, without forgetting the fleets that it knew."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

import numpy as np
import torch

from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.file import ModelFile
from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.irao import Irao
from edgerig_gateway.offloading.scoring import optima_bps, optimality
from edgerig_protocol.errors import InputError
from edgerig_protocol.progress import Progress
from edgerig_trainer.examples import Examples, label
from edgerig_trainer.frames import wide_frames
from edgerig_trainer.network import PriorityNetwork, import_int8, one_thread
from edgerig_trainer.policy import (
    Scores,
    TrainedPolicy,
    baselines,
    card,
    counted,
    export,
    fit,
    score,
)
from edgerig_trainer.tflite import with_card

STEPS = 2000
FEWEST_FRAMES = 20
# How far below the shipped model's mean optimality on generated fleets a tuned one may fall.
FORGETTING = 1e-4
_FEWEST_TO_SPLIT = 5  # frames in each recording
_CHECKPOINTS = 4
_REHEARSED_FRAMES, _OTHER_FRAMES = 2000, 1000
# Recorded rows fill half of a batch once there are this many, and less if there are fewer.
_AMPLE_ROWS = 1000
# What is held in memory: a frame counts as its devices, or as 100 if they are fewer.
_MOST_DEVICE_FRAMES, _LEAST_DEVICES = 2_000_000, 100


@dataclass(frozen=True)
class Split:
    """The first 60 % of each recording's time, the next 20 % and the last 20 %."""

    recordings: tuple[str, ...]
    training: list[Problem]
    validation: list[Problem]
    test: list[Problem]


@dataclass(frozen=True)
class TunedPolicy(TrainedPolicy):
    other_fleets: Scores  # on generated frames that neither training nor choosing saw
    steps: int  # those behind the file's weights; 0 if they are the starting model's


def split_by_time(recordings: Mapping[str, Iterable[Problem]]) -> Split:
    """Frames with no work are left out, and a long recording is thinned evenly."""
    split = Split(tuple(recordings), [], [], [])
    for name, recording in recordings.items():
        working = (problem for problem in recording if problem.cap_bps.any())
        frames = _thinned(working, _MOST_DEVICE_FRAMES // len(recordings))
        _require_frames(name, len(frames), _FEWEST_TO_SPLIT)
        first, second = len(frames) * 3 // 5, len(frames) * 4 // 5
        split.training.extend(frames[:first])
        split.validation.extend(frames[first:second])
        split.test.extend(frames[second:])
    total = len(split.training) + len(split.validation) + len(split.test)
    _require_frames(" with ".join(recordings), total, FEWEST_FRAMES)
    return split


def _require_frames(name: str, count: int, fewest: int) -> None:
    if count < fewest:
        raise InputError(
            f"{name} has {count} frames with work to decide, and training needs at least "
            f"{fewest}; record a longer run, such as `edgerig run --frames 1000`"
        )


def tune_policy(
    start: ModelFile, split: Split, *, seed: int, steps: int = STEPS, progress: Progress
) -> TunedPolicy:
    """Keeps the checkpoint that does best on validation time, of those that forgot nothing.

    `start` is one of them, so the result is no worse there. Test time plays no part in the choice.
    """
    rng = np.random.default_rng(seed)
    # The shipped model learned from seed 0, so its scores there would flatter it.
    generated = wide_frames(seed + 1)
    recorded = label(counted(split.training, len(split.training), "Solving frames", progress), rng)
    others = label(counted(generated, _REHEARSED_FRAMES, "Solving other fleets", progress), rng)
    network, checkpoints = import_int8(start.content), {0: start}
    with one_thread():
        examples = _with_rehearsal(recorded, others, network)
        for step in counted(fit(network, examples, rng, steps, 0.001), steps, "Training", progress):
            if step * _CHECKPOINTS % steps < _CHECKPOINTS:
                checkpoints[step] = export(network, examples)
    chosen = _choose(checkpoints, split.validation, list(islice(generated, _OTHER_FRAMES)))

    def both() -> dict[str, Irao]:
        return {"model": Irao(checkpoints[chosen]), "start": Irao(start)}

    test = score({**both(), **baselines(seed)}, split.test)
    other_fleets = score(both(), list(islice(generated, _OTHER_FRAMES)))
    scores = test["model"] | {
        "start_optimality": test["start"]["optimality"],
        "other_fleets_optimality": other_fleets["model"]["optimality"],
        "tuning_steps": float(chosen),
    }
    # Names alone: a model file travels, and the folders of one machine should not.
    names = ", ".join(PurePath(recording).name for recording in split.recordings)
    trained_on = f"{start.card.trained_on}, then {names}"
    content = with_card(checkpoints[chosen].content, card(recorded.digest, scores, trained_on))
    return TunedPolicy(content, len(split.training), len(split.test), test, other_fleets, chosen)


def _thinned(problems: Iterable[Problem], most: int) -> list[Problem]:
    kept: list[Problem] = []
    stride, held = 1, 0
    for index, problem in enumerate(problems):
        if index % stride == 0:
            kept.append(problem)
            held += max(len(problem.devices), _LEAST_DEVICES)
        if held > most and len(kept) >= 2 * FEWEST_FRAMES:
            kept, stride, held = kept[::2], stride * 2, held // 2
    return kept


def _with_rehearsal(recorded: Examples, others: Examples, start: PriorityNetwork) -> Examples:
    """On other fleets the network is to go on answering as it did at the start."""
    share = min(1, len(recorded.rows) / _AMPLE_ROWS) / 2
    with torch.no_grad():
        answers = start(others.rows).sigmoid()
    return Examples(
        rows=torch.cat([recorded.rows, others.rows]),
        answers=torch.cat([recorded.answers, answers]),
        chance=np.concatenate([share * recorded.chance, (1 - share) * others.chance]),
        digest=recorded.digest,
    )


def _choose(
    checkpoints: dict[int, ModelFile], validation: list[Problem], others: list[Problem]
) -> int:
    def means(policies: Iterable[Irao], problems: list[Problem]) -> list[float]:
        optima = optima_bps(problems)
        return [float(optimality(policy, problems, optima).mean()) for policy in policies]

    policies = [*map(Irao, checkpoints.values()), Irao(shipped_model_path())]
    *elsewhere, shipped = means(policies, others)
    # Measured from the shipped model, so that tuning a tuned model cannot drift further each time.
    floor = min(elsewhere[0], shipped - FORGETTING)
    here = means(map(Irao, checkpoints.values()), validation)
    ranked = zip(here, checkpoints, elsewhere, strict=True)
    return max((round(mean, 9), step) for mean, step, kept in ranked if kept >= floor)[1]
