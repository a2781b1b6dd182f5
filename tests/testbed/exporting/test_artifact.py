import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from sample_runs import FORMULA, MARKUP, POLICY, altered

import edgerig
from edgerig.analysis.export import Format
from edgerig.analysis.export.folder import write_export
from edgerig_gateway.models import shipped_model_path
from edgerig_protocol import wire
from edgerig_protocol.errors import InputError
from edgerig_protocol.messages import Show
from edgerig_protocol.profiles import PROFILES, save_board

PRIVATE = "private-lab"
LOCATIONS = "1 3 4\n2 10 12\n3 20 5\n"


@pytest.fixture
def lab(tmp_path):
    """A folder whose name must not reach the artifact."""
    (folder := tmp_path / PRIVATE).mkdir()
    (folder / "mine.py").write_text(POLICY)
    (folder / "places.txt").write_text(LOCATIONS)
    save_board(replace(PROFILES["pi-4b"], name="../slow", core_w=2.0), folder / "slow")
    shutil.copy(shipped_model_path(), folder / "mine.tflite")
    return folder


def run_in(lab, **keys):
    scenario = {"devices": 3, "frames": 8} | keys
    return edgerig.run(scenario, clock="virtual", out=lab / "run.db")


def artifact_of(recording, folder, force=False):
    return write_export(recording, folder, Format.CSV, artifact=True, force=force)


def holding(folder, text):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path.name for path in files if text.encode() in path.read_bytes()]


def rebuild(folder):
    return subprocess.run([sys.executable, folder / "rebuild.py"], capture_output=True, text=True)


def test_a_reviewer_rebuilds_the_figures_and_the_run_without_the_lab(lab, tmp_path):
    run = run_in(
        lab,
        policy=f"{lab}/mine.py:Alternate",
        fleet={"boards": [f"{lab}/slow", "pi-5"]},
        device=[{"name": "own-name", "weight": 1}],
        worker=[{"name": "fog", "count": 2, "board": f"{lab}/slow"}],
        channel={"locations": f"{lab}/places.txt"},
    )
    done = artifact_of(run.path, tmp_path / "made")
    shutil.rmtree(lab)
    folder = (tmp_path / "made").rename(tmp_path / "moved")
    assert holding(folder, PRIVATE) == holding(folder, str(tmp_path)) == []
    assert [lack.split()[0] for lack in done.missing] == ["inputs/places.txt"]

    rebuilt = rebuild(folder)
    assert rebuilt.returncode == 0, rebuilt.stderr
    assert "0 mismatches" in rebuilt.stdout
    assert (folder / "report.html").is_file()
    published = json.loads((folder / "summary.json").read_text())
    assert published == run.summary | {"recording": "run.db"}

    (folder / "inputs").mkdir()
    (folder / "inputs/places.txt").write_text(LOCATIONS)
    again = edgerig.run(folder / "scenario.toml", clock="virtual", out=tmp_path / "again.db")
    for key in ("workload_digest", "decision_digest", "energy"):
        assert again.summary[key] == published[key]

    (folder / "grants.csv").write_text("altered")
    assert rebuild(folder).stderr == "grants.csv has changed since the artifact was made\n"


def test_the_model_comes_from_the_recording_and_not_from_its_path(lab, tmp_path):
    run = run_in(lab, policy_model=f"{lab}/mine.tflite")
    (lab / "mine.tflite").write_text("a password")
    artifact_of(run.path, tmp_path / "out")
    (model,) = (tmp_path / "out/models").glob("policy-*")
    assert model.read_bytes() == shipped_model_path().read_bytes()
    assert f'policy_model = "models/{model.name}"' in (tmp_path / "out/scenario.toml").read_text()


def test_a_plug_in_is_taken_only_with_its_hash_and_never_imported(lab, tmp_path):
    run = run_in(lab, policy=f"{lab}/mine.py:Alternate")
    (lab / "mine.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')  # a password")
    done = artifact_of(run.path, tmp_path / "edited")
    assert "mine.py is not included" in done.missing[0]
    assert holding(tmp_path / "edited", "a password") == holding(tmp_path / "edited", PRIVATE) == []
    assert not (tmp_path / "imported").exists()

    (tmp_path / "mine.py").write_text(POLICY)
    done = artifact_of(altered(run.path, tmp_path / "run.db"), tmp_path / "found")
    assert done.missing == []
    assert [path.read_text() for path in tmp_path.glob("found/plugins/*/mine.py")] == [POLICY]


def test_free_text_from_the_lab_is_withheld_and_the_recording_still_replays(lab, tmp_path):
    run = run_in(lab)
    reason = f"cannot read /home/{PRIVATE}/meter"
    report = "SELECT MAX(rowid) FROM journal WHERE kind = 'report' AND name = 'dev-01'"
    with_gap = "CAST(json_set(CAST(payload AS TEXT), '$.logs[#-1].health', json(?)) AS BLOB)"
    # Two more inputs just before that last report, so every row moves up to make room.
    insert = (
        "INSERT INTO journal (rowid, time_us, kind, role, name, payload) "
        f"SELECT rowid - ?, time_us, ?, ?, ?, ? FROM journal WHERE rowid = ({report})"
    )
    private = altered(
        run.path,
        lab / "private.db",
        ("UPDATE journal SET rowid = -rowid",),
        ("UPDATE journal SET rowid = -3 * rowid",),
        (
            f"UPDATE journal SET payload = {with_gap} WHERE rowid = ({report})",
            json.dumps({"gaps": [reason, reason]}),
        ),
        ("INSERT INTO health (frame, device, gaps) VALUES (7, 'dev-01', ?)", f"{reason};{reason}"),
        (insert, 1, "malformed", None, "dev-02", reason.encode()),
        (
            "INSERT INTO faults SELECT time_us - (SELECT MIN(time_us) FROM journal "
            "WHERE kind = 'timer' AND name = 'frame'), 8, name, kind, ? FROM journal "
            "WHERE kind = 'malformed'",
            reason,
        ),
        (insert, 2, "show", "operator", PRIVATE, wire.encode(Show(1))),
        status=f"failed: {reason}",
        rig=PRIVATE,
        inventory={"host": PRIVATE},
    )
    assert edgerig.replay(private).summary["first_mismatches"] == []
    artifact_of(private, tmp_path / "out")
    assert holding(tmp_path / "out", PRIVATE) == []
    journals = (edgerig.load(path).journal.to_csv() for path in (private, tmp_path / "out/run.db"))
    assert [PRIVATE in text for text in journals] == [True, False]  # the file holds it compressed
    summary = edgerig.replay(tmp_path / "out/run.db").summary
    assert (summary["first_mismatches"], summary["status"]) == ([], "failed")
    assert summary["faults"] == {"malformed": 1}


def test_hostile_names_make_no_path_outside_the_folder(hostile, tmp_path):
    done = artifact_of(hostile, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    assert done.missing == []
    again = edgerig.run(tmp_path / "out/scenario.toml", clock="virtual", out=tmp_path / "a.db")
    assert list(again.devices.board) == [MARKUP, FORMULA.replace("\n", " ")]


def test_an_artifact_shares_its_folder_with_nothing(lab, tmp_path):
    run, out = run_in(lab), tmp_path / "out"
    with pytest.raises(InputError, match="holds the recording itself"):
        artifact_of(run.path, lab, force=True)
    artifact_of(run.path, out)
    artifact_of(run.path, out, force=True)
    write_export(run.path, out, Format.PARQUET, force=True)
    with pytest.raises(InputError, match=r"\.parquet is no part of this artifact"):
        artifact_of(run.path, out, force=True)
