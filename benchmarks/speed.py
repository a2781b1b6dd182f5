"""The virtual clock's speed and a recording's size, beside 0.1.0. Exits with 1 on a miss.

    python benchmarks/speed.py CHECKOUT_OF_0.1.0 [--frames 300] [--rounds 3]

Both versions run the 0.1.0 scenario with 52 motes of the Intel data. Each has one warm process,
and they take turns. Each round times a call of `edgerig.run`, and one of `edgerig.compare`, with
the scenario's 60 frames and with `--frames`. Times are processor time, metrics included.
Each round also times the two commands, from the start of Python to its exit.

The targets are for the rate of the added tasks, which leaves out what a call costs once. That cost
is mostly parsing the data file: 0.1.0 does so for each run, and this version only the first time.
0.1.0 needs `pip install simpy`. Needs Linux or macOS.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parents[1]
SCENARIO = HERE / "tests/released/0.1.0/scenario.toml"
FIVE_DAYS = HERE.parent / "shared/data/intel/five_days.txt.gz"
PACKAGES = ("protocol", "device_agent", "datasets", "recording", "gateway", "trainer", "testbed")
MOTES, OWN_FRAMES = 52, 60
COMPARED = ("irao", "random")
COMMANDS = {
    "recorded": ("run", "--clock", "virtual"),
    "compare": ("compare", "--policy", ",".join(COMPARED), "--seeds", 1, "--jobs", 1),
}
LEAST_SPEEDUP = {"recorded": 2, "compare": 3}
MOST_SIZE = 0.5


def recorded(edgerig, world, folder):
    run = edgerig.run(SCENARIO, **world, clock="virtual", out=Path(folder, "run.db"), force=True)
    return {"tasks": run.summary["tasks"]["created"], "bytes": run.path.stat().st_size}


def compare(edgerig, world, _):
    edgerig.compare(SCENARIO, **world, policies=COMPARED, seeds=1, jobs=1)
    return {}


def serve(data):
    """In a version's process: measure what each line of the input asks for."""
    import edgerig

    with TemporaryDirectory() as folder:
        for line in sys.stdin:
            work, frames = line.split()
            world = {"data": data, "devices": MOTES, "frames": int(frames)}
            began_s = time.process_time()
            result = {"recorded": recorded, "compare": compare}[work](edgerig, world, folder)
            print(json.dumps(result | {"seconds": time.process_time() - began_s}), flush=True)


def old_checkout(text):
    if not Path(text, "testbed/edgerig").is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a checkout of edgerig")
    return Path(text)


def python_path(checkout):
    return {"PYTHONPATH": os.pathsep.join(str(checkout.resolve() / each) for each in PACKAGES)}


def command(checkout, *words):
    """The processor and the elapsed seconds of an edgerig command, in a new process."""
    env = os.environ | python_path(checkout)
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    with TemporaryDirectory() as folder:
        used_s, began_s = children_s(), time.perf_counter()
        words = [sys.executable, "-m", "edgerig", *map(str, words)]
        subprocess.run(words, cwd=folder, env=env, capture_output=True, check=True)
        return {"processor": children_s() - used_s, "elapsed": time.perf_counter() - began_s}


def children_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def start(script, checkout, *options):
    """A process in which `script` imports the edgerig of `checkout`."""
    return subprocess.Popen(
        [sys.executable, script, checkout, *options, "--serve"],
        env=os.environ | python_path(checkout),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def measure(process, *request):
    print(*request, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline() or sys.exit("a version failed; see above"))


def one_round(versions, work, frames):
    """For each version, its short run and its long one."""
    shorts, longs = ([measure(each, work, n) for each in versions] for n in (OWN_FRAMES, frames))
    return list(zip(shorts, longs, strict=True))


def show_rates(label, tasks, seconds, note=""):
    """`seconds` has the old and the new version's time in each round. Returns the median ratio."""
    old, new = (tasks / median(each) for each in zip(*seconds, strict=True))
    ratios = sorted(old_s / new_s for old_s, new_s in seconds)
    spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
    print(f"{label:34}{old:9,.0f}{new:9,.0f}{median(ratios):7.2f}  ({spread}{note})")
    return median(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=old_checkout, help="a checkout of 0.1.0")
    parser.add_argument("--data", type=Path, default=FIVE_DAYS)
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.data)
    if options.frames < 2 * OWN_FRAMES or options.rounds < 1:
        parser.error(f"give at least {2 * OWN_FRAMES} frames and one round")

    results, data = {}, ("--data", options.data)
    with start(__file__, options.checkout, *data) as old, start(__file__, HERE, *data) as new:
        for work in LEAST_SPEEDUP:
            for process in old, new:
                measure(process, work, 2)  # imports, and loads compiled code
            turns = range(options.rounds)
            results[work] = [one_round((old, new), work, options.frames) for _ in turns]

    (_, before), (short, after) = results["recorded"][0]
    print(f"{MOTES} motes: {after['tasks']:,} tasks in {options.frames} frames")
    print(f"{'Tasks for each processor second':34}{'0.1.0':>9}{'now':>9}{'ratio':>7}")
    met = before["tasks"] == after["tasks"]
    for work, rounds in results.items():
        runs, least = len(COMPARED) if work == "compare" else 1, LEAST_SPEEDUP[work]
        added_s = [[long["seconds"] - brief["seconds"] for brief, long in each] for each in rounds]
        added = runs * (after["tasks"] - short["tasks"])
        met &= show_rates(f"{work}, added tasks", added, added_s, f"; at least {least}") >= least
        whole_s = [[brief["seconds"] for brief, _ in each] for each in rounds]
        show_rates(f"{work}, a call of {OWN_FRAMES} frames", runs * short["tasks"], whole_s)
        words = *COMMANDS[work], SCENARIO, "--data", options.data.resolve(), "--devices", MOTES
        pairs = [[command(each, *words) for each in (options.checkout, HERE)] for _ in rounds]
        commands_s = [[each["processor"] for each in pair] for pair in pairs]
        show_rates(f"{work}, the whole command", runs * short["tasks"], commands_s)
    size = after["bytes"] / before["bytes"]
    print(
        f"{'The recording, in MB':34}{before['bytes'] / 1e6:9.1f}{after['bytes'] / 1e6:9.1f}"
        f"{size:7.2f}  (at most {MOST_SIZE})"
    )
    return 0 if met and size <= MOST_SIZE else 1


if __name__ == "__main__":
    sys.exit(main())
