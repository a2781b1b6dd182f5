"""The logins of a run's broker, and the private folder through which it hands them out.

`edgerig_protocol.run_logins` is the other side: how a member finds its login there.
"""

import hmac
import secrets
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast, get_args

from filelock import FileLock, Timeout

from edgerig.running.brokers.access_rules import OBSERVER, Rights, rights_by_user
from edgerig_protocol.broker import TOOLS
from edgerig_protocol.errors import InputError
from edgerig_protocol.machine import Peer
from edgerig_protocol.messages import Role
from edgerig_protocol.run_logins import WANTED, is_private, logins_root, user_of
from edgerig_protocol.wire import NAME

_POLL_S = 0.02


@dataclass(frozen=True)
class Logins:
    """Passwords derive from one secret, so that they stay the same when the broker restarts."""

    rig: str
    members: frozenset[Peer]
    secret: bytes = field(default_factory=lambda: secrets.token_bytes(32), repr=False)

    def password(self, user: str) -> str:
        return hmac.digest(self.secret, user.removesuffix(TOOLS).encode(), "sha256").hex()[:32]

    def rights(self) -> dict[str, Rights]:
        return rights_by_user(self.rig, {user_of(peer): peer for peer in self.members})

    def with_members(self, peers: Iterable[Peer]) -> "Logins":
        return replace(self, members=self.members.union(peers))


class LoginFolder:
    def __init__(self, port: int) -> None:
        self.path = logins_root() / str(port)
        self._lock_path = self.path.with_suffix(".lock")

    def create(self, logins: Logins) -> None:
        """For the broker's process, which holds the folder's lock for as long as it lives."""
        root = self.path.parent
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True)
        if not is_private(root):
            raise InputError(
                f"the broker's passwords need {root} to be a folder that only you can open; "
                "remove it, or set TMPDIR to another folder"
            )
        self._lock = FileLock(self._lock_path)
        self._lock.acquire()
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir(mode=0o700)
        (self.path / WANTED).mkdir(mode=0o700)
        # mosquitto_sub reads its options from this file, so no password is on its command line.
        self.write("mosquitto_sub", f"-u {OBSERVER}\n-P {logins.password(OBSERVER)}\n")
        self._hand_out(logins, logins.members)

    def admit_guests(self, logins: Logins, use: Callable[[Logins], None]) -> None:
        """Give a login to each who asks, until the folder is gone. `use` tells the broker."""
        with suppress(FileNotFoundError):
            while True:
                requests = list((self.path / WANTED).iterdir())
                asked = _peers(request.name for request in requests)
                if guests := set(asked) - logins.members:
                    use(logins := logins.with_members(guests))
                    self._hand_out(logins, guests)
                for request in requests:
                    with suppress(PermissionError):  # on Windows, while the guest has it open
                        request.unlink()
                time.sleep(_POLL_S)

    def members(self) -> list[Peer]:
        return _peers(file.stem for file in self.path.glob("*.password"))

    def write(self, name: str, text: str) -> Path:
        draft = self.path / "draft"
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
        return draft.replace(self.path / name)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        with suppress(OSError):  # Windows removes no file that is open
            self._lock_path.unlink()

    def _hand_out(self, logins: Logins, peers: Iterable[Peer]) -> None:
        for user in map(user_of, peers):
            self.write(f"{user}.password", logins.password(user))


def remove_abandoned_folders() -> None:
    """Those of brokers that were killed before they could remove their own."""
    if is_private(root := logins_root()):
        for lock in root.glob("[0-9]*.lock"):
            with suppress(Timeout, ValueError), FileLock(lock, timeout=0):
                LoginFolder(int(lock.stem)).remove()


def _peers(users: Iterable[str]) -> list[Peer]:
    parts = (user.partition("~") for user in users)
    return [
        Peer(cast(Role, role), name)
        for role, _, name in parts
        if role in get_args(Role) and NAME.fullmatch(name)
    ]
