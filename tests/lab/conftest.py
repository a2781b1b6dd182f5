import json

import pytest
from deploying import STAND_IN, STAND_INS, sshd, start  # noqa: F401

from edgerig.cli import app
from edgerig_protocol.errors import RunError


@pytest.fixture
def host(sshd):  # noqa: F811
    """The sshd, with stand-ins for the programs that need root and a running systemd."""
    for name in STAND_INS:
        (sshd.folder / "bin" / name).write_text(STAND_IN)
        (sshd.folder / "bin" / name).chmod(0o755)
    (sshd.folder / "calls").touch()
    sshd.calls = (sshd.folder / "calls").read_text
    return sshd


@pytest.fixture
def deploy(tmp_path, capsys, monkeypatch):
    """Runs `edgerig deploy` on the folder `lab`, and returns its rows by name."""
    monkeypatch.delenv("EDGERIG_SUDO_PASSWORD", raising=False)

    def run(*words, status=0):
        capsys.readouterr()
        ended = 0
        try:
            app(
                ["deploy", str(tmp_path / "lab"), "--json", *map(str, words)], standalone_mode=False
            )
        except RunError:
            ended = 1
        said = capsys.readouterr()
        assert ended == status, said.err
        return {row["name"]: row for row in json.loads(said.out)["services"]}

    return run
