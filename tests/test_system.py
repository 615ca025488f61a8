"""The daemon among its real neighbours: ModemManager, a slow link and systemd."""

import os
import platform
import re
import shutil
import socketserver
import subprocess
import threading
import time

import pytest

from harness import MEASUREMENTS, PROGRAM, ROOT, VIRTUAL_CAMERA, Hub, Unit, eventually, needs, private_network, query

MODEM = {
    "+CGMI": "Scripted",
    "+CGMM": "Modem",
    "+CGMR": "1",
    "+CGSN": "123456789012345",
    "+GCAP": "+GCAP: +CGSM",
    "+WS46=?": "+WS46: (12,22,25)",
    "+CPIN?": "+CPIN: READY",
    "+CIMI": "001010123456789",
    "+CFUN?": "+CFUN: 1",
    "+CSCS=?": '+CSCS: ("IRA")',
    "+CSCS?": '+CSCS: "IRA"',
    "+CREG?": '+CREG: 2,1,"1234","001122BB"',
    "+CGREG?": '+CGREG: 2,1,"31C5","0083F7CD"',
    "+COPS?": '+COPS: 0,2,"00101",2',
    "+CSQ": "+CSQ: 17,99",
    "+CGDCONT=?": '+CGDCONT: (1-3),"IP",,,(0),(0)',
    "+CCLK?": '+CCLK: "{time}+00"',
}
# NetworkManager would need a real PPP peer, so this stands in for it and makes the call that it would.
NMCLI = """#!/bin/sh
echo "$*" >>"$0.log"
for word; do last=$word; done
case "$*" in
*" add "*) echo "$last" >"$0.apn" ;;
*" up "*)
    case "$*" in *passwd-file*) cp -p "$last" "$0.secrets" ;; esac
    exec mmcli --modem=any --simple-connect="apn=$(cat "$0.apn"),ip-type=ipv4" ;;
esac
"""


class ScriptedModem(socketserver.BaseRequestHandler):
    """Its SIM is locked while the server has a `pin`, and it does not count the tries."""

    def answer(self, command):
        """The lines before OK, or None for an error."""
        server = self.server
        if command.startswith("+CPIN="):
            if command == f'+CPIN="{server.pin}"':
                server.pin = None
            return None if server.pin else ""
        if command == "+CPIN?" and server.pin:
            return "+CPIN: SIM PIN"
        if command == "+CGDCONT?":
            contexts = [sent for sent in server.commands if sent.startswith("+CGDCONT=1")]
            return contexts[-1].replace("=", ": ") + ',"0.0.0.0",0,0' if contexts else ""
        if command in MODEM:
            return MODEM[command].format(time=time.strftime("%y/%m/%d,%H:%M:%S", time.gmtime()))
        return None if command.endswith("?") or command.startswith(("+CRSM", "+CSIM")) else ""

    def handle(self):
        while received := self.request.recv(999).decode():
            for command in re.findall("AT(.*?)\r", received):
                self.server.commands.append(command)
                answer = self.answer(command)
                ending = "CONNECT" if command.startswith("D") else "ERROR" if answer is None else "OK"
                self.request.sendall((f"\r\n{answer}\r\n" * bool(answer) + f"\r\n{ending}\r\n").encode())


def start_modem(unit, tmp_path, cleanup, pin=None):
    """Puts a scripted modem behind the real ModemManager, and returns the list of the commands that it gets."""
    port = f"abstract:modem{os.getpid()}"
    server = socketserver.ThreadingUnixStreamServer("\0" + port, ScriptedModem)
    server.daemon_threads, server.commands, server.pin = True, [], pin
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.server_close)
    cleanup.callback(server.shutdown)

    bus = subprocess.Popen(["dbus-daemon", "--session", "--print-address"], stdout=subprocess.PIPE, text=True)
    cleanup.callback(bus.kill)
    address = bus.stdout.readline().strip()
    (tmp_path / "nmcli").write_text(NMCLI)
    (tmp_path / "nmcli").chmod(0o755)
    unit.environment |= {
        "DBUS_SESSION_BUS_ADDRESS": address,
        "DBUS_SYSTEM_BUS_ADDRESS": address,
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
    }
    offered = subprocess.check_output(["/usr/sbin/ModemManager", "--help"], text=True)
    flags = ["--test-session", "--test-enable", "--no-auto-scan", "--test-no-udev", "--test-no-suspend-resume"]
    manager = subprocess.Popen(
        ["/usr/sbin/ModemManager", *(flag for flag in flags if flag in offered)], env=unit.environment
    )
    cleanup.callback(manager.kill)
    name = "org.freedesktop.ModemManager1"
    add_modem = [
        "busctl",
        f"--address={address}",
        "call",
        name,
        "/" + name.replace(".", "/"),
        name + ".Test",
        "SetProfile",
    ]
    eventually(lambda: subprocess.run([*add_modem, "ssas", "fake", "generic", "1", port]).returncode == 0, 20)
    return server.commands


