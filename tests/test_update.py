"""Updates through a real hub, with the test restarting the daemon as systemd would."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import MEASUREMENTS, PROGRAM, ROOT, eventually, orchardcam, query

# It upgrades the database past what the old program can open, and then crashes.
CRASHING = f"""#!{sys.executable}
import pathlib, sqlite3, sys
sqlite3.connect(pathlib.Path(sys.argv[0]).parents[2] / "orchard.db").execute("PRAGMA user_version = 99")
sys.exit(1)
"""


class Fleet:
    def __init__(self, unit, hub, folder):
        self.unit, self.hub, self.folder = unit, hub, folder
        public = orchardcam("release", "key", folder / "key").stdout.strip()
        self.settings = ("at = ['00:00']", f"every = '1s'\nupdate_key = '{public}'")
        unit.start(*self.settings)
        self.first = eventually(lambda: query(hub.replica(), MEASUREMENTS))

    def sign(self, *contents, key="key"):
        orchardcam("release", "sign", "--key", self.folder / key, *contents, "--out", self.folder / "update")
        return self.folder / "update"

    def send(self, file):
        self.hub.task("update", file, "--all")

    def until(self, condition):
        def supervised():
            if self.unit.process.poll() is not None:
                self.unit.start(*self.settings)
            return condition()

        return eventually(supervised)

    def health(self):
        return str(query(self.hub.replica(), "SELECT value FROM state WHERE key = 'health'"))

    def has_settled(self):
        return "update of" in self.health() and "on trial" not in self.health()


@pytest.fixture
def fleet(unit, hub, tmp_path):
    return Fleet(unit, hub, tmp_path)


def test_a_wrongly_signed_update_is_refused(fleet, unit, tmp_path):
    orchardcam("release", "key", tmp_path / "other")
    fleet.send(fleet.sign("--model", ROOT / "models/pear", key="other"))
    eventually(lambda: "not signed with this unit's" in unit.faults())
    assert unit.process.poll() is None and not list((unit.data / "updates").iterdir())


def test_a_crashing_update_is_rolled_back_with_its_data(fleet, unit, hub, tmp_path):
    (tmp_path / "bad").mkdir()
    for name in ("orchardcam", "orchardcam-capture"):
        (tmp_path / "bad" / name).write_text(CRASHING)
    fleet.send(fleet.sign("--programs", tmp_path / "bad"))
    fleet.until(lambda: "was rolled back" in fleet.health())
    assert "update of" not in unit.status()["health"]["version"]
    assert unit.measurements() == query(hub.replica(), MEASUREMENTS) == fleet.first


def test_a_model_and_then_a_program_arrive_and_an_old_update_is_not_replayed(fleet, unit, hub, tmp_path):
    old = shutil.copy(fleet.sign("--model", ROOT / "models/pear"), tmp_path / "old")
    fleet.send(old)
    fleet.until(fleet.has_settled)
    assert query(hub.replica(), "SELECT DISTINCT class FROM sightings ORDER BY 1") == [("apple",), ("pear",)]

    version, update = unit.status()["health"]["version"], fleet.sign("--programs", PROGRAM.parent)
    unit.kill()
    fleet.send(update)
    unit.start(*fleet.settings)
    download = unit.data / "updates" / max((hub.folder / "updates").iterdir(), key=os.path.getsize).name
    eventually(download.exists, pause=0.001)
    unit.kill()
    # What a cut-off download has must not be fetched again.
    download.write_bytes(update.read_bytes()[:-300_000])
    before = unit.status()["month_bytes"]
    unit.start(*fleet.settings)
    fleet.until(lambda: fleet.has_settled() and version not in fleet.health())
    assert unit.status()["month_bytes"] - before < update.stat().st_size / 2
    running = os.readlink(f"/proc/{unit.process.pid}/exe")
    assert running.startswith(str(unit.data / "updates")) and Path(running).with_name("model").exists()

    fleet.send(old)
    eventually(lambda: "has had it" in unit.faults())
