"""The real daemon, with libgphoto2's virtual camera."""

import os
import pty
import re
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import MEASUREMENTS, PROGRAM, detect, eventually, orchardcam, query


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


def test_a_photo_that_cannot_be_saved_fails_the_helper(unit, tmp_path):
    command = [PROGRAM.with_name("orchardcam-capture"), "shoot", tmp_path / "missing/a.jpg", "--raw", tmp_path]
    done = subprocess.run(command, env=unit.environment, capture_output=True, text=True)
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
    unit.hub = unit.hub.replace("token = '", "token = 'x")
    unit.configure("[camera]\nserial = '404'")
    printed = orchardcam("doctor", "--config", unit.config, env=unit.environment, status=1).stdout
    assert re.search("FAIL Camera .*auto power-off", printed) and re.search("FAIL Hub .*hub.token", printed)
