"""Fine-tuning the priority network on recordings, without forgetting the fleets it knew."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

import numpy as np

from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.file import ModelFile
from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.irao import Irao
from edgerig_gateway.offloading.scoring import optima_bps, optimality
from edgerig_protocol.progress import Progress
from edgerig_trainer.examples import label, with_rehearsal
from edgerig_trainer.fitting import counted, fit, is_checkpoint
from edgerig_trainer.frames import wide_frames
from edgerig_trainer.network import import_int8, one_thread
from edgerig_trainer.planning import TrainedPlanning
from edgerig_trainer.policy import (
    Scores,
    TrainedPolicy,
    baselines,
    card,
    export,
    score,
)
from edgerig_trainer.splits import Split
from edgerig_trainer.tflite import with_card

STEPS = 2000
# How far below the shipped model's mean optimality on generated fleets a tuned one may fall.
FORGETTING = 1e-4
_REHEARSED_FRAMES, _OTHER_FRAMES = 2000, 1000


@dataclass(frozen=True)
class TunedPolicy(TrainedPolicy):
    other_fleets: Scores  # on generated frames that neither training nor choosing saw
    steps: int  # those behind the file's weights; 0 if they are the starting model's


def tune_policy(
    start: ModelFile,
    split: Split[Problem],
    *,
    seed: int,
    steps: int = STEPS,
    planning: TrainedPlanning | None = None,
    progress: Progress,
) -> TunedPolicy:
    """Keeps the checkpoint that does best on validation time, of those that forgot nothing.

    `start` is one of them, so the result is no worse there. Test time plays no part in the choice.
    """
    rng = np.random.default_rng(seed)
    # The shipped model learned from seed 0, so its scores there would flatter it.
    generated = wide_frames(seed + 1)
    recorded = label(counted(split.training, len(split.training), "Solving frames", progress), rng)
    others = label(counted(generated, _REHEARSED_FRAMES, "Solving other fleets", progress), rng)
    network = import_int8(start.content)
    with one_thread():
        examples = with_rehearsal(recorded, others, network)
        checkpoints = {0: export(network, examples, planning) if planning else start}
        for step in counted(fit(network, examples, rng, steps, 0.001), steps, "Training", progress):
            if is_checkpoint(step, steps):
                checkpoints[step] = export(network, examples, planning)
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
    content = with_card(
        checkpoints[chosen].content, card(recorded.digest, scores, planning, trained_on)
    )
    return TunedPolicy(content, len(split.training), len(split.test), test, other_fleets, chosen)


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
