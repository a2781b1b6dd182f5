"""`edgerig.sweep`: a grid of scenarios times seeds, as one table."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from edgerig.analysis.metrics.catalogue import BOUND
from edgerig.analysis.metrics.cautions import unstaged_fault_note
from edgerig.analysis.metrics.slow_methods import slow_method_notes
from edgerig.experiments.bounds import by_world, share_bound, without_bound
from edgerig.experiments.cells import Outcome, Run
from edgerig.experiments.checkpoint import Checkpoint, fingerprint
from edgerig.experiments.derived import FixedDefaults, derived_defaults
from edgerig.experiments.figures.default_figure import write_default_figure
from edgerig.experiments.grid import Point, named, points_of
from edgerig.experiments.inputs import Inputs
from edgerig.experiments.metrics import Row, flat, is_real_time, unheard_note
from edgerig.experiments.processes import job_count
from edgerig.experiments.runner import Executor, run_grid, serially
from edgerig.experiments.seeds import Seeds, seed_list
from edgerig.experiments.sheets import tidy, write_csv
from edgerig.plugins.extras import require
from edgerig.scenario.loading import Source, load_scenario, overrides
from edgerig.scenario.named_files import input_files
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import claim, new_files
from edgerig_protocol.progress import Progress, silent

DEFAULT_SEEDS = 5

_Cell = tuple[str, int]  # a point's fingerprint, and a seed


@dataclass(frozen=True, repr=False)
class Sweep:
    """`table` has a row for each cell, and repeats exactly. `timings` has the same rows, with the
    real computing times, which do not."""

    keys: Sequence[str]
    table: pd.DataFrame
    timings: pd.DataFrame
    resumed: int  # cells that an earlier attempt had finished
    out: Path | None
    fixed: Mapping[str, Any]  # defaults that would have followed the grid, at their base values
    notes: Sequence[str]  # what a reader must know before trusting the table
    figure: Path | None = None  # the PDF beside `out`

    @property
    def failed(self) -> pd.DataFrame:
        return self.table.loc[self.table["status"] == "failed", [*self.keys, "seed", "error"]]

    def __repr__(self) -> str:
        return (
            f"<Sweep of {', '.join(self.keys)}: {len(self.table)} cells, {len(self.failed)} failed>"
        )


def sweep(
    scenario: Source = None,
    *,
    grid: Mapping[str, Iterable[Any]] | None = None,
    seeds: Seeds = DEFAULT_SEEDS,
    bound: bool = False,
    data: str | os.PathLike[str] | None = None,
    devices: int | None = None,
    frames: int | None = None,
    set: Mapping[str, object] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Sweep:
    """Run every combination of `grid`'s values with every seed, as `edgerig sweep` does.

    `grid` maps dotted scenario keys to lists. With `out`, a CSV file or a folder for one, the same
    call goes on after an interruption. A failed cell raises nothing: see `failed` in the result.
    `bound` adds the bound on deadlines met, and each cell's gap to it.
    """
    grid = dict(grid or {})
    keys = overrides(set or {}, {"workload.data": data, "devices": devices, "frames": frames})
    if twice := [key for key in grid if key in keys]:
        raise InputError(f"{twice[0]} is both fixed and in the grid; keep one")
    if scheduler is not None and jobs is not None:
        raise InputError("a scheduler has its own workers; leave out --jobs or --scheduler")
    uses_dask = job_count(jobs) > 1 or scheduler is not None
    if uses_dask:
        require("distributed", "sweep", "a sweep, unless it has --jobs 1,")
    base = load_scenario(scenario, keys)
    listed = seed_list(seeds, base.seed)
    defaults = FixedDefaults(base)
    points = points_of(base, grid, len(listed), defaults)
    inputs = Inputs(point.scenario for point in points)
    tables = [inputs.by_content(point.scenario.model_dump(mode="json")) for point in points]
    by_identity = dict(zip(map(fingerprint, tables), points, strict=True))
    cells = {f"{point} {seed}": (point, seed) for point in by_identity for seed in listed}
    if len(by_identity) < len(points):
        raise InputError("the grid names two copies of one file; give each once")
    settings = _fixed(tables[0], [*grid, *derived_defaults(base)]) | {
        "a plug-in's modules": inputs.helpers_by_content
    }

    groups = by_world({key: it.scenario for key, it in by_identity.items()}) if bound else []
    worlds = [[(point, seed) for point in group] for group in groups for seed in listed]

    def run_of(point: str, seed: int) -> Run:
        world = by_identity[point].scenario.model_copy(update={"seed": seed})
        return Run(world, bound=(point, seed) in bounding)

    def save(point: str, seed: int, outcome: Outcome) -> None:
        if scheduler is None:  # a scheduler's workers have their own copies
            inputs.check_unchanged()
        cell = named({**by_identity[point].columns, "seed": seed})
        if outcome.error:  # it is not saved, so the next attempt runs it again
            progress(f"Failed at {cell}: {outcome.error}", 0, 0)
        else:
            checkpoint.put(f"{point} {seed}", {"cell": cell, "metrics": outcome.metrics})

    executor: Executor[str, Outcome] = serially(lambda *run: run_of(*run).attempt())
    if uses_dask:
        from edgerig.experiments.cluster import on_dask

        executor = partial(on_dask, run_of, scheduler, job_count(jobs), inputs, progress)
    with ExitStack() as stack:
        path = _table_path(Path(out or stack.enter_context(TemporaryDirectory())), [*cells])
        log = path.with_suffix(".progress.sqlite")
        figure = path.with_suffix(".figure.pdf")
        names, ours = [path.name, timings_path(path).name, figure.name], force or log.exists()
        files = [*input_files(scenario), *inputs.digests]
        drafts = stack.enter_context(new_files(path.parent, names, ours, files))
        checkpoint = Checkpoint(stack.enter_context(claim(log, True, files)), settings, path, force)
        stack.callback(checkpoint.close)
        if foreign := [entry for key, entry in checkpoint.entries.items() if key not in cells]:
            raise checkpoint.refusal(
                f"it holds {foreign[0]['cell']}, which this grid lacks, or has with a changed file"
            )
        saved = {cells[key]: it["metrics"] for key, it in checkpoint.entries.items()}
        bounding = _cells_to_bound(worlds, saved)
        finished = {
            cell: Outcome(row if bound else without_bound(row))
            for cell, row in saved.items()
            if cell not in bounding
        }
        resumed = len(finished)
        if out:
            progress(f"{path}: {len(cells) - resumed:,} of {len(cells):,} cells to go", 0, 0)
        outcomes = run_grid(list(cells.values()), executor, progress, "Cells", finished, save)
        for group in groups:
            for of_one_seed in zip(*(outcomes[point] for point in group), strict=True):
                share_bound(of_one_seed)
        table, timings = _tables(points, listed, outcomes.values())
        notes = list(_notes(points, outcomes.values()))
        if out:
            write_csv(drafts / names[0], table)
            write_csv(drafts / names[1], timings)
            notes += write_default_figure(drafts, figure, table)
    written, drawn = path if out else None, figure if figure.exists() else None
    return Sweep(list(grid), table, timings, resumed, written, defaults.fixed, notes, drawn)


def timings_path(table: Path) -> Path:
    return table.with_suffix(".timings.csv")


def _cells_to_bound(worlds: Iterable[Sequence[_Cell]], saved: Mapping[_Cell, Row]) -> set[_Cell]:
    """One cell of each world that has no bound yet. One that has finished before will not fail."""
    return {
        next((cell for cell in cells if cell in saved), cells[0])
        for cells in worlds
        if not any(BOUND.key in saved.get(cell, ()) for cell in cells)
    }


def _fixed(table: Mapping[str, Any], varied: Iterable[str]) -> dict[str, Any]:
    """The keys that all cells share, which a sweep that goes on must not change."""
    loose = (*varied, "seed", *(["policy_model"] if "policy" in varied else []))
    return {
        key: value
        for key, value in flat(table).items()
        if not any(key == name or key.startswith(f"{name}.") for name in loose)
    }


def _table_path(out: Path, cells: list[str]) -> Path:
    """In a folder, the name follows from the cells, so that the same command finds it again."""
    if out.is_dir() or not out.suffix:
        out /= f"sweep-{fingerprint(cells)[:8]}.csv"
    elif out.suffix.lower() != ".csv":
        raise InputError(f"--out {out}: the table is CSV, so give a name that ends in .csv")
    return out


def _notes(points: Sequence[Point], outcomes: Iterable[Sequence[Outcome]]) -> Iterator[str]:
    by_point = [[each.metrics for each in by_seed if not each.error] for by_seed in outcomes]
    yield from unheard_note([run for runs in by_point for run in runs])
    scenarios = (point.scenario for point in points)
    late = (note for it in scenarios for note in unstaged_fault_note(it.model_dump(), it.frames))
    yield from (f"In some or all cells: {note}" for note in dict.fromkeys(late))
    for point, runs in zip(points, by_point, strict=True):
        yield from slow_method_notes(named(point.columns) or "The scenario", runs)


def _tables(
    points: Sequence[Point], seeds: Sequence[int], outcomes: Iterable[Sequence[Outcome]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    exact, timed = [], []
    for point, by_seed in zip(points, outcomes, strict=True):
        for seed, outcome in zip(seeds, by_seed, strict=True):
            names, row = point.columns | {"seed": seed}, outcome.metrics
            ending = {"status": "failed" if outcome.error else "finished", "error": outcome.error}
            exact.append((names | ending, {k: v for k, v in row.items() if not is_real_time(k)}))
            timed.append((names, {k: v for k, v in row.items() if is_real_time(k)}))
    return tidy(exact), tidy(timed)
