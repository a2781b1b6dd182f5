"""How a command finds its broker and its login."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edgerig_protocol.broker import Broker, parse_broker
from edgerig_protocol.errors import InputError
from edgerig_protocol.wire import DEFAULT_RIG, check_rig

if TYPE_CHECKING:
    from edgerig.lab.folder import Lab
    from edgerig.scenario.definition import Scenario
    from edgerig.world.fleet import Fleet


@dataclass(frozen=True)
class Access:
    """The broker options of a command that joins a testbed."""

    url: str | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    allow_plain: bool = False
    rig: str | None = None

    def resolve(
        self,
        scenario_file: Path | None,
        user: str,
        emulated: "Scenario | Iterable[str]" = (),
    ) -> tuple[Broker, str]:
        """The broker and the rig. With no URL, `user`'s login in the lab beside the scenario.

        That broker also carries the logins of `emulated`: names, or a scenario's emulated members.
        """
        check_rig(self.rig)
        if self.url is not None:
            broker = parse_broker(
                self.url,
                password_file=self.password_file,
                ca_file=self.ca_file,
                allow_plain=self.allow_plain,
            )
            return broker, self.rig or DEFAULT_RIG
        from edgerig.lab.folder import emulated_names
        from edgerig.scenario.definition import Scenario

        lab = self.lab(scenario_file)
        if lab is None:
            found = f"{scenario_file} is not in a lab; " if scenario_file else ""
            raise InputError(
                f"{found}name the broker, as in --broker mqtt://localhost, or the folder that "
                "`edgerig init --lab` made"
            )
        if self.password_file or self.ca_file:
            raise InputError("--password-file and --ca-file need --broker; a lab has its own")
        rig = lab.inventory.rig
        if self.rig not in (None, rig):
            raise InputError(f"this lab's broker serves only the rig {rig!r}; leave out --rig")
        if isinstance(emulated, Scenario):
            emulated = emulated_names(emulated)
        return lab.login(user, emulated), rig

    def lab(self, scenario_file: Path | None) -> "Lab | None":
        from edgerig.lab.folder import Lab

        return Lab.find(scenario_file) if self.url is None else None

    def files(self, scenario_file: Path | None) -> list[Path]:
        """What a login may be read from, which no output may replace."""
        files = [file for file in (self.password_file, self.ca_file) if file]
        if scenario_file:
            from edgerig.lab.folder import INVENTORY

            folder = scenario_file.parent if scenario_file.is_file() else scenario_file
            if (folder / INVENTORY).is_file():
                files += [folder / INVENTORY, folder / "ca.crt", *folder.glob("secrets/*")]
        return files

    def joins_lab(self, scenario_file: Path | None, scenario: "Scenario") -> bool:
        """Whether a run needs its lab's broker: with no real member, its own will do."""
        from edgerig.lab.folder import external_by_name

        return any(external_by_name(scenario).values()) and self.lab(scenario_file) is not None

    def check_deployed(
        self, scenario_file: Path | None, scenario: "Scenario", fleet: "Fleet"
    ) -> None:
        """Refuse a scenario other than the one that the lab's hosts were given."""
        from edgerig.lab.workloads import check_deployed

        if lab := self.lab(scenario_file):
            check_deployed(lab, scenario, fleet)
