"""`compare --lab`: methods take turns on a live fleet, in blocks of random order."""

import random
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from edgerig.analysis.metrics.catalogue import Metric
from edgerig.analysis.metrics.cautions import shareable_cautions, unlike_scenario
from edgerig.analysis.metrics.summary import summarise
from edgerig.experiments.cells import NO_POLICY, Run, metrics_between
from edgerig.experiments.checkpoint import Checkpoint, fingerprint
from edgerig.experiments.comparison import Comparison
from edgerig.experiments.differences import Trials
from edgerig.experiments.inputs import Inputs
from edgerig.experiments.methods import Method
from edgerig.experiments.metrics import Row
from edgerig.experiments.outputs import PageWriter, new_folder, write_folder
from edgerig.experiments.runner import run_grid, serially
from edgerig.experiments.setting import fault_note, setting
from edgerig.experiments.turns import Lineup, flaws_of, lineup_of
from edgerig.running.prepared import prepare
from edgerig.running.rig_claim import GatewayLink
from edgerig.running.wall_run import run_gateway
from edgerig.scenario.definition import Scenario
from edgerig.world.fleet import build_fleet
from edgerig_protocol.broker import Broker
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.outputs import claim
from edgerig_protocol.plugins import forget_plugins
from edgerig_protocol.progress import Progress
from edgerig_recording.queries.members import device_boots
from edgerig_recording.reader import Reader

ATTEMPTS = 3  # at one turn, after which something needs a person
CHECKPOINT = "progress.sqlite"
_SHOWN_FLAWS = 3


@dataclass(frozen=True)
class LabPlan:
    scenario: Scenario  # its frames are those that count, after the warm-up
    methods: Sequence[Method]
    blocks: int
    warm_up: int
    broker: Broker
    rig: str
    workers: int | None  # to wait for, in place of the scenario's
    wait_s: float

    def order(self, block: int) -> list[Method]:
        """It depends on the seed and the block alone, so more blocks can be added later."""
        methods = sorted(self.methods, key=lambda method: method.label)
        random.Random(f"{self.scenario.seed} {block}").shuffle(methods)
        return methods

    def turn(self, method: Method, block: int) -> Scenario:
        """Each block gives the methods other random draws."""
        longer = self.scenario.model_copy(update={"frames": self.scenario.frames + self.warm_up})
        return method.scenario(longer, (self.scenario.seed + block - 1) % 2**63)


def compare_in_lab(
    plan: LabPlan,
    metrics: list[Metric],
    out: Path | None,
    force: bool,
    progress: Progress,
    write_page: PageWriter,
) -> Comparison:
    if any(fault.kind in ("crash", "reboot", "broker") for fault in plan.scenario.fault):
        raise InputError(
            "--lab counts no turn in which a member is away; leave out the scenario's crash, "
            "reboot and broker faults, or compare them on the virtual clock"
        )
    for method in plan.methods:
        Run(method.scenario(plan.scenario, plan.scenario.seed), method.objects).check()
    inputs = Inputs(plan.turn(method, 1) for method in plan.methods)
    settings = inputs.by_content(plan.scenario.model_dump(mode="json")) | {
        "--warm-up": plan.warm_up,
        "--rig": plan.rig,
        "--workers": plan.workers,
        "the list of methods": sorted(method.label for method in plan.methods),
        "method": {method.label: inputs.by_content(dict(method.keys)) for method in plan.methods},
        "a plug-in's modules": inputs.helpers_by_content,
    }
    out = out or Path("runs", f"lab-{fingerprint(settings)[:8]}")
    ours = force or (out / CHECKPOINT).exists()
    with (
        new_folder(out, ours, list(inputs.digests)) as drafts,
        claim(out / CHECKPOINT, force=True),
        closing(Checkpoint(out / CHECKPOINT, settings, out, force)) as checkpoint,
    ):
        if (
            most := max((t["block"] for t in checkpoint.entries.values()), default=0)
        ) > plan.blocks:
            raise checkpoint.refusal(f"it has turns of block {most}, and --blocks is {plan.blocks}")
        comparison = _Turns(plan, out, checkpoint, inputs, progress).compare(metrics)
        write_folder(drafts, out, comparison, write_page)
    comparison.out = out
    return comparison


