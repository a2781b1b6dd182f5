"""The CNN-BiLSTM and the plain LSTM that it is compared with, and their training on classes."""

import copy
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import nn

from edgerig_gateway.forecast.requests import FEATURES, Labels, RequestClasses
from edgerig_protocol.progress import Progress
from edgerig_trainer.forecast.demand import Examples

_DENSE = 24
_BATCH_ROWS = 128
_VALIDATION_ROWS = 4096
_CHECK_EVERY = 50
_CUT_SHARE = 0.1


class DemandNetwork(nn.Module):
    """(rows, steps, width) to logits. Both directions read the past only."""

    def __init__(
        self,
        width: int,
        outputs: int,
        hybrid: bool,
        units: int = 24,
        kernel: int = 3,
        stride: int = 1,
    ) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(width, units, kernel, stride) if hybrid else None
        self.lstm = nn.LSTM(
            units if hybrid else width, units, batch_first=True, bidirectional=hybrid
        )
        self.dense = nn.Linear(units * (2 if hybrid else 1), _DENSE)
        self.logits = nn.Linear(_DENSE, outputs)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        if self.convolution is not None:
            rows = self.convolution(rows.transpose(1, 2)).relu().transpose(1, 2)
        _, (last, _) = self.lstm(rows)
        logits: torch.Tensor = self.logits(self.dense(torch.cat(tuple(last), dim=1)).relu())
        return logits


def fit(
    examples: Examples,
    classes: RequestClasses,
    *,
    hybrid: bool,
    seed: int,
    steps: int,
    progress: Progress,
) -> DemandNetwork:
    """Adam on cross-entropy. The weights kept are those that did best on the validation time."""
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng():
        torch.manual_seed(seed % 2**63)
        network = DemandNetwork(len(classes) + len(FEATURES), len(classes), hybrid)
    encoded = torch.from_numpy(classes.encode(examples.requests))

    def loss(rows: Labels, seen: torch.Tensor | float = 1.0) -> torch.Tensor:
        logits = network(encoded[examples.past(rows)] * seen)
        return nn.functional.cross_entropy(logits, encoded[rows, : len(classes)])

    validation = rng.permutation(examples.validation)[:_VALIDATION_ROWS]
    return best_checkpoint(
        network,
        lambda: loss(rng.choice(examples.training, _BATCH_ROWS), _seen(rng, examples.history)),
        lambda: loss(validation),
        partial(progress, "Training the CNN-BiLSTM" if hybrid else "Training the LSTM"),
        steps=steps,
        check_every=_CHECK_EVERY,
    )


def best_checkpoint(
    network: DemandNetwork,
    batch_loss: Callable[[], torch.Tensor],
    validation_loss: Callable[[], torch.Tensor],
    report: Callable[[int, int], object],
    *,
    steps: int,
    check_every: int,
    longest_gradient: float | None = None,
) -> DemandNetwork:
    """Train with Adam, and return the weights that had the least validation loss."""
    optimizer = torch.optim.Adam(network.parameters(), 0.005, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    best, best_loss = network, np.inf
    for step in range(1, steps + 1):
        optimizer.zero_grad()
        batch_loss().backward()
        if longest_gradient is not None:
            nn.utils.clip_grad_norm_(network.parameters(), longest_gradient)
        optimizer.step()
        schedule.step()
        if step % check_every == 0 or step == steps:
            with torch.no_grad():
                loss = float(validation_loss())
            if loss < best_loss:
                best, best_loss = copy.deepcopy(network), loss
        report(step, steps)
    return best


def _seen(rng: np.random.Generator, history: int) -> torch.Tensor:
    """Hides the older part of some histories, as it is for a device that has just joined."""
    hidden = rng.integers(history, size=_BATCH_ROWS) * (rng.random(_BATCH_ROWS) < _CUT_SHARE)
    return torch.from_numpy(np.arange(history) >= hidden[:, None])[:, :, None]
