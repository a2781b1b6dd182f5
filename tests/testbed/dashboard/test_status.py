"""The status line and the up gauges, and a real Prometheus that scrapes them."""

import json
from urllib.parse import urlencode

import pytest
from growing import get, samples
from loopback_lab import free_port, program, until
from sample_runs import MARKUP, altered

from edgerig.pages.dashboard.exposition import status_exposition
from edgerig.pages.dashboard.status import Status, StatusWatch, status_line
from edgerig_recording.queries.presence import Member
from edgerig_recording.run_rows import FaultRow, FrameRow


def down(status):
    found = samples(status_exposition(status))
    return {key[1] for key, value in found.items() if key[0].endswith("_up") and not value}


def test_a_member_is_down_from_its_second_missed_report_until_it_is_back(growing):
    watch, seen = StatusWatch(growing.path, ()), {}
    for frames in range(1, 83):
        growing.grow_to(frames)
        for name in down(watch.latest()):
            seen.setdefault(name, []).append(frames)
    # dev-01 is away for the reports of frames 4 and 5, and dev-03 for those of 75 to 79.
    assert seen.pop("dev-01") == [5]
    assert seen.pop("dev-03") == [76, 77, 78, 79]
    assert seen  # the fog is away from 45.5 s to 55.5 s
    for name, frames in seen.items():
        assert name.startswith("fog-")
        assert frames == list(range(frames[0], 56))
        assert frames[0] <= 48


def test_frames_with_no_gateway_count_against_no_member(growing):
    growing.grow_to(20)
    growing.writer.commit(FrameRow(frame, "absent", 0) for frame in range(20, 30))
    assert down(StatusWatch(growing.path, ()).latest()) == set()


def test_of_many_members_that_are_down_the_latest_are_named():
    members = [Member("device", f"d{frame}", frame, None, None) for frame in range(1, 8)]
    members += [Member("device", f"r{frame}", None, frame, None) for frame in (30, 90)]
    line = status_line(Status("run", "running", 100, None, 1.0, 0.0, members), gateway_gone=False)
    assert line["alerts"] == ["Down: d7, d6, d5, d4 and 3 more.", "Rebooted: r90 in frame 90."]


@pytest.mark.parametrize(
    ("state", "planned", "text"),
    [
        ("finished", 40, "Finished all 40 frames."),
        ("running", 600, "Ended early, at frame 40 of 600: the gateway was killed."),
        ("failed: a: b", 600, "Ended early, at frame 40 of 600: a: b."),
        ("interrupted", None, "Ended at frame 40: it was interrupted."),
    ],
)
def test_each_end_of_a_run_has_its_own_words(eventful, tmp_path, state, planned, text):
    gateway = eventful.meta["gateway"] | {"frames": planned}
    path = altered(eventful.path, tmp_path / "run.db", status=state, gateway=gateway)
    assert status_line(StatusWatch(path, ()).latest(), gateway_gone=True)["text"] == text


def test_prometheus_scrapes_the_run_and_sees_a_device_go_down(url, growing, start, tmp_path):
    job = {"job_name": "edgerig", "static_configs": [{"targets": [url.split("/")[2]]}]}
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    growing.grow_to(3)
    growing.writer.commit([FaultRow(0, 1, "", MARKUP + '"\\\n', "")])
    address = f"127.0.0.1:{free_port()}"
    start(
        program("prometheus"),
        f"--config.file={tmp_path / 'prometheus.yml'}",
        f"--storage.tsdb.path={tmp_path / 'data'}",
        f"--web.listen-address={address}",
    ).says("Server is ready")

    def query(expression, label):
        reply = json.loads(get(f"http://{address}/api/v1/query?{urlencode({'query': expression})}"))
        return {each["metric"][label]: float(each["value"][1]) for each in reply["data"]["result"]}

    up = until(lambda: query("edgerig_device_up", "device"))
    assert up == {"dev-01": 1, "dev-02": 1, "dev-03": 1, "dev-04": 1}
    assert set(query("edgerig_worker_up", "worker").values()) == {1}
    assert query("edgerig_faults_total", "kind") == {MARKUP + '"\\\n': 1}
    growing.grow_to(5)
    assert until(lambda: query("edgerig_device_up == 0", "device")) == {"dev-01": 0}
    until(lambda: query("edgerig_frames_total", "status")["decided"] == 5)