def test_real_modemmanager_connects_a_scripted_modem(unit, hub, tmp_path, cleanup):
    commands = start_modem(unit, tmp_path, cleanup)
    unit.start("at = ['00:00']\n[modem]\napn = 'orchard.example'\nuser = 'web'\npassword = ' open\\sesame'")
    eventually(lambda: query(hub.replica(), MEASUREMENTS))
    assert any("orchard.example" in command for command in commands) and any(
        command.startswith("D*99") for command in commands
    )
    assert eventually(lambda: unit.status()["health"]["signal_percent"]) == 54
    arguments, secrets = (tmp_path / "nmcli.log").read_text(), tmp_path / "nmcli.secrets"
    assert "gsm.username web" in arguments and "sesame" not in arguments + unit.log.read_text()
    assert secrets.read_text() == "gsm.password:\\040open\\134sesame\n" and secrets.stat().st_mode & 0o077 == 0


def test_a_wrong_pin_is_tried_once_though_the_modem_does_not_count(unit, tmp_path, cleanup):
    commands = start_modem(unit, tmp_path, cleanup, pin="4321")
    settings = "season_start = '02-29'\nseason_end = '02-29'\n[camera]\ncommand = ['false']\n[modem]\napn = 'a'\npin = "
    for _ in range(2):
        unit.start(settings + "'1111'")
        eventually(lambda: unit.log.read_bytes()[unit.logged_before :].count(b"refused a PIN") >= 2)
        unit.stop()
    unit.start(settings + "'4321'")
    eventually(lambda: any(command.startswith("D*99") for command in commands))
    assert [command for command in commands if command.startswith("+CPIN=")] == ['+CPIN="1111"', '+CPIN="4321"']


def test_at_64_kbit_measurements_go_first_and_a_cut_picture_resumes(photo, tmp_path, cleanup):
    inside = private_network(cleanup)
    needs(*inside, "sh", "-c", "tc qdisc add dev lo root tbf rate 64kbit burst 4k latency 5s")
    hub = cleanup.enter_context(Hub(tmp_path / "hub", prefix=inside))
    unit = cleanup.enter_context(Unit(tmp_path, photo, hub.url, hub.enrol()))
    unit.start("at = ['00:00']", prefix=inside)
    partial = eventually(lambda: [file for file in hub.folder.glob("partial/*.jpg") if file.stat().st_size])[0]
    assert query(hub.replica(), MEASUREMENTS) == unit.measurements() != []
    unit.kill()
    had, before = partial.stat().st_size, unit.status()["month_bytes"]
    unit.start("at = ['00:00']", prefix=inside)
    eventually(lambda: not query(hub.replica(), "SELECT 1 FROM pictures WHERE delivered IS NULL"))
    pictures = {file.name: file.read_bytes() for file in (unit.data / "pictures").iterdir()}
    assert {file.name: file.read_bytes() for file in (hub.folder / "pictures/1").iterdir()} == pictures
    used = eventually(lambda: unit.status()["month_bytes"] - before)
    assert used < sum(map(len, pictures.values())) - had / 2


@pytest.fixture(scope="module")
def package():
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    subprocess.run([ROOT / "cross/deb.sh", architecture, PROGRAM.parent], check=True)
    return next((ROOT / "target/dist").glob(f"*_{architecture}.deb"))


