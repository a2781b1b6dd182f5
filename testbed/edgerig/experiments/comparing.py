"""Methods side by side on the virtual clock, each on the same inputs."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from edgerig.analysis.metrics.catalogue import BOUND, GAP, Metric
from edgerig.analysis.metrics.cautions import unstaged_fault_note
from edgerig.experiments.bounds import needs_bound, share_bound
from edgerig.experiments.cells import Outcome, Run, WhatIf
from edgerig.experiments.comparison import Comparison
from edgerig.experiments.derived import derived_defaults, described
from edgerig.experiments.differences import Trials
from edgerig.experiments.inputs import Inputs
from edgerig.experiments.methods import Choices, Method, comma_list, methods_of
from edgerig.experiments.metrics import FOR_DISPATCHERS, FOR_POLICIES, metrics_named
from edgerig.experiments.outputs import PageWriter, new_folder, write_folder
from edgerig.experiments.processes import job_count, on_cores
from edgerig.experiments.runner import run_grid, seed_by_seed
from edgerig.experiments.seeds import Seeds, seed_list
from edgerig.experiments.setting import fault_note, setting
from edgerig.scenario.definition import Scenario
from edgerig.scenario.loading import Source, load_scenario
from edgerig.scenario.named_files import input_files
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.progress import Progress
from edgerig_recording.reader import Reader

DEFAULT_SEEDS = 10
MOST_STRETCHES = 10
# A stretch must outlast what one frame hands to the next: tasks in the backlog, and stored energy.
_LEAST_FRAMES, _LEAST_DEADLINES = 15, 5
_UNPAIRED = (
    "the methods did not meet the same inputs (their workload digests differ), so their runs "
    "cannot be paired; make your probe depend on its seed alone"
)
_UNEQUAL = (
    "Faults or the link cost the methods different reports, so their recorded inputs differ. They "
    "still ran in the same worlds."
)


def plan_comparison(
    source: Source,
    keys: Mapping[str, object],
    policies: Choices,
    dispatchers: Choices,
    baseline: str | None,
    seeds: Seeds | None,
    metrics: str | Iterable[str] | None,
    bound: bool = False,
) -> "ComparisonPlan":
    for key, choices in (("policy", policies), ("dispatcher", dispatchers)):
        if key in keys and choices is not None:
            raise InputError(f"{key} is given twice, with --set and --{key}; keep one")
    worlds: _OverSeeds | _OnRecording
    if isinstance(source, str | os.PathLike) and is_recording(Path(source)):
        if seeds is not None:
            raise InputError(
                "a recording holds one world, which no seed changes; leave out --seeds, and the "
                "intervals are over stretches of the recording"
            )
        worlds = _OnRecording(Path(source), keys)
    else:
        worlds = _OverSeeds(load_scenario(source, keys), DEFAULT_SEEDS if seeds is None else seeds)
    methods = methods_of(policies, dispatchers, worlds.in_use, baseline)
    by_label = {method.label: method for method in methods}
    return ComparisonPlan(source, worlds, by_label, metrics_for(methods, metrics, bound))


@dataclass(frozen=True)
class ComparisonPlan:
    source: Source
    worlds: "_OverSeeds | _OnRecording"
    methods: Mapping[str, Method]  # by label, the baseline first
    metrics: list[Metric]

    def run(
        self, jobs: int | None, out: Path | None, force: bool, progress: Progress, draw: PageWriter
    ) -> Comparison:
        executor = partial(on_cores, self._run_of, job_count(jobs))
        firsts = [self._run_of(label, self.worlds.seeds[0]) for label in self.methods]
        worlds = [run.world for run in firsts]
        files = input_files(self.source, *(w.keys if isinstance(w, WhatIf) else w for w in worlds))
        over_seeds = isinstance(self.worlds, _OverSeeds)
        with nullcontext() if out is None else new_folder(out, force, files) as drafts:
            for run in firsts:
                run.check()
            inputs = Inputs(world for world in worlds if isinstance(world, Scenario))

            def check(label: str, seed: int, outcome: Outcome) -> None:
                inputs.check_unchanged()
                if outcome.error:
                    which = f" with seed {seed}" if over_seeds else ""
                    raise RunError(f"{label} failed{which}: {outcome.error}")

            runs = seed_by_seed(self.methods, self.worlds.seeds)
            outcomes = run_grid(runs, executor, progress, on_result=check)
            if needs_bound(self.metrics):
                for of_one_seed in zip(*outcomes.values(), strict=True):
                    share_bound(of_one_seed)
            comparison = self.worlds.comparison(outcomes, self.metrics)
            if not comparison.same_inputs:
                if over_seeds and _probe_is_to_blame(self.worlds.in_use, outcomes):
                    raise RunError(_UNPAIRED)
                comparison.remarks = [*comparison.remarks, _UNEQUAL]
            if drafts and out:
                write_folder(drafts, out, comparison, draw)
        comparison.out = out
        return comparison

    def _run_of(self, label: str, seed: int) -> Run:
        bound = needs_bound(self.metrics) and label == next(iter(self.methods))
        return replace(self.worlds.run(self.methods[label], seed), bound=bound)


def _probe_is_to_blame(scenario: Mapping[str, Any], outcomes: Mapping[str, list[Outcome]]) -> bool:
    """For inputs that differ. A device that crashes or is not heard also loses some of its own,
    and on a weak or crowded channel that depends on the method."""
    runs = [each.metrics for by_seed in outcomes.values() for each in by_seed]
    unheard = any(run["missed_grants"] or run.get("drop_reasons.unheard") for run in runs)
    has_probe = any(device["probe"] for device in scenario["device"])
    return has_probe and not (scenario["fault"] or unheard)


def is_recording(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(16) == b"SQLite format 3\0" or path.suffix == ".db"
    except OSError:
        return path.suffix == ".db"


def metrics_for(
    methods: Sequence[Method], keys: str | Iterable[str] | None, bound: bool = False
) -> list[Metric]:
    return list(dict.fromkeys([*_chosen_metrics(methods, keys), *[BOUND, GAP] * bound]))


def _chosen_metrics(methods: Sequence[Method], keys: str | Iterable[str] | None) -> list[Metric]:
    if named := comma_list(keys or ()):
        metrics = metrics_named(named)
        if metrics[0].better is None:
            raise InputError(f"{metrics[0].key} cannot rank methods; name another metric first")
        return metrics
    policies = [
        (
            repr({key: it for key, it in method.keys.items() if key.startswith("policy")}),
            id(method.objects.get("policy")),
        )
        for method in methods
    ]
    return metrics_named(FOR_DISPATCHERS if len(dict.fromkeys(policies)) == 1 else FOR_POLICIES)


class _OverSeeds:
    def __init__(self, scenario: Scenario, seeds: Seeds) -> None:
        self._scenario, self.seeds = scenario, seed_list(seeds, scenario.seed)
        self.in_use = scenario.model_dump()

    def run(self, method: Method, seed: int) -> Run:
        return Run(method.scenario(self._scenario, seed), method.objects)

    def comparison(
        self, outcomes: Mapping[str, Sequence[Outcome]], metrics: list[Metric]
    ) -> Comparison:
        trials = {label: Trials([run.metrics for run in runs]) for label, runs in outcomes.items()}
        scenario, first = self._scenario, next(iter(trials.values())).samples[0]
        title = f"Virtual clock, modelled: {setting(first, scenario)}"
        remarks = [*fault_note(scenario), *unstaged_fault_note(self.in_use, scenario.frames)]
        if derived := derived_defaults(scenario):
            remarks.append(f"Fixed in every run, by default: {described(derived)}.")
        return Comparison(title, "seeds", self.seeds, trials, metrics, remarks, {"modelled": True})


class _OnRecording:
    seeds = (0,)  # one run for each method: no seed changes a recording

    def __init__(self, path: Path, keys: Mapping[str, object]) -> None:
        self._path, self._keys = path, keys
        with Reader(path) as reader:
            scenario, frames = reader.meta["scenario"], reader.frames
            frame_s = reader.frame_us / 1e6
        self.in_use: dict[str, Any] = scenario | {
            key: reader.meta["gateway"][key] for key in ("policy", "dispatcher")
        }
        for key in ("policy", "dispatcher"):
            if key in reader.meta["plugins"]:  # a recording never chooses code to load
                self.in_use[key] = None
        wanted, deadline_s = keys.get("frames"), keys.get("tasks.deadline_s")
        if isinstance(wanted, int):
            frames = min(frames, wanted)
        if not isinstance(deadline_s, int | float) or not 0 < deadline_s < math.inf:
            deadline_s = load_scenario(scenario).longest_deadline_s
        self._least = max(_LEAST_FRAMES, math.ceil(_LEAST_DEADLINES * deadline_s / frame_s))
        count = max(1, min(MOST_STRETCHES, frames // self._least))
        self._cuts = [frames * index // count for index in range(count + 1)]

    def run(self, method: Method, seed: int) -> Run:
        what_if = WhatIf(self._path.absolute(), {**self._keys, **method.keys})
        return Run(what_if, method.objects, self._cuts)

    def comparison(
        self, outcomes: Mapping[str, Sequence[Outcome]], metrics: list[Metric]
    ) -> Comparison:
        trials = {label: Trials(run.stretches, run.metrics) for label, (run,) in outcomes.items()}
        whole = next(iter(outcomes.values()))[0].metrics
        remark = (
            "The intervals show how the metrics vary along this one recording. They say nothing "
            "of another fleet or day, nor of the model's own error."
            if len(self._cuts) > 2
            else f"An interval needs a recording of {2 * self._least} frames or more."
        )
        title = f"What-ifs on {self._path.name}, modelled: {setting(whole)}"
        details = {"modelled": True, "what_if_of": str(self._path)}
        return Comparison(title, "stretches", self._cuts[:-1], trials, metrics, [remark], details)
