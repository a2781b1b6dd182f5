"""The device: it joins a gateway, and runs frames for as long as that gateway's run lasts."""

from functools import partial

from edgerig_agent.device_run import DeviceRun
from edgerig_agent.emulated_link import EmulatedLink
from edgerig_agent.feed import Feed
from edgerig_agent.probes.contract import Probes
from edgerig_agent.settings import DeviceSettings
from edgerig_protocol.errors import InputError
from edgerig_protocol.machine import (
    Action,
    Event,
    Exit,
    Interrupted,
    Received,
    Send,
    SetTimer,
    Started,
    Timer,
)
from edgerig_protocol.messages import (
    MAX_BODY_BYTES,
    Hello,
    Rejoin,
    Stop,
    Welcome,
)
from edgerig_protocol.tasks import Kernels

HELLO_US = 250_000
_ABOUT_JOINING = {Rejoin, Welcome, Stop, Interrupted}


class Device:
    """Joins a gateway. Each new gateway epoch is a new run, with an empty ledger and store."""

    def __init__(
        self,
        settings: DeviceSettings,
        boot: int,
        feed: Feed,
        probes: Probes,
        kernels: Kernels,
        link: EmulatedLink | None = None,
    ) -> None:
        self._run: DeviceRun | None = None
        self._hello = Hello(
            boot=boot,
            board=settings.board,
            sources=probes.sources,
            mote=feed.mote,
            task_bytes=min(feed.task_bytes, MAX_BODY_BYTES),
            repeat=settings.repeat,
            deadline_us=settings.deadline_us,
            profile_idle_w=settings.profile_idle_w,
            meter_problem=settings.meter_problem,
            kinds=settings.kinds,
            start=settings.start,
            cores=settings.cores,
            weight=settings.weight if settings.start == "arrival" else None,
            emulated_link=link is not None,
        )
        kinds = self._hello.task_kinds
        for kind in kinds:
            if not kind.is_work and kind.name not in kernels:
                raise InputError(
                    f"this device cannot run the task kind {kind.name!r}: it lacks the kernel "
                    f"{kind.kernel}"
                )
        self._start_run = partial(DeviceRun, settings, kinds, feed, probes, kernels, link=link)

    def handle(self, now_us: int, event: Event) -> list[Action]:
        kind = type(event.message) if type(event) is Received else type(event)
        if self._run and kind not in _ABOUT_JOINING:
            return self._run.handle(now_us, event)
        match event:
            case Started() | Timer("hello") if self._run is None:
                return [Send(self._hello), SetTimer(now_us + HELLO_US, Timer("hello"))]
            case Received(_, Rejoin()):
                return [Send(self._hello)]
            case Received(_, Welcome() as welcome) if welcome.boot == self._hello.boot:
                if self._run is None or self._run.epoch != welcome.epoch:
                    self._run = self._start_run(now_us, welcome)
                return self._run.synchronise(now_us, welcome)
            case Received(_, Stop()) | Interrupted():
                return [Exit()]
        return [] if self._run is None else self._run.handle(now_us, event)
