"""A run's own broker, on loopback: amqtt, which needs no system package, or Mosquitto."""

import asyncio
import logging
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Lock, Thread
from typing import Literal

from edgerig.running.brokers.access_rules import (
    GATEWAY,
    MOSQUITTO_OWN_IDS,
    mosquitto_acl,
    mosquitto_password_line,
)
from edgerig.running.brokers.logins import LoginFolder, Logins, remove_abandoned_folders
from edgerig.running.processes.child import Child, Ready
from edgerig_protocol.broker import Broker
from edgerig_protocol.errors import InputError
from edgerig_protocol.run_logins import HOST
from edgerig_protocol.wire import MAX_PAYLOAD_BYTES

Kind = Literal["embedded", "mosquitto"]


class RunBroker:
    def __init__(self, kind: Kind, logins: Logins | None = None) -> None:
        """A run's broker has `logins`. One without them stands in for a user's own, in tests."""
        if kind == "mosquitto" and sys.platform == "win32":  # it has no signal to reload logins
            raise InputError(
                "edgerig cannot start Mosquitto on Windows; start it yourself and pass its URL, as "
                "in --broker mqtt://127.0.0.1, or use the embedded broker or --clock virtual"
            )
        with socket.socket() as probe:
            probe.bind((HOST, 0))
            self.address = Broker(HOST, probe.getsockname()[1])
        self._serve = _serve_mosquitto if kind == "mosquitto" else _serve_amqtt
        self._logins, self._folder = logins, LoginFolder(self.address.port)
        self._child: Child | None = None
        self._closed = False
        self._lock = Lock()  # a scheduled restart comes from another thread

    @property
    def gateway_login(self) -> Broker:
        assert self._logins
        return replace(self.address, username=GATEWAY, password=self._logins.password(GATEWAY))

    @property
    def watch_command(self) -> str:
        """A shell line that prints every message."""
        return (
            f"XDG_CONFIG_HOME={shlex.quote(str(self._folder.path))} "
            f"mosquitto_sub -h {HOST} -p {self.address.port} -v -t 'edgerig/#'"
        )

    def start(self) -> None:
        with self._lock:
            if not (self._child or self._closed):
                remove_abandoned_folders()
                serve = partial(self._serve, self.address.port, self._logins)
                self._child = Child("the broker", serve)
                self._child.wait_ready()

    def stop(self) -> None:
        with self._lock:
            child, self._child = self._child, None
            if child:
                if self._logins:  # guests keep their logins over a restart
                    self._logins = self._logins.with_members(self._folder.members())
                child.stop()
                remove_abandoned_folders()

    def close(self) -> None:
        self._closed = True
        self.stop()

    def check(self) -> None:
        if child := self._child:
            child.check()


def _serve_amqtt(port: int, logins: Logins | None, ready: Ready) -> None:
    from edgerig.running.brokers.embedded import EmbeddedBroker, GuardedBroker

    async def serve(stack: ExitStack) -> None:
        if logins:
            broker = GuardedBroker(port, logins)
            _admit_guests(_open_folder(port, logins, stack), logins, broker.use)
            await broker.start()
        else:
            await EmbeddedBroker(port).start()
        ready(stack.close)
        await asyncio.Event().wait()

    logging.disable(logging.CRITICAL)  # it logs every client that leaves as an error
    with ExitStack() as stack:
        asyncio.run(serve(stack))


def _serve_mosquitto(port: int, logins: Logins | None, ready: Ready) -> None:
    # Packages put it in sbin, which is not on every user's path.
    sbins = "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"
    folders = os.pathsep.join([os.environ.get("PATH", ""), *sbins])
    program = shutil.which("mosquitto", path=folders)
    if program is None:
        raise InputError(
            "--broker mosquitto needs Mosquitto: install it (apt install mosquitto, or brew "
            "install mosquitto), or leave the option out to use the embedded broker"
        )
    with ExitStack() as stack:
        folder = _open_folder(port, logins, stack) if logins else None
        access = _write_access(folder, logins) if folder and logins else "allow_anonymous true\n"
        with TemporaryDirectory() as scratch:
            # Mosquitto reads this again for each guest, so a run's has to stay.
            settings = Path(folder.path if folder else scratch, "mosquitto.conf")
            settings.write_text(
                f"listener {port} {HOST}\n{access}set_tcp_nodelay true\n"
                "max_queued_messages 100000\nlog_dest none\n",
                encoding="utf-8",
            )
            errors = stack.enter_context(TemporaryFile())  # root is warned about being root
            command = [program, "-c", str(settings)]
            server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=errors)
            while not _listens(port):
                if server.poll() is not None:
                    errors.seek(0)
                    said = errors.read().decode(errors="replace")
                    raise InputError(_why_not_started(said, settings, port))
                time.sleep(0.01)
        if folder and logins:
            _admit_guests(folder, logins, partial(_reload, server, folder))

        def end() -> None:
            stack.close()  # first, since this process ends as soon as the server has
            server.terminate()
            server.wait()

        ready(end)
        raise SystemExit(server.wait())


def _why_not_started(errors: str, settings: Path, port: int) -> str:
    if "Unable to open config file" not in errors:
        return f"Mosquitto could not listen on port {port}; try again"
    return (
        f"Mosquitto may not read {settings}. On Ubuntu, AppArmor forbids it: add the line "
        f"`{settings.parents[1]}/** r,` to /etc/apparmor.d/local/mosquitto, and run `sudo "
        "apparmor_parser -r /etc/apparmor.d/mosquitto`. Or leave out --broker mosquitto"
    )


def _open_folder(port: int, logins: Logins, stack: ExitStack) -> LoginFolder:
    folder = LoginFolder(port)
    folder.create(logins)
    stack.callback(folder.remove)
    return folder


def _admit_guests(folder: LoginFolder, logins: Logins, use: Callable[[Logins], None]) -> None:
    Thread(target=folder.admit_guests, args=(logins, use), daemon=True).start()


def _write_access(folder: LoginFolder, logins: Logins) -> str:
    """Write Mosquitto's passwords and rules, and return the settings that name them."""
    rights = logins.rights()
    # One round: the passwords are random, and a reload checks every client's while frames wait.
    lines = (
        mosquitto_password_line(user, logins.password(user), secrets.token_bytes(12), rounds=1)
        for user in rights
    )
    return (
        f"{MOSQUITTO_OWN_IDS}\nallow_anonymous false\nretain_available false\n"
        f"password_file {folder.write('passwords', ''.join(lines))}\n"
        f"acl_file {folder.write('acl', mosquitto_acl(rights))}\n"
        f"max_packet_size {MAX_PAYLOAD_BYTES}\n"
        # Only root is affected: it would become a user that cannot read these files.
        "user root\n"
    )


def _reload(server: "subprocess.Popen[bytes]", folder: LoginFolder, logins: Logins) -> None:
    _write_access(folder, logins)
    server.send_signal(signal.SIGHUP)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
