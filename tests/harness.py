import csv
import io
import json
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
import requests

ROOT = Path(__file__).parents[1]
PROGRAM = Path(os.environ.get("ORCHARDCAM", ROOT / "target/release/orchardcam"))
SHARED = ROOT.parent / "shared"
VIRTUAL_CAMERA = ROOT / "target/virtual-camera"
PASSWORD = "ten apples high"
MEASUREMENTS = """SELECT name, fruit_id, x, y, radius_px, outline FROM sightings JOIN photos ON id = photo_id
                  ORDER BY name, position"""


def orchardcam(*arguments, status=0, **options):
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def detect(*arguments):
    return [json.loads(line) for line in orchardcam("detect", "--json", *arguments).stdout.splitlines()]


def export(data, *options):
    return orchardcam("export", "--data", data, "--format", "csv", *options).stdout


def report(data, date):
    orchardcam("report", "--data", data, "--date", date, "--out", data / "report.json")
    return json.loads((data / "report.json").read_text())


def middle(row):
    return [(float(row[f"{axis}0"]) + float(row[f"{axis}1"])) / 2 for axis in "xy"]


def write_readings(truth, file):
    lines = [",".join(map(str, [row["image"], *middle(row), row["diameter_mm"]])) for row in truth]
    file.write_text("\n".join(["image,x,y,diameter_mm", *lines]))
    return file


def score(measure, truth, output, tmp_path):
    (tmp_path / "output").write_text(output)
    return json.loads(
        subprocess.check_output([sys.executable, SHARED / "score.py", measure, truth, tmp_path / "output"])
    )


def query(database, sql):
    if not Path(database).exists():
        return []
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        has_schema = connection.execute("PRAGMA user_version").fetchone()[0]
        return connection.execute(sql).fetchall() if has_schema else []


def eventually(condition, seconds=90, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(pause)
    return value


def needs(*command):
    """Skips the test where the machine does not allow this, such as mounting without root."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"cannot run {command[0]} here: {done.stderr.strip()}")


def private_network(cleanup):
    """What to put before a command to run it in a network of its own, with only a loopback."""
    name = f"orchardcam-{os.getpid()}"
    needs("ip", "netns", "add", name)
    cleanup.callback(subprocess.run, ["ip", "netns", "delete", name])
    inside = ["ip", "netns", "exec", name]
    needs(*inside, "ip", "link", "set", "lo", "up", "mtu", 1500)
    return inside


def certificate(folder, address="127.0.0.1"):
    """The files of a self-signed certificate and its key."""
    chain, key = folder / "hub.pem", folder / "hub.key"
    request = shlex.split("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub")
    extensions = ["-addext", f"subjectAltName=IP:{address}", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*request, *extensions, "-out", chain, "-keyout", key], check=True, capture_output=True)
    return chain, key


class Hub:
    def __init__(self, folder, *options, prefix=()):
        self.folder, self.log = folder, folder.with_suffix(".log")
        command = [*prefix, PROGRAM, "hub", "--data", folder, "--listen", "127.0.0.1:0", *options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def task(self, *arguments):
        return orchardcam("hub", "--data", self.folder, "--public-url", self.url, *arguments).stdout.strip()

    def enrol(self, farm="Hill", block="North", name="one"):
        return self.task("add-unit", name, "--farm", farm, "--block", block)

    def replica(self, unit=1):
        return self.folder / f"units/{unit}.db"

    def signed_in(self, name, *access):
        session = requests.Session()
        session.post(self.task("invite", name, *access), {"password": PASSWORD}).raise_for_status()
        return session

    def receive(self, data, token, settings=""):
        """Uploads a replayed folder through the real daemon."""
        with Unit(data.parent, None, self.url, token) as unit:
            unit.start("season_start = '02-29'\nseason_end = '02-29'\n" + settings, data=data)
            eventually(
                lambda: (
                    unit.status()["health"] and unit.status()["changes_to_upload"] == 0 and unit.status()["month_bytes"]
                )
            )


def secret(response):
    return re.search('<code id="secret">(.*?)</code>', response.text)[1]


class Unit:
    def __init__(self, folder, photo, url, token):
        self.data, self.camera, self.config, self.log = (
            folder / name for name in ("data", "camera", "unit.toml", "unit.log")
        )
        self.hub = f"url = '{url}'\ntoken = '{token}'\n"
        self.environment = os.environ | {
            "IOLIBS": str(VIRTUAL_CAMERA),
            "VCAMERADIR": str(self.camera),
            "HOME": str(folder),
        }
        self.analysis, self.process = "fruit_px = 50\n", None
        self.camera.mkdir(exist_ok=True)
        if photo:
            shutil.copy(photo, self.camera / "photo.jpg")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def configure(self, settings="every = '1s'", hub="every = '1s'", data=None):
        """`settings` goes on from the [schedule] heading."""
        self.data = data or self.data
        self.config.write_text(
            f"data = '{self.data}'\n[analysis]\n{self.analysis}[hub]\n{self.hub}{hub}\n[schedule]\n{settings}\n"
        )

    def start(self, *settings, prefix=(), **options):
        self.configure(*settings, **options)
        with self.log.open("a") as log:
            self.logged_before = log.tell()
            command = [*prefix, PROGRAM, "run", "--config", self.config]
            self.process = subprocess.Popen(command, stderr=log, env=self.environment, start_new_session=True)

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def stop(self):
        eventually(lambda: b"running, with data" in self.log.read_bytes()[self.logged_before :])
        self.process.terminate()
        assert self.process.wait(20) == 0
        self.kill()

    def status(self):
        done = orchardcam("status", "--data", self.data, "--json", status=None)
        return json.loads(done.stdout) if done.returncode == 0 else {"health": None, "photos": 0}

    def faults(self):
        return " ".join(fault["message"] for fault in (self.status()["health"] or {}).get("faults", []))

    def measurements(self):
        return query(self.data / "orchard.db", MEASUREMENTS)