class _Turns:
    def __init__(
        self, plan: LabPlan, out: Path, checkpoint: Checkpoint, inputs: Inputs, progress: Progress
    ) -> None:
        self._plan, self._out, self._checkpoint = plan, out, checkpoint
        self._inputs, self._progress = inputs, progress
        self._fleet = build_fleet(plan.scenario)
        self._old_boots: set[tuple[str, int]] = set()

    def compare(self, metrics: list[Metric]) -> Comparison:
        """The runner's cells are the methods' labels, and its seeds are the blocks."""
        plan, blocks = self._plan, range(1, self._plan.blocks + 1)
        runs = [(method.label, block) for block in blocks for method in plan.order(block)]
        finished = {key: turn["metrics"] for key, turn in self._counted().items()}
        left = len(runs) - len(finished)
        minutes = left * (plan.scenario.frames + plan.warm_up) * plan.scenario.frame_s / 60
        self._say(f"{self._out}: {left} of {len(runs)} turns to go, {minutes:.1f} min of frames")
        if left:
            self._restart_members()
        rows = run_grid(runs, serially(self._measure), self._progress, "Turns", finished)
        trials = {method.label: Trials(rows[method.label]) for method in plan.methods}
        first = next(iter(self._counted().values()))["metrics"]
        sources = ", ".join(
            f"{name} {first[f'sources.{name.lower()}'] or 'not known'}"
            for name in ("RSSI", "income", "energy")
        )
        turns = [
            {key: turn.get(key) for key in ("block", "method", "recording", "not_counted")}
            for turn in self._checkpoint.entries.values()
        ]
        scenario = plan.turn(plan.methods[0], 1)
        title = f"Live fleet ({sources}): {setting(first, scenario, plan.warm_up)}"
        details = {"modelled": False, "warm_up": self._plan.warm_up, "turns": turns}
        comparison = Comparison(title, "blocks", blocks, trials, metrics, details=details)
        comparison.remarks = [*fault_note(scenario), *self._remarks(turns, comparison.same_inputs)]
        return comparison

    def _say(self, text: str) -> None:
        self._progress(text, 0, 0)

    def _measure(self, label: str, block: int) -> Row:
        method = next(method for method in self._plan.methods if method.label == label)
        for attempt in range(1, ATTEMPTS + 1):
            self._say(f"Block {block} of {self._plan.blocks}: {label}")
            if not (flaw := self._take_turn(block, method)):
                return dict(self._counted()[label, block]["metrics"])
            if attempt < ATTEMPTS:
                self._say(f"Not counted, and taken again: {flaw}")
        raise RunError(
            f"{label}'s turn was spoilt {ATTEMPTS} times in a row; in the last, {flaw}. Put that "
            "right, and the same command goes on from this turn"
        )

    def _remarks(self, turns: list[dict[str, Any]], same_inputs: bool) -> Iterator[str]:
        for turn in turns:
            if turn["not_counted"]:
                yield (
                    f"A turn of {turn['method']} in block {turn['block']} was not counted: "
                    f"{turn['not_counted']}."
                )
        first = next(iter(self._counted().values()))
        yield from (f"In the first turn: {caution}" for caution in first["cautions"])
        if not same_inputs:
            yield "Signal or income differed between turns; the random order spreads that evenly."

    def _counted(self) -> dict[tuple[str, int], dict[str, Any]]:
        turns = self._checkpoint.entries.values()
        return {(turn["method"], turn["block"]): turn for turn in turns if not turn["not_counted"]}

    def _restart_members(self) -> None:
        """One frame, whose end restarts every member: some may still be in a killed turn, or
        hold an idle-power reading that is hours old."""
        plan = self._plan
        workers = len(self._fleet.workers) if plan.workers is None else plan.workers
        self._say(
            f"Broker {plan.broker}, rig {plan.rig}. Waiting for {plan.scenario.devices} devices "
            f"and {workers} workers, started with --stay."
        )
        plain = {**NO_POLICY, "frames": 1}
        with TemporaryDirectory(prefix="edgerig-") as folder:
            self._run(plan.scenario.model_copy(update=plain), path := Path(folder, "roll.db"))
            with Reader(path) as reader:
                self._old_boots |= set(device_boots(reader))
                if others := unlike_scenario(reader):
                    raise InputError(
                        f"{min(others)} has other tasks than this scenario; give the "
                        "devices and compare the same settings"
                    )

    def _take_turn(self, block: int, method: Method) -> str | None:
        """Why it does not count, if so. Either way its recording stays."""
        folder = self._out / "turns"
        folder.mkdir(exist_ok=True)
        taken = [path.name for path in folder.iterdir()] + list(self._checkpoint.entries)
        number = 1 + max(
            (int(n[0]) for name in taken if (n := re.match("[0-9]+", name))), default=0
        )
        name = f"{number:03d}-block-{block}-{re.sub(r'[^A-Za-z0-9_-]+', '_', method.label):.60}.db"
        path = folder / name
        turn: dict[str, Any] = {"block": block, "method": method.label}
        turn["recording"] = f"turns/{name}"
        self._inputs.check_unchanged()

        def begin(_: float) -> None:
            self._checkpoint.put(name, turn | {"not_counted": "it was cut short"})

        self._run(self._plan.turn(method, block), path, begin)
        first = next(iter(self._counted().values()), None)
        with Reader(path) as reader:
            flaws = flaws_of(reader, self._old_boots, Lineup(**first["lineup"]) if first else None)
            self._old_boots |= set(device_boots(reader))
            if not flaws:
                turn["lineup"] = asdict(lineup_of(reader))
                turn["cautions"] = shareable_cautions(reader, summarise(reader))
                turn["metrics"] = metrics_between(path, self._plan.warm_up)
        more = len(flaws) - _SHOWN_FLAWS
        flaw = "; ".join(flaws[:_SHOWN_FLAWS]) + f"; and {more} more" * (more > 0) or None
        self._checkpoint.put(name, turn | {"not_counted": flaw})
        return flaw

    def _run(
        self, scenario: Scenario, path: Path, began: Callable[[float], None] = lambda _: None
    ) -> None:
        plan = self._plan
        with claim(path, force=False), redirect_stdout(sys.stderr):  # a plug-in may print
            forget_plugins()
            experiment = prepare(scenario, path, fleet=self._fleet)
            if plan.workers is not None:
                experiment.settings = replace(experiment.settings, expected_workers=plan.workers)
            with closing(GatewayLink(plan.broker, plan.rig).claim()) as link:
                run_gateway(experiment, link, plan.rig, plan.wait_s, began)
