"""One role's MQTT connection, driven from outside so that many can share a selector.

Everything goes at QoS 0: a late report or grant is of no use, and the ledger resends for itself.
"""

import socket
import ssl
import time
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edgerig_protocol import wire
from edgerig_protocol.broker import PASSWORD_VARIABLE, Broker
from edgerig_protocol.errors import InputError
from edgerig_protocol.machine import Malformed, Peer, Received, Send
from edgerig_protocol.rates import RateLimit
from edgerig_protocol.run_logins import with_run_login

CONNECT_TIMEOUT_S = 5.0
KEEPALIVE_S = 10
# TCP doubles its wait after each loss, so a link that outlived a partition would stay mute for as
# long again. One whose data goes unacknowledged for this long is dropped, and dialled anew.
UNHEARD_MS = 2_000
_READ_BYTES = 32 * 1024  # more than a TLS record, so that none is left half read


class RefusedError(InputError):
    """The broker answered, and turned down the login or its topics."""


class _Buffered(Client):
    """paho asks the system four times for each message. This asks once for many."""

    _unread, _may_ask = memoryview(b""), False

    def read_some(self) -> None:
        """One buffer's worth, so that a flood cannot hold the timers up."""
        self._unread, self._may_ask = memoryview(b""), True
        self.loop_read()
        while self._unread and self.socket() is not None:
            self.loop_read()

    def _handle_on_message(self, message: MQTTMessage) -> None:
        """paho first searches its callbacks by topic, which leaves garbage for the collector."""
        if on_message := self.on_message:
            on_message(self, None, message)

    def _sock_recv(self, bufsize: int) -> bytes:
        if not self._unread:
            if not self._may_ask:
                raise BlockingIOError
            self._may_ask = False
            self._unread = memoryview(super()._sock_recv(_READ_BYTES))
        taken, self._unread = self._unread[:bufsize], self._unread[bufsize:]
        return bytes(taken)


class Link:
    def __init__(self, broker: Broker, rig: str, peer: Peer | None) -> None:
        """Prepare the connection of a peer or, for None, of the gateway."""
        broker = with_run_login(broker, peer)
        self._broker, self._rig, self._peer = broker, rig, peer
        self._arrived: list[Received | Malformed] = []
        self._refusal: str | None = None
        self._limit = RateLimit() if peer is None else None
        self.subscribed = False
        name = "gateway" if peer is None else f"{peer.role}/{peer.name}"
        self._client = client = _Buffered(CallbackAPIVersion.VERSION2, f"edgerig/{rig}/{name}")
        client.connect_timeout = CONNECT_TIMEOUT_S
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=broker.ca_file))
            except OSError as error:
                raise InputError(f"cannot use the CA file {broker.ca_file}: {error}") from None

    @property
    def socket(self) -> Any:
        """None once the connection is lost."""
        return self._client.socket()

    @property
    def wants_write(self) -> bool:
        return self._client.want_write()

    @property
    def answered(self) -> bool:
        """Whether the broker has accepted or refused the latest login."""
        return self.subscribed or self._refusal is not None

    def dial(self) -> None:
        """Open the socket. This blocks; the login goes on in `read`."""
        self.subscribed, self._refusal = False, None
        try:
            self._client.connect(self._broker.host, self._broker.port, KEEPALIVE_S)
            if self.socket is not None:
                # Without this, a round trip waits 40 ms for a delayed acknowledgement.
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if hasattr(socket, "TCP_USER_TIMEOUT"):
                    self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNHEARD_MS)
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"the certificate of {self._broker} is not trusted ({error.verify_message}); "
                "check --ca-file and the broker's host name"
            ) from None
        except OSError as error:
            raise InputError(
                f"cannot reach the broker at {self._broker} ({error.strerror or error}); "
                "start it, or check --broker"
            ) from None

    def why_not_subscribed(self) -> InputError:
        if self._refusal:
            return RefusedError(self._refusal)
        return InputError(
            f"{self._broker} did not answer as an MQTT broker; check its port, and whether it "
            "wants mqtts://"
        )

    def read(self) -> list[Received | Malformed]:
        self._client.read_some()
        arrived, self._arrived = self._arrived, []
        return arrived

    def write(self) -> None:
        self._client.loop_write()

    def keep_alive(self) -> None:
        self._client.loop_misc()

    def send(self, send: Send) -> None:
        peer, direction = (self._peer, "up") if self._peer else (send.to, "down")
        assert peer is not None
        address = wire.topic(self._rig, peer, direction, wire.kind_of(send.message))
        self._client.publish(address, wire.encode(send.message))

    def gather(self, on: bool) -> None:
        """While on, messages share packets, where the system can. That spares the broker too."""
        if self.socket is not None and hasattr(socket, "TCP_CORK"):
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, on)

    def close(self) -> None:
        self._client.disconnect()
        if self.socket is not None:
            self.socket.close()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            user = f"of {self._broker.username!r}" if self._broker.username else "with no user"
            self._refusal = (
                f"{self._broker} refused the login {user} ({reason}); check the user in --broker, "
                f"and the password in --password-file or {PASSWORD_VARIABLE}"
            )
        else:
            client.subscribe([(name, 0) for name in wire.inbox(self._rig, self._peer)])

    def _on_subscribe(self, client: Client, _data: Any, _id: int, reasons: Any, _: Any) -> None:
        self.subscribed = not any(reason.is_failure for reason in reasons)
        if not self.subscribed:
            self._refusal = f"{self._broker} refused the topics under edgerig/{self._rig}"
            client.disconnect()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.retain:  # from some earlier run
            return
        address, payload = message.topic, bytes(message.payload)
        if self._limit is None or self._limit.admits(address, len(payload), time.monotonic()):
            self._arrived.append(wire.decode(address, payload))
        else:
            self._arrived += self._limit.take_complaints()
