"""What the shipped kind of network learns from: one row for each of a sample of devices."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch

from edgerig_gateway.offloading.contract import Floats, Problem
from edgerig_gateway.offloading.exact import Exact
from edgerig_gateway.offloading.features import FEATURE_STEP, features
from edgerig_gateway.offloading.solver import RankedDevices
from edgerig_protocol.errors import InputError
from edgerig_trainer.network import PriorityNetwork

_DEVICES_PER_FRAME = 24  # so that large fleets do not drown out small ones
_LABEL_NODES = 500
# A row is drawn in proportion to the root of its regret plus this, so that cheap mistakes, which
# add up in a large fleet, are learned from too.
_BASE_CHANCE = 0.02
# Recorded rows fill half of a batch once there are this many, and less if there are fewer.
_AMPLE_ROWS = 1000


@dataclass(frozen=True)
class Examples:
    rows: torch.Tensor
    answers: torch.Tensor  # what the network should give for each row
    chance: Floats  # of being drawn into a batch; sums to 1
    digest: str


def label(problems: Iterable[Problem], rng: np.random.Generator) -> Examples:
    """Solve each problem, and price the wrong choice for devices that could gain by offloading.

    A device's regret is the utility lost by switching it alone, in mean devices' worth.
    """
    exact, digest = Exact(_LABEL_NODES), hashlib.sha256()
    rows, offload, regret = [], [], []
    for problem in problems:
        ranked = RankedDevices.of(problem)
        contenders = np.count_nonzero(ranked.curves["reservation_price"])
        if not contenders:
            continue
        digest.update(np.float64(ranked.airtime).tobytes() + ranked.curves.tobytes())
        optimum = exact.decide(problem)
        modes = optimum.offload[ranked.order].astype(np.int8)
        sample = rng.permutation(contenders)[:_DEVICES_PER_FRAME]
        for device in sample:
            switched = modes.copy()
            switched[device] ^= 1
            utility_bps = ranked.sliced(switched).utility_bps
            regret.append((1 - utility_bps / optimum.utility_bps) * len(modes))
        rows.append(features(ranked)[sample])
        offload.append(modes[sample])
    if not rows:
        raise InputError(
            "no device in the training frames could gain by offloading, so there is nothing to "
            "learn; record a run with more load than its devices can compute on their own"
        )
    chance = np.sqrt(np.clip(regret, 0, 1)) + _BASE_CHANCE
    return Examples(
        rows=torch.from_numpy(np.concatenate(rows)).float() * FEATURE_STEP,
        answers=torch.from_numpy(np.concatenate(offload)).float()[:, None],
        chance=chance / chance.sum(),
        digest=digest.hexdigest(),
    )


def with_rehearsal(recorded: Examples, others: Examples, start: PriorityNetwork) -> Examples:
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
