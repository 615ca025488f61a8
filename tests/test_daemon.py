"""The real daemon, with libgphoto2's virtual camera."""

import os
import pty
import re
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness import MEASUREMENTS, PROGRAM, Hub, Unit, certificate, detect, eventually, orchardcam, query


def test_from_the_shutter_to_the_hub(unit, hub, photo):
    unit.start("at = ['00:00']\n[camera]\nsettings = { capturetarget = 'memory card', iso = 200 }")
    on_hub = eventually(lambda: query(hub.replica(), MEASUREMENTS))
    expected = [fruit["radius_px"] for fruit in detect("--fruit-px", 50, photo)[0]["fruit"]]
    assert len(expected) > 15 and [row[4] for row in on_hub] == pytest.approx(expected, abs=0.011)
    assert [file.read_bytes() for file in (unit.data / "originals").iterdir()] == [photo.read_bytes()]
    assert "iso=200" in unit.faults() and "capturetarget" not in unit.faults()
    assert re.search(rf"Last photo .* {len(expected)} fruit", orchardcam("status", "--config", unit.config).stdout)
    assert "another orchardcam" in orchardcam("run", "--config", unit.config, status=1).stderr
    unit.stop()


@pytest.mark.parametrize(
    "fault, message",
    [("hang", "did not finish within 1 s"), ("empty file", "sent no JPEG"), ("cut short", "cut short")],
)
def test_camera_faults_are_reported_and_pass(unit, hub, photo, fault, message):
    file = unit.camera / "photo.jpg"
    file.unlink()
    # With no photo to take, the virtual camera does not answer.
    if fault == "empty file":
        os.mkfifo(file)
    elif fault == "cut short":
        file.write_bytes(photo.read_bytes()[:20_000])
    unit.start(f"every = '2s'\n[camera]\ntimeout = '{1 if fault == 'hang' else 30}s'")
    eventually(lambda: message in unit.faults())
    assert unit.measurements() == []
    eventually(lambda: message in str(query(hub.replica(), "SELECT value FROM state")))
    (unit.camera.parent / "mended.jpg").write_bytes(photo.read_bytes())
    (unit.camera.parent / "mended.jpg").replace(file)
    eventually(lambda: query(hub.replica(), MEASUREMENTS))


def capture(unit, *arguments):
    command = [PROGRAM.with_name("orchardcam-capture"), *arguments]
    return subprocess.run(command, env=unit.environment, capture_output=True, text=True)


def test_the_cameras_own_words_say_why_it_did_not_fire(unit, tmp_path):
    # Raw PTP captures, until the virtual camera's card is full.
    fill = ["--set=opcode=0x100e,0x0,0x0"] * 30
    done = capture(unit, "shoot", tmp_path / "a.jpg", "--raw", tmp_path, *fill)
    assert done.returncode == 1 and "memorycard ran full" in done.stderr and "Out of memory" not in done.stderr


def test_a_camera_is_found_and_set_in_any_makers_spelling(unit, tmp_path):
    done = capture(unit, "--serial=0000.1", "shoot", tmp_path / "a.jpg", "--raw", tmp_path, "--set=aperture=8")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert re.search(
        "serial number 404 .* found the .*, serial number 0.1", capture(unit, "--serial=404", "info").stderr
    )


@pytest.mark.parametrize("command", ['["cp", "{photo}", "{{}}"]', '["cat", "{photo}"]'], ids=["writes", "prints"])
def test_any_program_can_be_the_camera(unit, hub, photo, tmp_path, command):
    source = tmp_path / "$(no) shell; *.jpg"
    source.write_bytes(photo.read_bytes())
    del unit.environment["IOLIBS"]
    unit.start("at = ['00:00']\n[camera]\ncommand = " + command.format(photo=source))
    eventually(lambda: query(hub.replica(), MEASUREMENTS))
    assert [file.read_bytes() for file in (unit.data / "originals").iterdir()] == [photo.read_bytes()]


@pytest.mark.parametrize(
    "script, message",
    [
        ("echo no lens >&2; exit 1", "no lens"),
        ("echo text", "wrote no JPEG"),
        ("cat {photo}; sleep 600 & echo $! >{pid}; wait", "did not finish within 1 s"),
    ],
    ids=["fails", "no JPEG", "hangs"],
)
def test_a_camera_program_that_fails_is_reported_and_leaves_nothing(unit, photo, tmp_path, script, message):
    pid = tmp_path / "pid"
    command = ["sh", "-c", script.format(photo=photo, pid=pid)]
    unit.start(f"at = ['00:00']\n[camera]\ntimeout = '1s'\ncommand = {command}")
    eventually(lambda: message in unit.faults())
    assert unit.log.read_text().count("camera: ") == 4 and not list((unit.data / "inbox").iterdir())
    if pid.exists():
        eventually(lambda: not is_running(int(pid.read_text())), 5)


def is_running(pid):
    return Path(f"/proc/{pid}/exe").exists()


