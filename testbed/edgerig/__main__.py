"""The `edgerig` program. It imports the commands only once Ctrl-C is looked after."""

import io
import sys

from edgerig.running.processes.garbage_collector import lasting_imports
from edgerig_protocol.errors import InputError
from edgerig_protocol.libraries import explaining_missing_libraries
from edgerig_protocol.signals import quiet_interrupts


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the locale lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    with quiet_interrupts():
        try:
            with explaining_missing_libraries():
                with lasting_imports():
                    from edgerig import cli

                cli.main()
        except InputError as error:
            print(f"edgerig: {error}", file=sys.stderr)
            sys.exit(2)


if __name__ == "__main__":
    main()
