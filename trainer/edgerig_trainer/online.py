"""The paper's IRAO: a network over the whole fleet that learns from its own best candidates."""

import hashlib
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from edgerig_gateway.models.file import ModelCard, read_model
from edgerig_gateway.offloading.candidates import ThresholdSearch
from edgerig_gateway.offloading.contract import Decision, Problem
from edgerig_gateway.offloading.frames import paper_frames
from edgerig_gateway.offloading.solver import RankedDevices, Solver
from edgerig_gateway.registry import check_fleet
from edgerig_protocol.errors import InputError
from edgerig_trainer.fleet_inputs import QUANTITIES, REACH, FleetInputs
from edgerig_trainer.network import Part, PriorityNetwork, export_int8, import_int8, one_thread
from edgerig_trainer.tflite import Quantization

KIND = "fleet-policy"
TRAINING_FRAMES = 7000
LEARNING_RATE = 0.01
HIDDEN_WIDTHS = (120, 90, 80)
MEMORY_FRAMES = 1024
BATCH_FRAMES = 256
TRAINING_INTERVAL_FRAMES = 10
_SCALING_FRAMES = 200


@dataclass(frozen=True)
class TrainingRound:
    """One round of training. Its steps share the learning rate equally."""

    memories: tuple[int, ...]  # one batch is drawn from each of these many latest frames
    repeats: int  # steps on each batch


TRAINING_ROUNDS = {
    "irao-dnn": TrainingRound((MEMORY_FRAMES,), 1),
    "irao-syn": TrainingRound((MEMORY_FRAMES,), 4),
    "irao-asy": TrainingRound((MEMORY_FRAMES, 896, 768, 640), 1),
}


class OnlineIrao(Solver):
    """`name` is a key of `TRAINING_ROUNDS`. `model` hot-starts it from a file that `export` made.

    The paper's fleet is fixed. Here an absent device keeps its slot and adds nothing to the loss,
    and a new one widens the network.
    """

    def __init__(
        self,
        name: str,
        *,
        seed: int = 0,
        model: Path | None = None,
        learning_rate: float = LEARNING_RATE,
    ) -> None:
        self._name, self._round = name, TRAINING_ROUNDS[name]
        self._rate = learning_rate / (len(self._round.memories) * self._round.repeats)
        # A throwaway fleet compiles the solver and loads torch's optimiser.
        self._reset(seed, None)
        self.pretrain(islice(paper_frames(2, seed=0), TRAINING_INTERVAL_FRAMES))
        self._reset(seed, model)

    def _reset(self, seed: int, model: Path | None) -> None:
        self._rng = np.random.default_rng(seed)
        self._thresholds = ThresholdSearch(settled=False)
        self._digest = hashlib.sha256()
        self._frames = 0
        self.losses: deque[float] = deque(maxlen=10_000)  # the mean of each recent round
        self._fleet = FleetInputs()
        # The replay memory, a ring. A label is 1 to offload, 0 to stay, and NaN for an absence.
        self._inputs = np.empty((MEMORY_FRAMES, 0), np.float32)
        self._labels = np.empty((MEMORY_FRAMES, 0), np.float32)
        self.network: PriorityNetwork | None = None
        if model is not None:
            file = read_model(model, KIND)
            self._fleet, self.network = FleetInputs.from_card(file.card), import_int8(file.content)

    def pretrain(self, problems: Iterable[Problem]) -> None:
        """Decide these frames only to learn from them."""
        problems = iter(problems)
        first = list(islice(problems, _SCALING_FRAMES))
        if not self._fleet.slots and any(problem.devices for problem in first):
            self._fleet.fit(first)
            self._fleet.admit([device for problem in first for device in problem.devices])
        for problem in chain(first, problems):
            self.decide(problem)

    def solve(self, problem: Problem) -> Decision:
        ranked = RankedDevices.of(problem)
        if not problem.devices:
            return self._thresholds.decide(ranked, np.empty(0), 1)
        if not self._fleet.slots:
            self._fleet.fit([problem])
        slots = self._fleet.admit(problem.devices)
        inputs = self._fleet.inputs(problem, slots)
        with one_thread():
            network = self._widened()
            with torch.no_grad():
                priorities = network(torch.from_numpy(inputs)).double().sigmoid().numpy()
            # One device alone still needs its two choices.
            most = max(2, len(slots))
            decision = self._thresholds.decide(ranked, priorities[slots[ranked.order]], most)
            self._remember(inputs, slots, decision)
            if self._frames % TRAINING_INTERVAL_FRAMES == 0:
                self._train(network)
        return decision

    def export(self) -> bytes:
        """The network as a full-int8 model file, with its fleet and scaling on the card."""
        if self.network is None or not self.losses:
            raise InputError(f"{self._name} has learned nothing yet; give it more frames first")
        card = ModelCard(
            KIND,
            self._fleet.features(),
            self._fleet.scaling(),
            self._digest.hexdigest(),
            {"loss": self.losses[-1]},
            trained_on=f"{self._frames} frames, by {self._name}",
        )
        samples = torch.from_numpy(self._inputs[: self._frames])
        with one_thread():
            return export_int8([Part(self.network, samples)], Quantization(REACH / 127), card)

    def _widened(self) -> PriorityNetwork:
        """The network, with room for every device seen. What it has learned is kept."""
        count, known = len(self._fleet.slots), self._labels.shape[1]
        if self.network is not None and count == known:
            return self.network
        check_fleet(self._name, count)
        network = PriorityNetwork((len(QUANTITIES) * count, *HIDDEN_WIDTHS, count), self._rng)
        if self.network is not None:
            with torch.no_grad():
                network.weights[0].zero_()
                for new, old in zip(network.parameters(), self.network.parameters(), strict=True):
                    new[tuple(map(slice, old.shape))] = old
        more_inputs = ((0, 0), (0, len(QUANTITIES) * (count - known)))
        self._inputs = np.pad(self._inputs, more_inputs, constant_values=-REACH)
        self._labels = np.pad(self._labels, ((0, 0), (0, count - known)), constant_values=np.nan)
        self._optimizer = torch.optim.Adam(network.parameters(), self._rate, fused=True)
        self.network = network
        return network

    def _remember(
        self, inputs: NDArray[np.float32], slots: NDArray[np.intp], decision: Decision
    ) -> None:
        row = self._frames % MEMORY_FRAMES
        self._inputs[row], self._labels[row] = inputs, np.nan
        self._labels[row, slots] = decision.offload
        self._digest.update(inputs.tobytes())
        self._frames += 1

    def _train(self, network: PriorityNetwork) -> None:
        losses = []
        for memory in self._round.memories:
            ages = self._rng.integers(min(memory, self._frames), size=BATCH_FRAMES)
            rows = (self._frames - 1 - ages) % MEMORY_FRAMES
            inputs, labels = (
                torch.from_numpy(self._inputs[rows]),
                torch.from_numpy(self._labels[rows]),
            )
            present = ~labels.isnan()
            for _ in range(self._round.repeats):
                loss = torch.nn.functional.binary_cross_entropy_with_logits(
                    network(inputs)[present], labels[present]
                )
                self._optimizer.zero_grad()
                loss.backward()
                self._optimizer.step()
                losses.append(loss.item())
        self.losses.append(sum(losses) / len(losses))
