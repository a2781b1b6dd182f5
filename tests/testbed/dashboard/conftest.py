import socket
from contextlib import closing
from threading import Thread

import pytest
import uvicorn
from browser import chromium, visit  # noqa: F401
from deploying import sshd, start  # noqa: F401
from growing import Growing, commits_of
from sample_runs import eventful, hostile  # noqa: F401

from edgerig.pages.dashboard import watch
from edgerig.pages.dashboard.server import Site
from edgerig.pages.dashboard.status import StatusWatch

# Some tasks are dropped from the start, and none goes to the cloud until the fog reboots.
STORY = {
    "devices": 4,
    "frames": 84,
    "policy": "all-offload",
    "dispatcher": "round-robin",
    "fault": [
        {"kind": "reboot", "target": "dev-01", "at_s": 3.5},
        {"kind": "reboot", "target": "fog-*", "at_s": 45.5, "for_s": 10},
        {"kind": "reboot", "target": "dev-03", "at_s": 74.5, "for_s": 5},
    ],
}


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    return commits_of(STORY, tmp_path_factory.mktemp("story") / "run.db")


@pytest.fixture
def growing(story, tmp_path):
    with closing(Growing(tmp_path / "run.db", *story)) as recording:
        yield recording


@pytest.fixture
def url(growing, tmp_path, monkeypatch):
    """The dashboard of `growing`, in this process, where it need not start up or rest.

    Its window is short, so that a short run outgrows it.
    """
    monkeypatch.setattr(watch, "MOST_FRAMES", 64)
    monkeypatch.setattr(watch, "LEAST_REST_S", 0)
    monkeypatch.setattr(watch, "REST_RATIO", 0)
    site = Site(watch.Watch(growing.path, (), tmp_path), StatusWatch(growing.path, ()))
    server = uvicorn.Server(uvicorn.Config(site.app, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        site.end()
        thread.join()
