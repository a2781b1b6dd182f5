import pytest

import edgerig


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    """A real observation of two devices, for a test to change."""
    seen = []

    class Spy:
        def decide(self, observation):
            seen.append(observation)
            return [False] * len(observation.devices)

    out = tmp_path_factory.mktemp("frame") / "run.db"
    edgerig.run(clock="virtual", devices=2, frames=2, policy=Spy(), out=out)
    return seen[-1]
