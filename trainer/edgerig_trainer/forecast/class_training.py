"""Training the paper's class model, and scoring the file that comes of it."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from edgerig_gateway.forecast.class_model import ClassModel
from edgerig_gateway.forecast.contract import MODEL_KIND
from edgerig_gateway.forecast.requests import FEATURES, TASKS, Floats, Labels, RequestClasses
from edgerig_gateway.models.file import ModelCard, ModelFile, parse_model
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.progress import Progress, silent
from edgerig_trainer.forecast.clustering import METHODS, class_shares, fit_classes, quality
from edgerig_trainer.forecast.demand import Demand, credited, split_by_time
from edgerig_trainer.forecast.export import export
from edgerig_trainer.forecast.network import DemandNetwork, fit
from edgerig_trainer.forecast.scores import class_scores, tasks_rmse, transition_tables
from edgerig_trainer.network import one_thread

MAX_EXPORT_ERROR = 0.1
_MIN_CHANGES = 20
_TEST_BATCH_ROWS = 4096


@dataclass(frozen=True)
class Recipe:
    window_s: float = 300.0
    history: int = 16  # windows
    classes: int = 6  # three levels of demand, each ordinary or urgent
    clustering: str = "spectral"
    steps: int = 1500  # of the gradient
    seed: int = 0
    credit: str = ""  # for the data


@dataclass(frozen=True)
class TrainedClasses:
    model: ModelFile
    lstm: ModelFile  # the baseline, exported in the same way
    classes: RequestClasses
    class_shares: list[float]  # of all requests
    requests: dict[str, int]  # in each part of the split
    test: dict[str, dict[str, float]]  # by method
    tasks_rmse: dict[str, float]  # of the next window's task count, by method
    clusterings: dict[str, dict[str, float | None]]  # by method
    export_error: float  # the largest difference in a probability between the file and torch

    def summary(self) -> dict[str, object]:
        centres = [dict(zip(FEATURES, row, strict=True)) for row in self.classes.centres.tolist()]
        return {
            "test": self.test,
            "class_shares": self.class_shares,
            "class_means": centres,
            "requests": self.requests,
            "tasks_rmse": self.tasks_rmse,
            "clusterings": self.clusterings,
            "export_error": self.export_error,
        }


def train_classes(demand: Demand, recipe: Recipe, progress: Progress = silent) -> TrainedClasses:
    """Everything is fitted on the training time alone, and every figure is from the test time."""
    examples = split_by_time(demand, recipe.window_s, recipe.history)
    requests, training, test = examples.requests, examples.training, examples.test
    fitted = {
        method: fit_classes(requests[training], recipe.classes, method, recipe.seed)
        for method in METHODS
    }
    classes = fitted[recipe.clustering]
    before, after = classes.assign(requests[training - 1]), classes.assign(requests[training])
    _check_classes(before, after, demand.label)
    scaling = classes.stored() | {"window_s": (recipe.window_s,)}
    trained_on = credited([demand], recipe.credit)
    card = ModelCard(MODEL_KIND, FEATURES, scaling, examples.digest, {}, trained_on=trained_on)

    histories = requests[examples.past(test)]
    files, scored, errors, tasks = {}, {}, {}, {}
    for method in ("model", "lstm"):
        with one_thread():
            network = fit(
                examples,
                classes,
                hybrid=method == "model",
                seed=recipe.seed,
                steps=recipe.steps,
                progress=progress,
            )
            exported = ClassModel(_file(network, recipe.history, card))
            probabilities, errors[method] = _run_both(exported, network, histories)
        tasks[method] = classes.expected_tasks(probabilities, histories)
        scored[method] = class_scores(probabilities, requests[test], classes)
        scores = scored[method] | {"export_error": errors[method]}
        files[method] = _file(network, recipe.history, replace(card, scores=scores))

    tables = transition_tables(before, after, len(classes))
    last = classes.assign(requests[test - 1])
    scored |= {
        name: class_scores(table[last], requests[test], classes) for name, table in tables.items()
    }
    tasks["persistence"] = histories[:, -1, TASKS]
    tasks["moving-average"] = np.nanmean(histories[..., TASKS], axis=1)
    return TrainedClasses(
        model=files["model"],
        lstm=files["lstm"],
        classes=classes,
        class_shares=class_shares(classes, requests[~np.isnan(requests[:, TASKS])]).tolist(),
        requests={
            part: len(getattr(examples, part)) for part in ("training", "validation", "test")
        },
        test=scored,
        tasks_rmse={method: tasks_rmse(each, requests[test]) for method, each in tasks.items()},
        clusterings={
            method: quality(each, requests[test], recipe.seed) for method, each in fitted.items()
        },
        export_error=errors["model"],
    )


def _file(network: DemandNetwork, history: int, card: ModelCard) -> ModelFile:
    return parse_model(export(network, history, card), "the new model", MODEL_KIND, FEATURES)


def _run_both(model: ClassModel, network: DemandNetwork, histories: Floats) -> tuple[Floats, float]:
    """The file's probabilities, and how far they are from torch's at most."""
    probabilities = model.probabilities(histories)
    batches = torch.from_numpy(model.classes.encode(histories)).split(_TEST_BATCH_ROWS)
    with torch.no_grad():
        expected = torch.cat([network(batch).softmax(dim=1) for batch in batches])
    error = float(np.abs(probabilities - expected.numpy()).max())
    if not error <= MAX_EXPORT_ERROR:
        raise RunError(
            f"the exported model's probabilities differ from torch's by {error:.2f}, and the limit "
            f"is {MAX_EXPORT_ERROR}; train again with another --seed or fewer --steps"
        )
    return probabilities, error


def _check_classes(before: Labels, after: Labels, label: str) -> None:
    """Where classes never change, every method scores 100 % and nothing has been forecast."""
    if (others := len(after) - np.bincount(after).max()) < _MIN_CHANGES:
        raise InputError(
            f"{label} has in effect one class: only {others} of its {len(after):,} training "
            f"requests fall outside it, and at least {_MIN_CHANGES} must; give more data, or data "
            "whose task count varies more"
        )
    if (changes := np.count_nonzero(before != after)) < _MIN_CHANGES:
        raise InputError(
            f"each device of {label} stays in one class: the training time has {changes} changes "
            f"of class, and needs at least {_MIN_CHANGES}; pass more --classes than there are "
            "kinds of device, or give data whose task count varies more"
        )
