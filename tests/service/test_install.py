"""The commands of docs/how-to/install.md, typed by an ordinary user in a private home folder.

They run in a mount namespace of their own, over overlays, so the machine is left as it was. Stand-ins take
the place of sudo, the editor, pip and systemctl.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from daqd.config.loading import load_settings
from hardware.emulator import Emulator
from tests.broker import Broker
from tests.disks import public_folder
from tests.needs import program

ROOT = Path(__file__).parents[2]
MACHINE = """
mount -t tmpfs -o mode=755 none "$SCRATCH"
for folder in /etc /opt /usr/local/bin /var/lib /var/log; do
    mkdir -p "$SCRATCH/upper$folder" "$SCRATCH/work$folder"
    mount -t overlay -o "lowerdir=$folder,upperdir=$SCRATCH/upper$folder,workdir=$SCRATCH/work$folder" \\
        none "$folder" || exit 77
done
export USER=daqd-tester
useradd --no-create-home "$USER"
install -d -m 700 -o "$USER" "$SCRATCH/home"
cd "$SCRATCH/home"

as() { setpriv --reuid "$1" --regid "$1" --init-groups env HOME="$(eval echo "~$1")" "${@:2}"; }
sudo() {
    case "$*" in
        "-u "*) as "${@:2}" ;;
        "python3 -m venv "*) mkdir -p "$4/bin" ;;
        *"/pip install "*) ln -s "$PROGRAM" "$(dirname "$1")/daqd" ;;
        systemctl*) ;;
        *) "$@" ;;
    esac
}
sudoedit() { echo secret >"$1"; }
journalctl() { :; }
"""
FIRST_RESULTS = """
cd "$SCRATCH/home"
# The service has a cache for its kernels. The checkout's stands in for it, made writable in this namespace.
mkdir "$SCRATCH/upper/daqd" "$SCRATCH/work/daqd"
mount -t overlay -o "lowerdir=$ROOT/daqd,upperdir=$SCRATCH/upper/daqd,workdir=$SCRATCH/work/daqd" \\
    none "$ROOT/daqd"
find "$ROOT/daqd" -name __pycache__ -exec chmod a+w {} +
as daqd daqd run --simulate --set mqtt.host=null --set web.host=null --set simulator.minutes=1 \\
    --set simulator.speed=1e6 --set snapshot.samples=20480
as "$USER" daqd republish --simulate
"""


def installed_for_everyone(*folders):
    """Commands that leave only these folders in any private one, such as root's home, that holds them."""
    private = {parent for folder in folders for parent in folder.parents if not parent.stat().st_mode & 1}
    spares = {f"$SCRATCH/spare{number}": folder for number, folder in enumerate(folders)}
    return "".join(
        [
            *(f'mkdir "{spare}"; mount --bind "{folder}" "{spare}"\n' for spare, folder in spares.items()),
            *(f'mkdir -p "{each}"; mount -t tmpfs -o mode=755 none "{each}"\n' for each in sorted(private)),
            *(
                f'mkdir -p "{folder}"; mount --bind "{spare}" "{folder}"\n'
                for spare, folder in spares.items()
            ),
        ]
    )


@pytest.mark.timeout(240)
def test_an_ordinary_user_can_follow_the_guide(tmp_path):
    if os.geteuid() or subprocess.run([program("unshare", "util-linux"), "--mount", "true"]).returncode:
        pytest.skip("this user may not make a mount namespace")
    public = installed_for_everyone(ROOT, Path(sys.prefix), Path(sys.base_prefix))
    steps = (ROOT / "docs/how-to/install.md").read_text().split("\n## Steps\n")[1].split("\n## ")[0]
    install, *rest = re.findall(r"```text\n(.*?)```", steps, re.DOTALL)
    passwords = tmp_path / "passwords"
    subprocess.run(
        [program("mosquitto_passwd", "mosquitto"), "-c", "-b", passwords, "rig", "secret"], check=True
    )
    with Broker(f"password_file {passwords}") as broker, Emulator() as emulator, public_folder() as scratch:
        given = ["ni.settle_s=0", "channels.0.sensitivity_mv_g=102.3", "mqtt.username=rig"]
        given += ["mqtt.host=127.0.0.1", f"mqtt.port={broker.port}"]
        options = "".join([emulator.address, *(f" --set {setting}" for setting in given)])
        script = "".join([MACHINE, public, install.replace("rig-pc", options), *rest, FIRST_RESULTS])
        places = {"SCRATCH": scratch, "ROOT": ROOT, "PROGRAM": Path(sys.executable).with_name("daqd")}
        done = subprocess.run(
            ["unshare", "--mount", "bash", "-euc", script],
            env=os.environ | places | {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    if done.returncode == 77:
        pytest.skip("this kernel cannot mount the overlays")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "/var/lib/daqd is writable" in done.stdout
    assert "logged in to" in done.stdout
    assert re.search(r"accepted \d+ messages", done.stdout)


def test_the_password_beside_the_settings_gives_way_to_the_credential(tmp_path, monkeypatch):
    (tmp_path / "config.yaml").write_text("mqtt: {username: rig}")
    assert load_settings(tmp_path / "config.yaml").mqtt.password_file is None
    (tmp_path / "mqtt-password").write_text("secret")
    assert load_settings(tmp_path / "config.yaml").mqtt.password_file == tmp_path / "mqtt-password"
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert load_settings(tmp_path / "config.yaml").mqtt.password_file is None
