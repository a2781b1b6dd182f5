"""A recording that a test lets grow, commit by commit, as a run on the virtual clock wrote it."""

from unittest.mock import patch
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.parser import text_string_to_metric_families

from edgerig.running.prepared import prepare
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.loading import load_scenario
from edgerig_recording.run_rows import FrameRow
from edgerig_recording.writer import Writer


def commits_of(scenario, path):
    """Runs it. Returns the meta table that it began with, and the rows of each commit."""
    prepared, commits = prepare(load_scenario(scenario), path), []
    prepared.watchers.append(commits.append)
    with patch("edgerig.running.virtual_run.GATHER_S", 0):
        run_virtual(prepared)
    return prepared.meta("virtual"), commits


class Growing:
    def __init__(self, path, meta, commits):
        self.path, self.frames = path, 0
        self.writer, self._commits = Writer(path, meta), iter(commits)

    def grow_to(self, frames):
        """Until that many frames are complete."""
        rows = []
        while self.frames < frames:
            rows += (commit := next(self._commits))
            self.frames += sum(isinstance(row, FrameRow) for row in commit)
        self.writer.commit(rows)

    def close(self):
        self.writer.close()


def get(url, **headers):
    with build_opener(ProxyHandler({})).open(Request(url, headers=headers), timeout=120) as reply:
        return reply.read()


def samples(metrics):
    families = text_string_to_metric_families(metrics.decode())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