@pytest.fixture
def installed(package, tmp_path, cleanup):
    """A bare Debian root with the package installed."""
    needs("unshare", "--mount", "--net", "true")
    pristine = ROOT / "target/systemd-root.tar"
    if not pristine.exists():
        suite, packages = platform.freedesktop_os_release()["VERSION_CODENAME"], "systemd,libgphoto2-6,ca-certificates"
        build = ["mmdebstrap", "--quiet", "--variant=essential", f"--include={packages}", suite, f"{pristine}.tar"]
        subprocess.run(build, check=True, stdin=subprocess.DEVNULL)
        os.rename(f"{pristine}.tar", pristine)
    root = tmp_path / "root"
    root.mkdir()
    cleanup.callback(shutil.rmtree, root)
    subprocess.run(["tar", "-xf", pristine, "-C", root, "--exclude=./dev/*"], check=True)
    shutil.copy(package, root / "new.deb")
    run_in(root, "dpkg", "--install", "/new.deb")
    return root


def run_in(root, *command):
    run = ["systemd-nspawn", "-qD", root, "--register=no", "--keep-unit", "--private-network", "--pipe", *command]
    return subprocess.check_output(run, text=True, stdin=subprocess.DEVNULL)


def test_the_package_runs_the_demo_and_keeps_data_through_upgrade_and_purge(installed):
    data, settings = installed / "var/lib/orchardcam", installed / "etc/orchardcam/orchardcam.toml"
    run_in(installed, "orchardcam", "demo", "--data", "/var/lib/orchardcam")
    assert "Demo farm" in (data / "report.html").read_text()
    assert (installed / "usr/share/man/man1/orchardcam-provision.1.gz").exists()
    assert "provision" in (installed / "usr/share/bash-completion/completions/orchardcam.bash").read_text()
    assert settings.stat().st_mode & 0o777 == 0o640
    database = (data / "orchard.db").read_bytes()
    settings.write_text("# mine")
    run_in(installed, "dpkg", "--install", "/new.deb")
    assert settings.read_text() == "# mine"
    run_in(installed, "dpkg", "--purge", "orchardcam")
    assert (data / "orchard.db").read_bytes() == database and not (installed / "usr/bin/orchardcam").exists()


def test_the_service_is_hardened():
    subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=30", ROOT / "systemd/orchardcam.service"],
        check=True,
    )


def test_systemd_starts_it_feeds_the_watchdog_and_restarts_a_hang(installed, photo, cleanup):
    root = installed
    shutil.copytree(VIRTUAL_CAMERA, root / "opt/ports")
    (root / "opt/camera").mkdir()
    shutil.copy(photo, root / "opt/camera")
    (root / "etc/orchardcam/orchardcam.toml").write_text("[schedule]\nat = ['00:00']\n[analysis]\nfruit_px = 50")
    dropins = root / "etc/systemd/system/orchardcam.service.d"
    dropins.mkdir()
    (dropins / "test.conf").write_text(
        "[Service]\nWatchdogSec=8\nWatchdogSignal=SIGKILL\nRestartSec=1\nStandardError=append:/var/log/unit.log\n"
        "Environment=IOLIBS=/opt/ports VCAMERADIR=/opt/camera\nExecStopPost=sh -c 'echo result=$SERVICE_RESULT >&2'"
    )
    subprocess.run(["systemctl", "--root", root, "enable", "orchardcam"], check=True)
    boot = ["systemd-nspawn", "-bqD", root, "--register=no", "--keep-unit", "--private-network", "--console=passive"]
    container = subprocess.Popen(boot, stdin=subprocess.DEVNULL)
    cleanup.callback(lambda: container.terminate() or container.wait(60))
    log = root / "var/log/unit.log"

    eventually(lambda: log.exists() and re.search(r": \d\d fruit", log.read_text()))
    time.sleep(12)
    assert "result=" not in log.read_text(), "an idle daemon must keep the watchdog fed"
    pid = subprocess.check_output(["pgrep", "-f", "^/usr/bin/orchardcam run"], text=True).split()
    [pid] = [one for one in pid if os.path.samefile(f"/proc/{one}/exe", root / "usr/bin/orchardcam")]
    assert os.stat(f"/proc/{pid}").st_uid != 0
    subprocess.run(["kill", "-STOP", pid], check=True)
    eventually(lambda: "result=watchdog" in log.read_text() and log.read_text().count("running") == 2)
    container.terminate()
    container.wait(60)
    assert log.read_text().endswith("stopped\nresult=success\n")
