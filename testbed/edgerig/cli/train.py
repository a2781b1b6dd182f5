"""`edgerig train`: make model files."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from edgerig.cli.progress import progress_bars
from edgerig.cli.terminal import AsJson, Force, out, print_json
from edgerig.cli.train_forecast import forecast
from edgerig.plugins.extras import require_torch
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import new_file

app = typer.Typer(
    help="Train a model, and save it as a TFLite file.",
    epilog="Example: edgerig train policy run.db --out policy.tflite",
    no_args_is_help=True,
)

Target = Annotated[
    Path, typer.Option("--out", metavar="MODEL.tflite", help="The model file to write.")
]
Recordings = Annotated[
    list[Path] | None, typer.Argument(metavar="[RUN.db]...", help="Recordings to learn from.")
]


@app.command(epilog="Example: edgerig train policy run.db --out policy.tflite --seed 1")
def policy(
    target: Target,
    recordings: Recordings = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="START.tflite", help="Fine-tune this, not the shipped policy."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the frames and the training.")] = 0,
    frames: Annotated[
        int | None,
        typer.Option(
            min=100, max=1_000_000, help="With no recordings: frames to generate. [default: 60000]"
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="Gradient steps. [default: 2000, or 40000 with no recordings]"),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Fine-tune the policy `irao` on recordings.

    With no recordings, train a new one on generated frames; the defaults made the shipped one.
    """
    if recordings and frames:
        raise InputError("--frames counts generated frames; leave it out when you give recordings")
    if model and not recordings:
        raise InputError("--model needs recordings to fine-tune on: edgerig train policy RUN.db")
    require_torch("training")

    from edgerig_gateway.models import shipped_model_path

    first_model = model or shipped_model_path()
    inputs = [*recordings, first_model] if recordings else []
    with new_file(target, force, inputs) as draft, progress_bars() as progress:
        from edgerig_gateway.offloading.irao import Irao
        from edgerig_trainer import policy as fresh
        from edgerig_trainer import tuning
        from edgerig_trainer.planning import FRAMES_SHARE, train_planning, tune_planning
        from edgerig_trainer.splits import split_by_time

        trained: fresh.TrainedPolicy
        if recordings:
            from edgerig.running.recorded_run import recorded_problems
            from edgerig.running.replay.observations import recorded_task_problems

            start, steps = Irao(first_model).model, steps or tuning.STEPS
            progress("Reading the recordings", 0, 1)
            split = split_by_time({str(run): recorded_problems(run) for run in recordings})
            ahead = split_by_time({str(run): recorded_task_problems(run) for run in recordings})
            progress("Reading the recordings", 1, 1)
            planning = tune_planning(start, ahead, seed=seed, steps=steps, progress=progress)
            trained = tuning.tune_policy(
                start, split, seed=seed, steps=steps, planning=planning, progress=progress
            )
        else:
            frames, steps = frames or fresh.FRAMES, steps or fresh.STEPS
            planned = round(FRAMES_SHARE * frames)
            planning = train_planning(seed=seed, frames=planned, steps=steps, progress=progress)
            trained = fresh.train_policy(
                seed=seed, frames=frames, steps=steps, planning=planning, progress=progress
            )
        draft.write_bytes(trained.content)

    if as_json:
        metrics = {key: value for key, value in asdict(trained).items() if key != "content"}
        planned_scores = {"planner_agreement": planning.test, "planning_steps": planning.steps}
        print_json({"out": str(target), **metrics, **planned_scores})
        return
    table = Table("Method", "Mean")
    for method, score in planning.test.items():
        table.add_row(method, f"{score:.4f}")
    out.print("The planning network: agreement with the planner, on test frames", table)
    _show_optimality(
        f"The priority network: share of the optimum, on {trained.test_frames:,} test frames",
        trained.test,
    )
    if isinstance(trained, tuning.TunedPolicy):
        _show_optimality("On generated frames of other fleets", trained.other_fleets)
        if not (trained.steps or planning.steps):
            out.print("Tuning found nothing better, so the file has the starting model's weights.")
    out.print(f"Wrote {target}")


app.command(epilog="Example: edgerig train forecast run.db --out demand.tflite")(forecast)


def _show_optimality(title: str, metrics: Mapping[str, Mapping[str, float]]) -> None:
    table = Table("Method", "Mean", "Worst frame")
    for method, scores in metrics.items():
        table.add_row(method, f"{scores['optimality']:.5f}", f"{scores['worst']:.3f}")
    out.print(title, table)
