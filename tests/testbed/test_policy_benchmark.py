"""benchmarks/policies.py, which makes the published table of policies."""

import policies

import edgerig
from edgerig.experiments.cells import Outcome


def test_a_second_call_runs_only_what_is_missing(tmp_path, capsys):
    words = ["poor=all-local + energy.income_w=0.1", "--scenarios", "mixed", "--set", "frames=6"]
    words += ["--out", str(tmp_path / "kept")]
    policies.main([*words, "--seeds", "1-1"])
    keys = {"policy": "all-local", "energy.income_w": 0.1, "frames": 6, "seed": 1}
    run = edgerig.run(edgerig.example("mixed"), clock="virtual", set=keys, out=tmp_path / "run.db")
    assert f"| `poor` | {100 * run.summary['deadline_met_ratio']:.1f} |" in capsys.readouterr().out
    (first,) = (tmp_path / "kept").iterdir()
    written = first.stat().st_mtime_ns
    policies.main([*words, "--seeds", "1-2"])
    assert len(list((tmp_path / "kept").iterdir())) == 2
    assert first.stat().st_mtime_ns == written


def test_the_mean_of_seven_leaves_out_the_version_1_scenarios():
    met = dict.fromkeys(policies.SEVEN, 0.5) | {"default": 0.85, "version-1": 0, "busy-worker": 0}
    runs = {("p", name): [Outcome({"deadline_met_ratio": it})] * 2 for name, it in met.items()}
    assert policies.table(runs).endswith("| 55.0 ± 0.0 |")
