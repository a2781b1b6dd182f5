import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from edgerig.running.brokers.run_broker import RunBroker

SHARED = Path(__file__).resolve().parents[2] / "shared"
NO_OUTSIDE_DATA = "needs the outside data in ../shared/data"
# Other systems leave these out whole, and single tests that are marked `linux`.
LINUX_ONLY = ["agent/commands", "agent/probes", "firmware", "lab", "virtual_board"]
LINUX_ONLY += ["test_installing.py", "testbed/test_chaos.py", "testbed/test_run_broker.py"]
collect_ignore = [] if sys.platform == "linux" else LINUX_ONLY

# Under nohup or in the background these are ignored; the commands under test would inherit that.
if sys.platform != "win32":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    if sys.platform != "linux":
        left_out = [item for item in items if item.get_closest_marker("linux")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides every program and data set, so a skip there hides a test: fail it.

    The public workflow has the repository alone, and says so with OUTSIDE_DATA=optional.
    """
    report = yield
    if report.skipped and os.environ.get("CI"):
        if os.environ.get("OUTSIDE_DATA") == "optional" and NO_OUTSIDE_DATA in report.longrepr[2]:
            return report
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data that sits beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip(NO_OUTSIDE_DATA)
    return SHARED


@pytest.fixture
def cli(tmp_path):
    """Run the real `edgerig` command in an empty folder."""

    def run(*arguments, env=None, timeout=300):
        return subprocess.run(
            [sys.executable, "-m", "edgerig", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    return run


@pytest.fixture
def spawn(tmp_path):
    """Start the real `edgerig` command in the background. It is killed when the test ends."""
    processes = []

    def start(*arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "edgerig", *map(str, arguments)],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def mosquitto():
    """A private Mosquitto on loopback. `str(mosquitto.address)` is its URL."""
    if not shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"):
        pytest.skip("needs the program mosquitto")
    broker = RunBroker("mosquitto")
    broker.start()
    yield broker
    broker.close()
