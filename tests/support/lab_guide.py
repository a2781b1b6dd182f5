"""A user who follows the lab guide, with one lab on the virtual board."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

from live import frames_in
from loopback_lab import EDGERIG, until

import edgerig
from edgerig.lab.folder import Lab

# The default tasks and link. On an emulated core the agent itself draws about 0.15 W, which varies
# with the host's load. So the board gets more than the default income, and does more work.
SCENARIO = """devices = 3
channel.airtime = 0.3

[[device]]
name = "pi"
external = true
income_w = 0.6
"""
BOARD_SAID = "systemctl show --property=StatusText --value edgerig-lab-pi"


class Guide:
    def __init__(self, board, folder, start):
        self.board, self.folder, self._start, self._broker = board, folder, start, None
        self.scenario = folder / "lab/scenario.toml"
        if not self.scenario.exists():
            self.scenario.parent.mkdir(parents=True)
            self.scenario.write_text(SCENARIO)
        (folder / "sudo.txt").write_text(f"{board.password}\n")
        (folder / "ssh_config").write_text("IdentitiesOnly yes\n")

    def command(self, *words, status=0):
        env = {key: value for key, value in os.environ.items() if key != "EDGERIG_SUDO_PASSWORD"}
        done = subprocess.run(
            [*EDGERIG, *map(str, words)],
            cwd=self.folder,
            env=env,
            stdin=subprocess.DEVNULL,  # no terminal
            capture_output=True,
            text=True,
        )
        print(done.stderr)
        assert done.returncode == status, done.stdout
        return done

    def init(self, broker, device="", more=""):
        board = self.board
        (self.folder / "lab/inventory.toml").write_text(
            f"[broker]\naddress = '127.0.0.1'\nport = {board.settings.host_ports[0]}\n{broker}\n"
            f"[ssh]\nkey = '{board.key}'\nknown_hosts = '{board.known_hosts}'\n"
            f"config = '{self.folder}/ssh_config'\n"
            f"[[device]]\nname = 'pi'\nhost = '{board.host}'\n"
            f"meter = 'ina219@0x40'\nshunt_ohms = 0.1\n{device}\n{more}"
        )
        return self.command("init", "lab", "--lab")

    def deploy(self, *words, status=0):
        words = "deploy", "lab", "--json", "--sudo-password-file=sudo.txt", *words
        rows = json.loads(self.command(*words, status=status).stdout)["services"]
        return {row["name"]: row for row in rows}

    def start_broker(self):
        self._broker = self._broker or self._start.broker(Lab.find(self.folder / "lab"))

    def root(self, script):
        return self.board.run_as_root(script, check=False).stdout.strip()

    def wait_for_agent(self, words):
        def has_said():
            if words in self.root(BOARD_SAID):
                return True
            time.sleep(4)  # each login keeps the board busy, and the agent may be waiting for quiet
            return False

        until(has_said, lambda: self.root(BOARD_SAID))

    @contextmanager
    def run(self, name, frames, policy="all-local", status=0):
        """`edgerig run lab` goes on during the block, and has ended after it."""
        self.start_broker()
        path = self.folder / f"{name}.db"
        path.unlink(missing_ok=True)
        options = "--out", path, "--frames", frames, "--policy", policy
        run = Run(self.board, path, self._start(*EDGERIG, "run", "lab", *options))
        try:
            yield run
            assert run.process.ends() == status
        finally:
            run.process.popen.kill()
            print(run.process.said)


class Run:
    def __init__(self, board, path, process):
        self.board, self.path, self.process = board, path, process

    def go_on(self, frames):
        goal = max(0, frames_in(self.path)) + frames
        until(lambda: frames_in(self.path) >= goal, lambda: self.process.said)

    @property
    def recording(self):
        return edgerig.load(self.path)

    @property
    def pi(self):
        return next(it for it in self.recording.summary["per_device"] if it["device"] == "pi")

    @property
    def cautions(self):
        return " ".join(self.recording.summary["cautions"])

    def spending(self):
        table = self.recording.spending
        return table[table.device == "pi"].set_index("frame")

    def heard_spans(self):
        """The board's own start and end time of each frame for which it reported its energy."""
        origin_s = self.recording.meta["origin_unix_s"] + self.clock_offset_s()
        return [(origin_s + frame, origin_s + frame + 1) for frame in self.spending().index]

    def clock_offset_s(self):
        """How far the board's clock is ahead. Its newest line in the ledger has just ended."""
        offsets_s = []
        for _ in range(5):
            last = self.board.ledger()[-1]
            offsets_s.append(last.start_s + last.length_s - time.time())
        return max(offsets_s)
