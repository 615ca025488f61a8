"""Makes the files in 0.1.0/ with release 0.1.0's own program, from drawn scenes.

    git worktree add ../released ff8262e && make -C ../released
    .venv/bin/python tests/released/make.py ../released/target/release/orchardcam ../released/models/apple

What is there stands for what users have stored, so never make it again to mend a test.
"""

import csv
import http.server
import io
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import requests

HERE = Path(__file__).resolve().parent
VIRTUAL_CAMERA = HERE.parents[1] / "target/virtual-camera"
PROGRAM = Path(sys.argv[1]).resolve()
MODEL = Path(sys.argv[2]).resolve()
PASSWORDS = {"admin": "ten apples high", "grower": "pears in a row"}
FRUIT_PX = 30
SETTINGS = f"""data = 'unit'
[analysis]
fruit_px = {FRUIT_PX}
[block]
name = 'North'
target_mm = 80
[schedule]
at = ['00:00']
"""
SETUP = """[unit]
name = "north-1"
[hub]
url = "https://hub.example.org"
token = "0123456789abcdef0123456789abcdef"
[modem]
apn = "internet"
pin = "0042"
[wifi]
name = "Packing shed"
password = "shed password"
[place]
time_zone = "Europe/Rome"
"""


def orchardcam(*arguments: object) -> str:
    return subprocess.run([PROGRAM, *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@contextmanager
def running(*arguments: str) -> Iterator[subprocess.Popen[str]]:
    camera = {"IOLIBS": str(VIRTUAL_CAMERA), "VCAMERADIR": "camera", "HOME": str(Path.cwd())}
    with subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.PIPE, text=True, env=os.environ | camera) as process:
        try:
            yield process
        finally:
            process.terminate()


def count(database: str, rows: str) -> int:
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return int(connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def secret(response: requests.Response) -> str:
    return str(re.findall('<code id="secret">(.*?)</code>', response.text)[0])


def replay_season() -> Path:
    """Returns a photo that is held back, for the card to have and the hub to lack."""
    orchardcam("simulate", "--out", "photos", "--width", 700, "--fruit", 10, "--every", 20)
    *_, for_camera, held_back = sorted(Path("photos").glob("*.jpg"))
    for photo, folder in ((for_camera, "camera"), (held_back, "late")):
        Path(folder).mkdir()
        photo.rename(Path(folder, photo.name))
    Path("unit.toml").write_text(SETTINGS)
    orchardcam("replay", "photos", "--data", "unit", "--config", "unit.toml")
    row = list(csv.DictReader(io.StringIO(orchardcam("export", "--data", "unit", "--format", "csv"))))[-1]
    Path("readings.csv").write_text(f"image,x,y,diameter_mm\n{row['image']},{row['x']},{row['y']},66.5\n")
    ball = ["--ball", 65, "--photo", Path("photos", row["image"]), "--at", f"{row['x']},{row['y']}"]
    orchardcam("calibrate", "--data", "unit", *ball)
    orchardcam("calibrate", "--data", "unit", "--clear")
    orchardcam("calibrate", "--data", "unit", "--readings", "readings.csv")
    orchardcam("note", "thinning", "--data", "unit", "--date", "2026-06-20")
    return Path("late")


def sign_update() -> str:
    """Returns the public key. Short scripts stand in for the programs."""
    Path("programs").mkdir()
    for name in ("orchardcam", "orchardcam-capture"):
        Path("programs", name).write_text('#!/bin/sh\necho "the update runs" >&2\n')
    public = orchardcam("release", "key", "key")
    orchardcam("release", "sign", "--key", "key", "--programs", "programs", "--out", "update")
    return public


def use_hub(url: str, update_key: str) -> dict[str, str]:
    """Enrols, invites, uploads and orders. Returns the secrets."""

    def task(*arguments: object) -> str:
        return orchardcam("hub", "--data", "hub", "--public-url", url, *arguments)

    token = task("add-unit", "north-1", "--farm", "Hill", "--block", "North")
    other_token = task("add-unit", "south-1", "--farm", "Vale", "--block", "South")
    revoked_token = task("add-unit", "south-2", "--farm", "Vale", "--block", "South")
    task("revoke", 3)
    admin = requests.Session()
    admin.post(Path("hub/first-sign-in.txt").read_text().strip(), {"password": PASSWORDS["admin"]}).raise_for_status()
    grower = requests.Session()
    grower.post(task("invite", "grower", "--farm", "Hill"), {"password": PASSWORDS["grower"]}).raise_for_status()
    task("invite", "invited", "--farm", "Vale")
    key = secret(grower.post(f"{url}/key"))

    def submit(path: str, **fields: object) -> None:
        admin.post(url + path, fields).raise_for_status()

    def order_one_of_each(variety: str, target_mm: int) -> None:
        submit("/units/1/technician", action="settings", settings=f"[block]\nvariety = '{variety}'")
        submit("/units/1/technician", action="original", date="2100-01-01")
        submit("/units/1/technician", action="checkup")
        submit("/units/1/entries", action="plan", target=target_mm, harvest="2026-10-12")

    submit("/admin", action="alerts", id=2, email="grower@example.org", webhook="")
    hub = f"[hub]\nurl = '{url}'\ntoken = '{token}'\nevery = '1s'\nupdate_key = '{update_key}'\n"
    Path("unit.toml").write_text(SETTINGS.replace("at = ['00:00']", "every = '3s'") + hub)
    photos = count("unit/orchard.db", "photos")
    with running("run", "--config", "unit.toml"):
        wait_until(lambda: count("unit/orchard.db", "photos") > photos)
    Path("unit.toml").write_text(SETTINGS + hub)
    with running("run", "--config", "unit.toml"):
        wait_until(lambda: any(Path("hub/pictures").glob("1/*")))
        order_one_of_each("Gala", 82)
        submit("/units/1/technician", action="settings", settings="[schedule]\nevery = 'never'")
        wait_until(lambda: not count("hub/hub.db", "orders WHERE NOT answered"))
        wait_until(lambda: count("hub/units/1.db", "pictures WHERE kind = 'original' AND delivered"))
        wait_until(lambda: not count("hub/units/1.db", "pictures WHERE delivered IS NULL"))
    order_one_of_each("Fuji", 84)
    task("update", "update", "--unit", 1)
    return {"token": token, "other_token": other_token, "revoked_token": revoked_token, "key": key}


def record_request() -> bytes:
    """The body of the card's next request."""
    bodies = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_error(503)

    shutil.copytree("unit", "copy")
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        hub = f"[hub]\nurl = 'http://127.0.0.1:{server.server_port}'\ntoken = 'any'\n"
        Path("copy.toml").write_text(SETTINGS.replace("'unit'", "'copy'") + hub)
        with running("run", "--config", "copy.toml"):
            server.handle_request()
    return bodies[0]


def main() -> None:
    late = replay_season()
    update_key = sign_update()
    with running("hub", "--data", "hub", "--listen", "127.0.0.1:0", "--alert-every", "3600") as hub:
        assert hub.stdout
        secrets = use_hub(hub.stdout.readline().strip(), update_key)
    orchardcam("replay", late, "--data", "unit")
    orchardcam("note", "pick", "--data", "unit", "--date", "2026-10-01")

    Path("card/boot").mkdir(parents=True)
    Path("card/boot/orchardcam.txt").write_text(SETUP)
    orchardcam("setup", "--boot", "card/boot", "--root", "card/root")
    shutil.rmtree("card/root/run")
    shutil.copytree(MODEL, "model")
    original = min(Path("unit/originals").glob("*.jpg"))
    found = json.loads(orchardcam("detect", "--json", "--model", "./model", "--fruit-px", FRUIT_PX, original))
    fruit = [{"center": one["center"], "radius_px": one["radius_px"], "score": one["score"]} for one in found["fruit"]]
    known = {**secrets, "passwords": PASSWORDS, "update_key": update_key, "fruit_px": FRUIT_PX, "fruit": fruit}

    out = HERE / "0.1.0"
    for folder in ("unit", "hub", "card", "model"):
        shutil.copytree(folder, out / folder)
    shutil.copy("update", out)
    (out / "request").write_bytes(record_request())
    (out / "known.json").write_text(json.dumps(known, indent=1) + "\n")
    (out / "export.csv").write_text(orchardcam("export", "--data", "unit", "--format", "csv") + "\n")


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    main()