def test_a_clock_that_fails_the_real_certificate_is_mended(photo, tmp_path, cleanup):
    chain, key = certificate(tmp_path)
    hub = cleanup.enter_context(Hub(tmp_path / "hub", "--tls-cert", chain, "--tls-key", key))
    unit = cleanup.enter_context(Unit(tmp_path, photo, hub.url, hub.enrol()))
    settings = ("at = ['00:00']", f"every = '1s'\nca_file = '{chain}'")
    unit.start(*settings)
    [(taken_at,)] = eventually(lambda: query(hub.replica(), "SELECT taken_at FROM photos"))
    unit.stop()
    # As one wrong time from the modem used to leave it: ten years ahead, and long past the certificate's end.
    with closing(sqlite3.connect(unit.data / "orchard.db")) as database, database:
        database.execute("UPDATE photos SET taken_at = taken_at + 3650 * 86400")
        database.execute("DELETE FROM state WHERE key IN ('clock', 'boots')")
    unit.start(*settings)
    eventually(lambda: query(unit.data / "orchard.db", "SELECT taken_at FROM photos")[0][0] < taken_at + 60, 30)


def test_a_photo_that_cannot_be_saved_fails_the_helper(unit, tmp_path):
    done = capture(unit, "shoot", tmp_path / "missing/a.jpg", "--raw", tmp_path)
    assert done.returncode == 1 and "cannot write" in done.stderr


def test_a_low_battery_on_a_serial_port_puts_off_analysis_and_tells_the_hub(unit, hub, cleanup):
    controller, port = pty.openpty()
    frame, stopped = b"\r\nV\t11900\r\nChecksum\t", threading.Event()
    cleanup.callback(stopped.set)

    def charge_controller():
        while not stopped.wait(0.2):
            os.write(controller, frame + bytes([-sum(frame) % 256]) + b":A0102000543\n")

    threading.Thread(target=charge_controller, daemon=True).start()
    unit.start(f"at = ['00:00']\n[power]\nbattery = '{os.ttyname(port)}'")
    eventually(lambda: "battery is low (11.9 V)" in hub.task("units"))
    assert (unit.status()["health"]["photos_to_analyse"], unit.status()["photos"]) == (1, 0)


def test_an_idle_daemon_is_small_and_asleep(unit, hub):
    unit.start("at = ['00:00']", "")
    eventually(
        lambda: (
            query(hub.replica(), "SELECT 1 FROM pictures WHERE delivered")
            and list((unit.data / "backups").glob("*.db"))
        )
    )
    time.sleep(1)

    def measure(name, files):
        return sum(int(value) for file in files for value in re.findall(rf"{name}:\s+(\d+)", file.read_text()))

    process = Path(f"/proc/{unit.process.pid}")
    before = measure("voluntary_ctxt_switches", process.glob("task/*/status"))
    time.sleep(3)
    assert measure("voluntary_ctxt_switches", process.glob("task/*/status")) <= before
    print("idle kB:", measure("VmRSS", [process / "status"]))
    assert measure("VmRSS", [process / "status"]) < 30_000


def test_pictures_stop_at_the_budget_and_measurements_go_on(unit, hub):
    unit.start("every = '1s'", "every = '1s'\nmonthly_mb = 1\noriginals = true")
    eventually(lambda: unit.status().get("month_bytes", 0) > 700_000)
    pictures, photos = (
        query(hub.replica(), f"SELECT count(*) FROM {what}") for what in ("pictures WHERE delivered", "photos")
    )
    eventually(lambda: query(hub.replica(), "SELECT count(*) FROM photos")[0][0] > photos[0][0] + 1)
    assert query(hub.replica(), "SELECT count(*) FROM pictures WHERE delivered") == pictures != [(0,)]


def test_doctor_checks_each_part_and_says_how_to_mend(unit, tmp_path):
    unit.configure()
    unit.data.mkdir()
    printed = orchardcam(
        "doctor", "--config", unit.config, "--picture", tmp_path / "shot.jpg", env=unit.environment, status=None
    ).stdout
    assert all(
        re.search(rf"^ok +{subject} ", printed, re.M) for subject in ("Camera", "Clock", "Disk", "Battery", "Hub")
    ), printed
    assert re.search(r"Test shot +\d\d fruit", printed) and (tmp_path / "shot.jpg").exists()
    # The virtual card has 0x21212121 bytes free.
    assert re.search(r"ok +Camera's card +555 MB free", printed) and re.search("Supply +cannot be measured", printed)
    unit.hub = unit.hub.replace("token = '", "token = 'x")
    unit.configure("[camera]\nserial = '404'")
    printed = orchardcam("doctor", "--config", unit.config, env=unit.environment, status=1).stdout
    assert re.search("FAIL Camera .*auto power-off", printed) and re.search("FAIL Hub .*hub.token", printed)


def test_doctor_has_the_running_daemon_make_the_checks(unit, hub, tmp_path):
    unit.start("at = ['00:00']")
    eventually(lambda: query(hub.replica(), MEASUREMENTS))
    # Only the daemon's environment has the camera, as only the daemon has the switches.
    done = orchardcam("doctor", "--config", unit.config, "--picture", tmp_path / "shot.jpg", status=None)
    assert re.search("^ok +Camera ", done.stdout, re.M) and re.search("^ok +Hub ", done.stdout, re.M), done.stdout
    assert (tmp_path / "shot.jpg").read_bytes().startswith(b"\xff\xd8")
    [(checkup,)] = eventually(lambda: query(hub.replica(), "SELECT value FROM state WHERE key = 'checkup'"))
    assert "Test shot" in checkup
