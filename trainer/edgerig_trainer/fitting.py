"""Gradient steps for both of a policy's networks."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np
import torch

from edgerig_protocol.progress import Progress
from edgerig_trainer.examples import Examples
from edgerig_trainer.network import PriorityNetwork

T = TypeVar("T")

_BATCH_ROWS = 512
_CHECKPOINTS = 4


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


def is_checkpoint(step: int, steps: int) -> bool:
    return step * _CHECKPOINTS % steps < _CHECKPOINTS
