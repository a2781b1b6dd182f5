"""Training the rate model, and scoring the file that comes of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from edgerig_gateway.forecast.contract import MODEL_KIND, PLANNED_FRAMES
from edgerig_gateway.forecast.rate_model import RateModel
from edgerig_gateway.forecast.rates import FEATURES, HISTORY, OUTPUTS, SPANS, UNKNOWN, summarise
from edgerig_gateway.forecast.requests import Floats
from edgerig_gateway.forecast.streams import kind_means
from edgerig_gateway.frame.outcomes import RATE_DECAY
from edgerig_gateway.models.file import ModelCard, ModelFile, parse_model
from edgerig_protocol.progress import Progress, silent
from edgerig_trainer.forecast.demand import Demand, credited
from edgerig_trainer.forecast.export import export
from edgerig_trainer.forecast.fleets import Fleets, Source, drawn_fleets, tested_fleets
from edgerig_trainer.forecast.network import DemandNetwork, best_checkpoint
from edgerig_trainer.network import one_thread
from edgerig_trainer.tflite import with_card

_UNITS, _KERNEL, _STRIDE = 16, 4, 2  # small, as it runs for every stream in every frame
_BATCH_ROWS = 256
_ROWS_A_STEP, _MOST_ROWS = 64, 200_000  # examples that are drawn
_CHECK_EVERY = 100
_AVERAGED_FRAMES = 16


@dataclass(frozen=True)
class SourceScores:
    label: str
    frame_s: float  # in the data's own time
    mean_tasks: float  # of a stream in a frame
    forecasts: int
    rmse: dict[str, dict[str, float]]  # by method, of expected_tasks and of later_tasks


@dataclass(frozen=True)
class TrainedRates:
    model: ModelFile
    test: list[SourceScores]

    def summary(self) -> dict[str, object]:
        return {"sources": [asdict(each) for each in self.test]}


class _Tensors(NamedTuple):
    inputs: torch.Tensor
    candidates: torch.Tensor
    answers: torch.Tensor
    weights: torch.Tensor


def train_rates(
    demands: Sequence[Demand], steps: int, seed: int, credit: str = "", progress: Progress = silent
) -> TrainedRates:
    """Each source counts alike. All figures are from its test time, which has no say in the fit."""
    sources, rng = [Source.of(each) for each in demands], np.random.default_rng(seed)
    tests = [tested_fleets(source) for source in sources]
    rows = max(2_000, min(steps * _ROWS_A_STEP, _MOST_ROWS) // len(sources))
    training, validation = (
        _tensors([drawn_fleets(source, part, count, rng) for source in sources])
        for part, count in enumerate((rows, rows // 10))
    )
    with one_thread():
        network = _fit(training, validation, steps, rng, progress)
    digest = hashlib.sha256(training.candidates.numpy().tobytes()).hexdigest()
    card = ModelCard(MODEL_KIND, FEATURES, {}, digest, {}, trained_on=credited(demands, credit))
    content = export(network, len(SPANS), card, softmax=False)
    model = RateModel(parse_model(content, "the new model", MODEL_KIND))
    test = [_scores(model, *each) for each in zip(sources, tests, strict=True)]
    scores = {
        f"{each.label}: RMSE of {method}": rmse["expected_tasks"]
        for each in test
        for method, rmse in each.rmse.items()
    }
    content = with_card(content, replace(card, scores=scores))
    return TrainedRates(parse_model(content, "the new model", MODEL_KIND), test)


def _tensors(all_fleets: Sequence[Fleets]) -> _Tensors:
    parts = []
    for fleets in all_fleets:
        past, newest = summarise(fleets.past, fleets.fleet), fleets.future[:, :1]
        fleet_newest = kind_means(newest, fleets.fleet) * past.fleet_scale
        answers = np.column_stack([fleets.future[:, frames].mean(axis=1) for frames in OUTPUTS])
        # The loss grows with the rate, and the busiest streams must not decide alone.
        weights = 1 / np.sqrt(1 + fleets.mean_tasks[:, None])
        parts.append((past.inputs, np.hstack((past.rates, newest, fleet_newest)), answers, weights))
    columns = zip(*parts, strict=True)
    return _Tensors(*(torch.from_numpy(np.concatenate(each, dtype=np.float32)) for each in columns))


def _fit(
    training: _Tensors,
    validation: _Tensors,
    steps: int,
    rng: np.random.Generator,
    progress: Progress,
) -> DemandNetwork:
    """Adam on the Poisson loss, which is least for the true mean of any count."""
    with torch.random.fork_rng():
        torch.manual_seed(int(rng.integers(2**63)))
        network = DemandNetwork(len(FEATURES), UNKNOWN.size, True, _UNITS, _KERNEL, _STRIDE)
    unknown = torch.from_numpy(UNKNOWN)

    def loss(rows: _Tensors) -> torch.Tensor:
        shares = (network(rows.inputs).view(-1, *UNKNOWN.shape) + unknown).softmax(dim=2)
        tasks = (shares * rows.candidates[:, None]).sum(dim=2) + 1e-3
        return torch.mean(rows.weights * (tasks - rows.answers * tasks.log()))

    def batch_loss() -> torch.Tensor:
        batch = torch.from_numpy(rng.integers(len(training.inputs), size=_BATCH_ROWS))
        return loss(_Tensors(*(each[batch] for each in training)))

    return best_checkpoint(
        network,
        batch_loss,
        lambda: loss(validation),
        partial(progress, "Training the CNN-BiLSTM"),
        steps=steps,
        check_every=_CHECK_EVERY,
        longest_gradient=1.0,
    )


def _scores(model: RateModel, source: Source, fleets: Fleets) -> SourceScores:
    """Of what a policy is told. Every method knows the counts up to the plan's own frame."""
    forecast = model.forecast(fleets.past, fleets.fleet, np.arange(PLANNED_FRAMES))
    assert forecast is not None
    assert forecast.revision is not None
    newest, (base, own_weight, fleet_weight) = fleets.future[:, :1], forecast.revision
    known = np.hstack((newest, fleets.past))

    def mean(weights: Floats) -> Floats:
        rate = np.nansum(known * weights, axis=1) / (~np.isnan(known) * weights).sum(axis=1)
        return np.repeat(rate[:, None], PLANNED_FRAMES, axis=1)

    ages = np.arange(HISTORY + 1, dtype=np.float64)
    forecasts = {
        "model": base + own_weight * newest + fleet_weight * kind_means(newest, fleets.fleet),
        "recent-mean": mean(np.power(RATE_DECAY, ages)),
        "moving-average": mean((ages < _AVERAGED_FRAMES).astype(np.float64)),
        "persistence": mean((ages < 1).astype(np.float64)),
    }
    rmse = {
        method: {
            name: float(np.sqrt(np.mean((tasks - fleets.future)[:, frames].mean(axis=1) ** 2)))
            for name, frames in (("expected_tasks", slice(1, 2)), ("later_tasks", slice(2, None)))
        }
        for method, tasks in forecasts.items()
    }
    mean_tasks = float(fleets.future[:, 1].mean())
    return SourceScores(source.label, float(source.frame_s), mean_tasks, len(known), rmse)
