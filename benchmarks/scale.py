"""Large fleets on the wall clock, and long runs on the virtual one. Exits with 1 on a miss.

    python benchmarks/scale.py [fleet] [embedded] [virtual]

`fleet` needs Mosquitto. `virtual` uses ../shared/data/intel/five_days.txt.gz if it is there.
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from edgerig.running.clocks import EMBEDDED_DEVICES

FIVE_DAYS = Path(__file__).resolve().parents[2] / "shared/data/intel/five_days.txt.gz"
# One task a frame. Nearer than the default, or the reports alone would take all the airtime.
ONE_TASK_EACH = "--set workload.speedup=47.5 --set channel.weakest_dbm=-65 --set tasks.repeat=40"
# It measures edgerig and the broker. One WiFi channel cannot carry so many reports in time.
ONE_TASK_EACH += " --set channel.link=shannon"
# With the default income, devices would compute all of these light tasks themselves.
ONE_TASK_EACH += " --set energy.income_w=0.025 --set energy.capacity_j=0.125"


def watched(words, folder):
    """A run's summary and seconds, and each kind of process's CPU share and peak MB."""
    path, began_s = Path(folder, "run.db"), time.monotonic()
    path.unlink(missing_ok=True)
    command = [sys.executable, "-m", "edgerig", "run", *words.split(), "--json", "--out", path]
    samples = defaultdict(list)
    with Path(folder, "out.json").open("w") as out:
        run = psutil.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        while run.poll() is None:
            with suppress(psutil.Error):
                for each in [run, *run.children(recursive=True)] * path.exists():
                    kind = "gateway" if each is run else each.name().partition("3")[0]
                    used = time.monotonic(), sum(each.cpu_times()[:2]), each.memory_info().rss
                    samples[kind, each.pid].append(used)
            with suppress(psutil.TimeoutExpired):
                run.wait(0.5)
    cpu, memory_mb = defaultdict(float), defaultdict(float)
    for (kind, _), seen in samples.items():
        cpu[kind] += (seen[-1][1] - seen[0][1]) / max(seen[-1][0] - seen[0][0], 1e-9)
        memory_mb[kind] += max(rss for _, _, rss in seen) / 1e6
    return json.loads(Path(out.name).read_text()), time.monotonic() - began_s, cpu, memory_mb


def on_the_wall(words, folder):
    summary, _, cpu, memory_mb = watched(words, folder)
    frames, devices = summary["frames"], summary["devices"]
    late = summary["late_frames"] + summary["undecided_frames"]
    print(f"run {words}\n  {late} of {frames} frames late; tasks {summary['tasks']}")
    print(f"  {summary['missed_grants']} of {frames * devices:,} grants missed")
    for kind in cpu:
        name = "helpers" if kind == "python" else kind
        print(f"  {name:10} {cpu[kind]:4.0%} of a core, {memory_mb[kind]:.0f} MB")
    return late < 0.01 * frames and summary["missed_grants"] < 0.01 * frames * devices


def fleet(folder):
    return on_the_wall(f"--devices 1000 --frames 120 --broker mosquitto {ONE_TASK_EACH}", folder)


def embedded(folder):
    return on_the_wall(f"--devices {EMBEDDED_DEVICES} --frames 30", folder)


def virtual(folder):
    words = "--clock virtual --devices 52" + f" --data {FIVE_DAYS}" * FIVE_DAYS.exists()
    runs = {frames: watched(f"{words} --frames {frames}", folder) for frames in (1, 1000, 10_000)}
    speeds, peaks_mb = [], []
    for frames, (summary, seconds, _, memory_mb) in list(runs.items())[1:]:
        speeds.append(frames / (seconds - runs[1][1]))
        peaks_mb.append(memory_mb["gateway"])
        print(
            f"{frames:,} frames, {summary['tasks']['created'] / frames / 52:.1f} tasks each: "
            f"{seconds:.1f} s with start and summary, {frames / seconds:.0f}x real time, "
            f"{peaks_mb[-1]:.0f} MB"
        )
    time_ratio, memory_ratio = 10 * speeds[0] / speeds[1], peaks_mb[1] / peaks_mb[0]
    print(
        f"Ten times the frames: {time_ratio:.1f}x the time after start, {memory_ratio:.2f}x memory"
    )
    return 1000 / runs[1000][1] >= 50 and time_ratio <= 11 and memory_ratio <= 1.2


if __name__ == "__main__":
    parts = {"fleet": fleet, "embedded": embedded, "virtual": virtual}
    with TemporaryDirectory() as scratch:
        met = [parts[name](scratch) for name in sys.argv[1:] or parts]
    sys.exit(not all(met))
