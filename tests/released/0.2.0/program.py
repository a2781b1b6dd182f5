"""A program that follows the 0.2.0 manual. It must keep working."""

import tempfile
from pathlib import Path

import edgerig

SCENARIO = {
    "version": 2,
    "devices": 3,
    "frames": 6,
    "fleet": {"boards": [str(Path(__file__).with_name("board.json"))]},
    "task_kind": [
        {"name": "alarm", "rate_hz": 3, "size_bytes": 200, "cycles": 1e6, "deadline_s": 0.5},
        {"name": "video", "rate_hz": 2, "size_bytes": 2000, "cycles": 1e8, "deadline_s": 1},
    ],
}


class SendOneKind:
    def __init__(self, kind):
        self.kind = kind
        self.met_tasks = 0

    def decide(self, seen):
        assert seen.by_kind.expected_tasks.shape == (len(seen.devices), len(seen.kinds))
        assert len(seen.demand_bits) == len(seen.capacity_j) == len(seen.devices)
        assert seen.fog_room_s >= 0
        return edgerig.Plan(offload={self.kind: 1}, worker="fog")

    def on_outcome(self, outcome):
        self.met_tasks += outcome.met_tasks.sum()


with tempfile.TemporaryDirectory() as folder:
    out, mine = Path(folder) / "mine.db", SendOneKind("video")
    run = edgerig.run(SCENARIO, clock="virtual", policy=mine, out=out)
    assert mine.met_tasks > 0
    assert {each["kind"] for each in run.summary["per_kind"]} == {"alarm", "video"}
    assert run.summary["tasks"]["done_fog"] > 0 < run.summary["tasks"]["done_local"]

    found = edgerig.bound(out)
    assert 0 < found["deadline_met_ratio"] <= found["deadline_met_bound"] <= 1

    policies = "irao,lyapunov,earliest-deadline"
    compared = edgerig.compare(
        edgerig.example("weak-links"), policies=policies, seeds=2, frames=5, jobs=1
    )
    assert set(compared.table["method"]) == set(policies.split(","))

    edgerig.plot(compared).savefig(Path(folder) / "figure.pdf")
    assert (Path(folder) / "figure.pdf").read_bytes().startswith(b"%PDF")
print("the program works")
