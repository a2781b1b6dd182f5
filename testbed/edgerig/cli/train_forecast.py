"""`edgerig train forecast`."""

import math
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from edgerig.cli.progress import progress_bars
from edgerig.cli.terminal import AsJson, Force, out, print_json
from edgerig.plugins.extras import require_torch
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import new_file

if TYPE_CHECKING:
    from edgerig_trainer.forecast.class_training import TrainedClasses
    from edgerig_trainer.forecast.demand import Demand
    from edgerig_trainer.forecast.rate_training import TrainedRates

_CLASS_MODEL = "The paper's class model, which any of these options selects"


class Clustering(StrEnum):
    SPECTRAL = "spectral"
    K_MEANS = "k-means"
    FUZZY = "fuzzy-c-means"


def _class_option(description: str, **limits: Any) -> Any:
    return typer.Option(help=description, rich_help_panel=_CLASS_MODEL, **limits)


def forecast(
    target: Annotated[
        Path, typer.Option("--out", metavar="MODEL.tflite", help="The model file to write.")
    ],
    recordings: Annotated[
        list[Path] | None, typer.Argument(metavar="[RUN.db]...", help="Recordings to learn from.")
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="An Intel lab file to learn from. Repeat it for more."),
    ] = None,
    arrivals: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A request log from `data import`. Repeat it for more."),
    ] = None,
    credit: Annotated[
        str, typer.Option(metavar="TEXT", help="Who made the data, for the model's card.")
    ] = "",
    window_s: Annotated[
        float | None,
        _class_option("A window's length in the trace's time. [default: 300]", min=0.001),
    ] = None,
    history: Annotated[
        int | None, _class_option("Windows that the model reads. [default: 16]", min=3, max=64)
    ] = None,
    classes: Annotated[
        int | None, _class_option("Classes of demand to predict. [default: 6]", min=2, max=32)
    ] = None,
    clustering: Annotated[
        Clustering | None,
        _class_option("The clustering method. [default: spectral]", case_sensitive=False),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Gradient steps for each network.")] = 1500,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the examples and the training.")] = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train the CNN-BiLSTM that forecasts arrivals, and score it against the baselines.

    It learns from any mix of recordings, --data and --arrivals. With none, it learns from the
    synthetic workload.
    """
    given: dict[str, Any] = {"window_s": window_s, "history": history, "classes": classes}
    given["clustering"] = clustering and clustering.value
    of_classes = {name: value for name, value in given.items() if value is not None}
    recordings, data, arrivals = recordings or [], data or [], arrivals or []
    if of_classes and bool(recordings) + len(data) + len(arrivals) > 1:
        raise InputError("a class model learns from recordings or from one file, not both or more")
    if window_s is not None and not math.isfinite(window_s):
        raise InputError(f"--window-s is {window_s}; give a number of seconds, such as 300")
    require_torch("training")
    trained: TrainedClasses | TrainedRates
    inputs = [*recordings, *data, *arrivals]
    with new_file(target, force, inputs) as draft, progress_bars() as progress:
        from edgerig_trainer.forecast import class_training, rate_training

        demands = _demands(recordings, data, arrivals, seed, by_kind=not of_classes)
        if of_classes:
            recipe = class_training.Recipe(**of_classes, steps=steps, seed=seed, credit=credit)
            trained = class_training.train_classes(demands[0], recipe, progress)
        else:
            trained = rate_training.train_rates(demands, steps, seed, credit, progress)
        draft.write_bytes(trained.model.content)

    trained_on = ", ".join(each.label for each in demands)
    if as_json:
        print_json({"out": str(target), "trained_on": trained_on, **trained.summary()})
        return
    if isinstance(trained, rate_training.TrainedRates):
        _show_rates(trained)
    else:
        _show_classes(trained)
    out.print(f"Wrote {target}, trained on {trained_on}")


def _demands(
    recordings: Sequence[Path],
    data: Sequence[Path],
    arrivals: Sequence[Path],
    seed: int,
    by_kind: bool,
) -> "list[Demand]":
    from edgerig.analysis.training_demand import from_recordings, from_request_log, from_trace

    demands = [from_recordings(recordings, by_kind)] if recordings else []
    demands += [from_trace(path, seed) for path in data]
    demands += [from_request_log(path) for path in arrivals]
    return demands or [from_trace(None, seed)]


def _show_rates(trained: "TrainedRates") -> None:
    for test in trained.test:
        table = Table("Method", "RMSE of expected_tasks", "RMSE of later_tasks")
        for method, rmse in test.rmse.items():
            table.add_row(method, *map(_cell, rmse.values()))
        out.print(
            f"On the last fifth of {test.label}: {test.forecasts:,} forecasts, for frames of "
            f"{test.frame_s:.3g} s of the data, with {test.mean_tasks:.2f} tasks on average",
            table,
        )
        best = min(test.rmse, key=lambda method: test.rmse[method]["expected_tasks"])
        if best != "model":
            out.print(f"The model is no better than {best} on this data.")


def _show_classes(trained: "TrainedClasses") -> None:
    classes = Table("Class", "Share", "Mean tasks", "Urgent")
    for number, (tasks, _, urgency) in enumerate(trained.classes.centres):
        share = trained.class_shares[number]
        classes.add_row(str(number), f"{share:.1%}", f"{tasks:.1f}", f"{urgency:.0%}")
    clusterings = Table("Clustering", "Silhouette", "Largest class")
    for method, quality in trained.clusterings.items():
        clusterings.add_row(method, _cell(quality["silhouette"]), f"{quality['largest_share']:.1%}")
    methods = Table("Method", "Accuracy", "Log loss", "Task count's RMSE")
    for method in trained.test | trained.tasks_rmse:
        scores = trained.test.get(method, {})
        row = scores.get("accuracy"), scores.get("log_loss"), trained.tasks_rmse.get(method)
        methods.add_row(method, *map(_cell, row))
    out.print("Classes of all requests", classes)
    out.print(f"On the last {trained.requests['test']:,} requests", clusterings, methods)
    out.print(
        "model and lstm are scored on their int8 files. The model's probabilities are within "
        f"{trained.export_error:.3f} of torch's."
    )
    if trained.test["model"]["log_loss"] >= trained.test["markov"]["log_loss"]:
        out.print("The model is no better than the Markov baseline on this data.")


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
