"""What each forecast is worth in the loop, on real arrivals that the shipped model never saw.

    python benchmarks/forecast.py --data five_days.txt.gz --arrivals azure_llm_code.csv

The devices, tasks and workers are those of the example `bursts`, and the policy is `exact`. Only
the arrivals change. They come from the last fifth of each file, taken as a loop:

- log, apart: each device plays the whole request log, from a moment of its own;
- log, shared: the log plays four times as fast, and each request goes to a random device;
- Intel: each device plays a random mote, 380 times as fast;
- bursts: the example's own synthetic arrivals.

A seed draws the moments, the devices and the motes. Tune with --validation, which takes the tenth
of each file before the last fifth.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import edgerig
from edgerig.analysis.training_demand import from_request_log, from_trace
from edgerig.experiments.runner import run_grid, seed_by_seed, serially
from edgerig.experiments.seeds import seed_list
from edgerig.experiments.studies.study import Results
from edgerig.scenario.keys import parse_assignments
from edgerig.scenario.loading import load_scenario
from edgerig_protocol.progress import silent
from edgerig_trainer.forecast.demand import TRAINING_SHARE, VALIDATION_SHARE, Demand

SETTINGS = ("log, apart", "log, shared", "Intel", "bursts")
# With more workers in reserve, reactive shows what the same energy buys without a forecast.
METHODS = ("reactive", "reactive utilisation=0.5", "moving-average", "model", "oracle")
BASE = load_scenario(edgerig.example("bursts"))
SHARED_SPEEDUP, INTEL_SPEEDUP = 4, 380
FORMATS = {
    "Forecast error": ".2f",
    "Deadlines met (%)": ".1f",
    "Mean response (ms)": ".0f",
    "Fog energy (J)": ",.0f",
}
COMPARED = ("Deadlines met (%)", "Fog energy (J)")


def part_of(demand: Demand, validation: bool) -> tuple[list[np.ndarray], float]:
    """Each series' times in the unseen part, from its start, and the part's length."""
    seen = TRAINING_SHARE + VALIDATION_SHARE
    shares = np.array((TRAINING_SHARE, seen) if validation else (seen, 1))
    begin_s, end_s = shares * demand.series[0].end_s
    times = [each.times_s - begin_s for each in demand.series]
    times = [own[(own >= 0) & (own < end_s - begin_s)] for own in times]
    return [own for own in times if len(own)], end_s - begin_s


def arrivals_of(setting: str, series: list[np.ndarray], lap_s: float, seed: int) -> pd.DataFrame:
    rng, devices = np.random.default_rng(seed), BASE.devices
    starts_s = rng.uniform(0, lap_s, devices)
    if setting == "log, apart":
        times = [(np.concatenate(series) - start_s) % lap_s for start_s in starts_s]
    elif setting == "log, shared":
        whole = (np.concatenate(series) - starts_s[0]) % lap_s / SHARED_SPEEDUP
        owners = rng.integers(devices, size=len(whole))
        times = [whole[owners == device] for device in range(devices)]
    else:
        motes = rng.choice(len(series), devices, replace=len(series) < devices)
        times = [(series[mote] - starts_s[0]) % lap_s / INTEL_SPEEDUP for mote in motes]
    names = np.repeat([f"dev-{n + 1:02}" for n in range(devices)], list(map(len, times)))
    return pd.DataFrame({"device": names, "time_s": np.concatenate(times)})


def figures_of(run: edgerig.Recording) -> dict[str, float]:
    """The error is the RMSE of the tasks that the plan expected of a device in a frame."""
    expected = run.problems.set_index(["frame", "device"]).expected_tasks
    came = run.tasks.groupby(["frame", "device"]).size().reindex(expected.index, fill_value=0)
    fog = run.summary["energy"]["fog"]
    values = (
        float(np.sqrt(((expected - came) ** 2).mean())),
        100 * run.summary["deadline_met_ratio"],
        run.tasks.response_us.mean() / 1e3,
        fog["idle_j"] + fog["active_j"],
    )
    return dict(zip(FORMATS, values, strict=True))


def table(results: Results[tuple[str, str]]) -> str:
    """Means with their 95 % intervals. The differences are paired by seed."""
    headings = ["Arrivals", "`forecast.method`", *FORMATS]
    headings += [f"{name}, less `reactive`'s" for name in COMPARED]
    lines = [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
    for cell in results.runs:
        setting, method = cell
        shown = [format(results.estimate(cell, name), spec) for name, spec in FORMATS.items()]
        shown += [
            format(results.difference(cell, (setting, "reactive"), name), "+" + FORMATS[name])
            if method != "reactive"
            else ""
            for name in COMPARED
        ]
        lines.append(f"| {setting} | `{method}` | {' | '.join(shown)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, help="an Intel lab file")
    parser.add_argument("--arrivals", type=Path, required=True, help="from `data import`")
    parser.add_argument("--model", type=Path, help="in place of the shipped one")
    parser.add_argument("--seeds", default="1-5", help="a range or a list, as for compare")
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=SETTINGS)
    parser.add_argument("--methods", nargs="+", default=METHODS, metavar="'NAME [KEY=VALUE]'")
    parser.add_argument("--validation", action="store_true")
    given = parser.parse_args()
    log = part_of(from_request_log(given.arrivals), given.validation)
    intel = part_of(from_trace(given.data, 0), given.validation)

    def measure(cell: tuple[str, str], seed: int) -> dict[str, float]:
        setting, (method, *assignments) = cell[0], cell[1].split()
        keys = {"forecast.method": method, "policy": "exact", "seed": seed}
        keys |= parse_assignments([f"forecast.{each}" for each in assignments])
        if method == "model" and given.model:
            keys["forecast.model"] = str(given.model)
        with TemporaryDirectory() as folder:
            if setting != "bursts":
                path, part = Path(folder, "arrivals.csv"), intel if setting == "Intel" else log
                arrivals_of(setting, *part, seed).to_csv(path, index=False)
                kind = BASE.task_kind[0].model_dump(
                    exclude_unset=True, exclude={"arrivals", "rate_hz", "on_s", "off_s"}
                )
                keys["task_kind"] = [kind | {"trace": str(path)}]
            out = Path(folder, "run.db")
            return figures_of(
                edgerig.run(edgerig.example("bursts"), clock="virtual", set=keys, out=out)
            )

    methods = dict.fromkeys(["reactive", *given.methods])
    cells = [(setting, method) for setting in given.settings for method in methods]
    runs = seed_by_seed(cells, seed_list(given.seeds, 1))
    print(table(Results(run_grid(runs, serially(measure), silent))))


if __name__ == "__main__":
    main()
