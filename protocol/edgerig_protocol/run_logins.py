"""How a program of the same OS user logs in to the broker that a run has started.

That broker keeps a private folder, named after its port, with a file `USER.password` for each
member. A program that needs a new login leaves an empty file `wanted/USER` there, and the password
appears once the broker accepts it. The gateway's password is never in the folder.
"""

import os
import stat
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from edgerig_protocol.broker import Broker
from edgerig_protocol.errors import InputError
from edgerig_protocol.machine import Peer

HOST = "127.0.0.1"
WANTED = "wanted"
_WAIT_S = 10.0


def logins_root() -> Path:
    """On Unix not in the home folder, which may be read-only or shared between machines."""
    if sys.platform == "win32":  # which closes a user's profile to other users
        return Path.home() / "AppData/Local/edgerig-logins"
    return Path(tempfile.gettempdir(), f"edgerig-{os.getuid()}")


def is_private(folder: Path) -> bool:
    try:
        found = folder.lstat()
    except OSError:
        return False
    if sys.platform == "win32":
        return stat.S_ISDIR(found.st_mode)
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077


def user_of(peer: Peer) -> str:
    """With the role in front, a device may have any name, even `gateway`."""
    return f"{peer.role}~{peer.name}"


def with_run_login(broker: Broker, peer: Peer | None) -> Broker:
    """`broker` with the peer's login, if it is a run's broker and no other login was given."""
    if broker.tls or broker.host not in (HOST, "localhost"):
        return broker
    if broker.username and broker.password:
        return broker
    folder = logins_root() / str(broker.port)
    if not (is_private(folder.parent) and folder.is_dir()):
        return broker
    if peer is None:
        raise InputError(
            f"another gateway is running on {broker}: `edgerig run` started that broker for its "
            "own gateway alone; let it finish, or use another broker"
        )
    user = user_of(peer)
    # `localhost` may also mean ::1, where another user could be listening on the same port.
    return replace(broker, host=HOST, username=user, password=_password(folder, user))


def _password(folder: Path, user: str) -> str:
    file, give_up_s = folder / f"{user}.password", time.monotonic() + _WAIT_S
    try:
        if not file.exists():
            (folder / WANTED / user).touch()
        while not file.exists() and time.monotonic() < give_up_s:
            time.sleep(0.01)
        return file.read_text(encoding="utf-8")
    except OSError:
        raise InputError(
            f"the broker on port {folder.name} gave no login in {folder}; its run may have ended"
        ) from None
