"""What a deployed agent costs its board. Exits with 1 over 40 MB or 2 % of a core.

    python benchmarks/agent.py

It deploys to a folder on this machine, and runs the unit's own command against Mosquitto over TLS,
with a fake /sys. Tasks are light (four a frame, one repeat), and their time is counted in.
"""

import shlex
import sys
import time
from pathlib import Path
from subprocess import DEVNULL, run
from tempfile import TemporaryDirectory

import psutil

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/support"))

from deploying import install
from fake_board import fake_board
from loopback_lab import EDGERIG, Processes, make_lab

from edgerig.lab.services import services_of

FRAMES = 60
FIVE_MOTES = Path(__file__).resolve().parents[2] / "shared/data/intel/five_motes.txt.gz"


def measure(folder):
    board = fake_board(folder / "pi", power_w=3.0)
    tables = install(folder)
    tables += f"[[device]]\nname = 'pi'\nhost = 'local'\nroot = '{board.root}'\n"
    scenario = f"devices = 1\nframes = {FRAMES + 5}\ntasks.repeat = 1\npolicy = 'random'\n"
    scenario += f"workload.data = '{FIVE_MOTES}'\n" * FIVE_MOTES.exists()
    lab = make_lab(folder / "lab", tables, scenario)
    run([*EDGERIG, "deploy", lab.folder], check=True, stdout=DEVNULL)
    with Processes(folder) as start:
        start.broker(lab)
        agent = start(*shlex.split(services_of(lab.inventory)[0].command))
        gateway = start(*EDGERIG, "run", lab.folder)
        process = psutil.Process(agent.says("In a run").popen.pid)
        time.sleep(2)
        before_s = sum(process.cpu_times()[:4])
        time.sleep(FRAMES)
        share = (sum(process.cpu_times()[:4]) - before_s) / FRAMES
        resident_mb = process.memory_info().rss / 1e6
        assert gateway.ends() == 0, gateway.said
    return share, resident_mb


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        cpu_share, memory_mb = measure(Path(scratch))
    print(f"{cpu_share:.2%} of a core, {memory_mb:.1f} MB resident, over {FRAMES} frames of 1 s")
    sys.exit(cpu_share >= 0.02 or memory_mb >= 40)
