"""The virtual clock's speed and a recording's size, beside 0.1.0. Exits with 1 on a miss.

    python benchmarks/speed.py CHECKOUT_OF_0.1.0 [--frames 600] [--rounds 3]

Both versions run the 0.1.0 scenario with 52 motes of the Intel data. Each has one warm process,
and they take turns. A time is the processor time of a whole call of `edgerig.run` or
`edgerig.compare`, so it includes reading the data and working out the metrics.
"""

import argparse
import json
import os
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
MOTES = 52
COMPARED = ("irao", "random")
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


def start(checkout, data):
    path = os.pathsep.join(str(checkout.resolve() / package) for package in PACKAGES)
    return subprocess.Popen(
        [sys.executable, __file__, checkout, "--data", data, "--serve"],
        env=os.environ | {"PYTHONPATH": path},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def measure(process, work, frames):
    print(work, frames, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline() or sys.exit("a version failed; see above"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path, help="a checkout of 0.1.0")
    parser.add_argument("--data", type=Path, default=FIVE_DAYS)
    parser.add_argument("--frames", type=int, default=600)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.data)
    if not (options.checkout / "testbed/edgerig").is_dir():
        parser.error(f"{options.checkout} is not a checkout of edgerig")

    with start(options.checkout, options.data) as old, start(HERE, options.data) as new:
        results = {}
        for work in LEAST_SPEEDUP:
            for process in old, new:
                measure(process, work, 2)  # imports, and loads compiled code
            turns = range(options.rounds)
            pairs = [[measure(each, work, options.frames) for each in (old, new)] for _ in turns]
            results[work] = pairs

    before, after = results["recorded"][0]
    print(f"{MOTES} motes, {options.frames} frames, {after['tasks']:,} tasks in a run")
    print(f"{'':34}{'0.1.0':>9}{'now':>9}{'ratio':>7}")
    met = before["tasks"] == after["tasks"]
    for work, pairs in results.items():
        tasks = after["tasks"] * (len(COMPARED) if work == "compare" else 1)
        rates = [tasks / median(pair[side]["seconds"] for pair in pairs) for side in (0, 1)]
        ratios = sorted(was["seconds"] / now["seconds"] for was, now in pairs)
        met &= median(ratios) >= LEAST_SPEEDUP[work]
        print(
            f"{work + ', tasks a processor second':34}{rates[0]:9,.0f}{rates[1]:9,.0f}"
            f"{median(ratios):7.2f}  ({ratios[0]:.2f} to {ratios[-1]:.2f}; "
            f"at least {LEAST_SPEEDUP[work]})"
        )
    size = after["bytes"] / before["bytes"]
    print(
        f"{'recording, MB':34}{before['bytes'] / 1e6:9.1f}{after['bytes'] / 1e6:9.1f}{size:7.2f}"
        f"  (at most {MOST_SIZE})"
    )
    return 0 if met and size <= MOST_SIZE else 1


if __name__ == "__main__":
    sys.exit(main())
