"""Deadlines met by each policy, in the default lab, the six examples and two version-1 scenarios.

    python benchmarks/policies.py exact "lyapunov(v=2)" --seeds 1-5
    python benchmarks/policies.py irao "no forecast=irao + forecast.method=none"

A method is written as for `compare`: [LABEL=]POLICY[(OPTION=VALUE, ...)]. After it, each
" + KEY=VALUE" overrides a key of the scenario for that method alone.

Seeds 1 to 5 are for tuning. Seeds 101 to 110 are for the published figures only.

Finished runs are kept in --out, by the content of their scenario and its files. A change of
edgerig's own code does not renew them: pass --again, or name another folder.
"""

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import fmean

import edgerig
from edgerig.analysis.metrics.intervals import estimate
from edgerig.experiments.cells import Outcome, Run
from edgerig.experiments.checkpoint import fingerprint
from edgerig.experiments.inputs import Inputs
from edgerig.experiments.method_options import choice_of, written
from edgerig.experiments.methods import varied
from edgerig.experiments.processes import job_count, on_cores
from edgerig.experiments.runner import run_grid, seed_by_seed
from edgerig.experiments.seeds import seed_list
from edgerig.scenario.definition import Scenario
from edgerig.scenario.examples import EXAMPLES
from edgerig.scenario.keys import parse_assignments
from edgerig.scenario.loading import load_scenario
from edgerig_protocol.outputs import new_file
from edgerig_protocol.progress import silent

ROOT = Path(__file__).parents[1]
VERSION_1 = ROOT / "tests/released/0.1.0/scenario.toml"
BUSY_WORKER = {
    "worker": [{"name": "fog", "board": "pi-4b"}],
    "tasks.repeat": 200,
    "channel.airtime": 0.7,
    "energy.income_w": 0.5,
    "energy.capacity_j": 2.5,
    "forecast.method": "none",
}
SEVEN = ("default", *EXAMPLES)
SCENARIOS = {
    "default": (None, {}),
    **{name: (edgerig.example(name), {}) for name in EXAMPLES},
    "version-1": (VERSION_1, {}),
    "busy-worker": (VERSION_1, BUSY_WORKER),
}
Cell = tuple[str, str]  # a method's label, and a scenario's name


def method_of(text: str) -> tuple[str, dict[str, object]]:
    """Its label, and the scenario's keys that make it."""
    policy, *assignments = text.split(" + ")
    choice = choice_of(policy)
    keys = {"policy": choice.method, "policy_options": dict(choice.options)}
    label = choice.label or " + ".join([choice.method + written(choice.options), *assignments])
    return label, keys | parse_assignments(assignments)


def scenario_of(name: str, keys: dict[str, object]) -> Scenario:
    return varied(load_scenario(*SCENARIOS[name]), keys)


def code_version() -> str:
    command = ["git", "describe", "--always", "--dirty"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()


def measure(
    cells: dict[Cell, Scenario], seeds: list[int], folder: Path, jobs: int, again: bool
) -> dict[Cell, list[Outcome]]:
    inputs, version = Inputs(cells.values()), code_version()
    identities = {
        cell: fingerprint(inputs.by_content(scenario.model_dump(mode="json")))
        for cell, scenario in cells.items()
    }

    def file_of(cell: Cell, seed: int) -> Path:
        return folder / f"{cell[1]}-{identities[cell]}-{seed}.json"

    def run_of(cell: Cell, seed: int) -> Run:
        return Run(cells[cell].model_copy(update={"seed": seed}))

    def keep(cell: Cell, seed: int, outcome: Outcome) -> None:
        if outcome.error:
            raise edgerig.RunError(f"{cell[0]} failed in {cell[1]}, seed {seed}: {outcome.error}")
        with new_file(file_of(cell, seed), force=True) as draft:
            draft.write_text(json.dumps({"code": version, "metrics": outcome.metrics}), "utf-8")

    runs = seed_by_seed(cells, seeds)
    kept = {
        run: json.loads(file_of(*run).read_text("utf-8"))
        for run in runs
        if not again and file_of(*run).exists()
    }
    if kept:
        versions = ", ".join(sorted({each["code"] for each in kept.values()}))
        print(f"{len(kept)} of {len(runs)} runs are kept from {versions}.", file=sys.stderr)
    finished = {run: Outcome(each["metrics"]) for run, each in kept.items()}
    return run_grid(runs, partial(on_cores, run_of, jobs), silent, "Runs", finished, keep)


def table(outcomes: dict[Cell, list[Outcome]]) -> str:
    """Per cent, with the 95 % interval over seeds. The mean is taken for each seed first."""
    labels, names = (list(dict.fromkeys(part)) for part in zip(*outcomes, strict=True))
    columns = [*names, *["mean of seven"] * (set(SEVEN) <= set(names))]
    lines = [f"| Method | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
    for label in labels:
        met = {
            name: [100 * run.metrics["deadline_met_ratio"] for run in outcomes[label, name]]
            for name in names
        }
        if "mean of seven" in columns:
            met["mean of seven"] = list(map(fmean, zip(*map(met.get, SEVEN), strict=True)))
        shown = [f"{estimate(each) if each[1:] else each[0]:.1f}" for each in met.values()]
        lines.append(f"| `{label}` | {' | '.join(shown)} |")
    return "\n".join(lines)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("methods", nargs="+", metavar="METHOD")
    parser.add_argument("--seeds", default="1-5", help="a range or a list, as for compare")
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for all")
    parser.add_argument("--out", type=Path, default=Path("runs/policies"))
    parser.add_argument("--again", action="store_true", help="run again what is kept")
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args(words)
    try:
        methods, for_all = dict(map(method_of, given.methods)), parse_assignments(given.set)
        if len(methods) < len(given.methods):
            parser.error("two methods have the same label")
        cells = {
            (label, name): scenario_of(name, for_all | keys)
            for label, keys in methods.items()
            for name in given.scenarios
        }
        seeds = seed_list(given.seeds, 1)
        print(table(measure(cells, seeds, given.out, job_count(given.jobs), given.again)))
    except edgerig.InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
