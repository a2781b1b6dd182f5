"""An sshd on loopback, parts of an inventory with it as the host, and stand-ins for that host."""

import getpass
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from loopback_lab import Processes, free_port, program

BARE_PYTHON = Path("/usr/bin/python3")
STAND_INS = ("id", "sudo", "runuser", "useradd", "usermod", "userdel", "chown", "systemctl")
STAND_INS += ("journalctl", "apt-get", "iw", "modprobe", "aa-enabled", "apparmor_parser")
# Each logs its arguments in ~/calls. sudo wants a password if the file ~/password exists.
STAND_IN = """#!/bin/sh
name=${0##*/}; echo "$name $*" >> ~/calls
case "$name $1" in
"id -u") if [ $2 ]; then test -e ~/account; else echo ${FAKE_UID:-1000}; fi;;
"sudo -n") shift; test ! -e ~/password && FAKE_UID=0 exec "$@";;
"sudo -S") shift 4; read -r typed; [ "$typed" = "$(cat ~/password)" ] && FAKE_UID=0 exec "$@";;
runuser*) shift 3; exec "$@";;
useradd*) touch ~/account;;
userdel*) rm ~/account;;
"systemctl is-active") test -e ~/active;;
"systemctl is-enabled") test -e ~/enabled;;
"systemctl is-failed") test -e ~/failed;;
"systemctl enable") touch ~/enabled;;
"systemctl restart") if [ -e ~/broken ]; then touch ~/failed; false; else touch ~/active; fi;;
"systemctl reset-failed") rm -f ~/failed;;
"systemctl stop") rm -f ~/active;;
"systemctl disable") rm -f ~/active ~/enabled;;
"systemctl show") echo ActiveState=active; echo "StatusText=In a run$(cat ~/meter 2>&-)";;
journalctl*) printf 'edgerig: its last\\033 words\\n';;
esac
"""


@pytest.fixture
def start(tmp_path_factory):
    """Starts programs in the background, and kills them when the test ends."""
    with Processes(tmp_path_factory.mktemp("logs")) as processes:
        yield processes


@pytest.fixture
def sshd(tmp_path, start):
    """An sshd on loopback with its own keys. Programs in `bin` hide the machine's own."""
    folder, port, server = tmp_path / "ssh", free_port(), program("sshd")
    (folder / "bin").mkdir(parents=True)
    for name in ("host", "user", "stranger"):
        words = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / name]
        subprocess.run(words, check=True)
    (folder / "config").touch()
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nUsePAM no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nPasswordAuthentication no\n"
        f"PermitUserRC no\nSetEnv HOME={folder} PATH={folder}/bin:/usr/bin:/bin\n"
    )
    words = [server, "-D", "-e", "-f", folder / "sshd_config"]
    if os.geteuid() == 0 and not Path("/run/sshd").is_dir():
        # Root's sshd insists on this folder. It gets one that only it can see.
        script = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
        words = [program("unshare"), "--mount", "sh", "-c", script, "sh", *words]
    start(*words).says("Server listening")
    tables = f"[ssh]\nkey = '{folder}/user'\nconfig = '{folder}/config'\n"
    tables += f"known_hosts = '{folder}/known'\n"
    host = f"{getpass.getuser()}@127.0.0.1:{port}"
    return SimpleNamespace(folder=folder, port=port, host=host, tables=tables)


def member(kind, name, host, more=""):
    return f"[[{kind}]]\nname = '{name}'\nhost = '{host}'\n{more}\n"


def install(tmp_path, system=False):
    """The board's Python sees no site packages, so it has only psutil and what was shipped."""
    if not BARE_PYTHON.exists():
        pytest.skip(f"needs {BARE_PYTHON}")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/psutil").symlink_to(Path(psutil.__file__).parent)
    python = tmp_path / "python"
    python.write_text(
        '#!/bin/sh\n[ "$2" != compileall ] || exit 0\n'  # which only saves a board time
        f'PYTHONPATH="$PYTHONPATH:{tmp_path}/site" exec {BARE_PYTHON} -S "$@"\n'
    )
    python.chmod(0o755)
    keys = f"prefix = '{tmp_path}/root'\nsystem = {str(system).lower()}\npython = '{python}'"
    return f"[install]\n{keys}\n"
