"""Set KILLS=1000 for the long run, and SEED for another one."""

import fcntl
import os
import random
import re
import struct
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from harness import MEASUREMENTS, Unit, eventually, needs, query

KILLS = int(os.environ.get("KILLS", 12))
EXT4_IOC_SHUTDOWN, NO_LOG_FLUSH = 0x8004587D, 2


def by_photo(measurements):
    photos = defaultdict(list)
    for name, *fruit in measurements:
        photos[name].append(fruit)
    return photos


def settle(unit, hub):
    """Runs without a camera until everything is analysed and uploaded."""
    unit.start("season_start = '02-29'\nseason_end = '02-29'")
    eventually(lambda: unit.status()["photos"] and not any((unit.data / "inbox").iterdir()), 300)
    eventually(lambda: query(hub.replica(), MEASUREMENTS) == unit.measurements())
    eventually(lambda: not query(hub.replica(), "SELECT 1 FROM pictures WHERE delivered IS NOT 1"))
    unit.stop()
    assert query(unit.data / "orchard.db", "PRAGMA integrity_check") == [("ok",)]
    return by_photo(unit.measurements())


def disturb(unit, hub, photo, tmp_path, crash, crashes):
    (tmp_path / "calm").mkdir()
    with Unit(tmp_path / "calm", photo, hub.url, hub.enrol(name="calm")) as calm:
        started = time.monotonic()
        calm.start()
        undisturbed = next(iter(by_photo(eventually(lambda: query(hub.replica(2), MEASUREMENTS))).values()))
        cycle = time.monotonic() - started
    rng = random.Random(int(os.environ.get("SEED", 1)))
    for _ in range(crashes):
        unit.start()
        time.sleep(rng.uniform(0, 1 + min(cycle, 2)))
        crash()
    photos = settle(unit, hub)
    print(f"{crashes} crashes, {len(photos)} photos")
    assert set(re.findall(r"took (\S+)", unit.log.read_text())) <= set(photos)
    assert set(photos) == {file.name for file in (unit.data / "originals").iterdir()}
    assert all(fruit == undisturbed for fruit in photos.values())
    assert not list(unit.data.glob("damaged-*")) and not list((unit.data / "rejected").iterdir())


def test_kills_lose_and_double_nothing(unit, hub, photo, tmp_path):
    disturb(unit, hub, photo, tmp_path, unit.kill, KILLS)


def mount_card(unit, tmp_path, cleanup):
    card = tmp_path / "card.img"
    with card.open("wb") as file:
        file.truncate(600 << 20)
    needs("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", card)
    unit.data.mkdir()
    needs("mount", "-o", "loop", card, unit.data)
    cleanup.callback(subprocess.run, ["umount", "--lazy", unit.data])
    return card


def test_power_cuts_lose_and_double_nothing(unit, hub, photo, tmp_path, cleanup):
    card = mount_card(unit, tmp_path, cleanup)

    def cut_power():
        # ext4 stops at once, and throws away all that was not synced.
        folder = os.open(unit.data, os.O_RDONLY)
        fcntl.ioctl(folder, EXT4_IOC_SHUTDOWN, struct.pack("I", NO_LOG_FLUSH))
        os.close(folder)
        unit.kill()
        eventually(lambda: subprocess.run(["umount", unit.data], capture_output=True).returncode == 0)
        subprocess.run(["mount", "-o", "loop", card, unit.data], check=True)

    (unit.data / "unsynced").write_text("lost")
    cut_power()
    assert not (unit.data / "unsynced").exists()
    disturb(unit, hub, photo, tmp_path, cut_power, min(KILLS, 100))


def test_a_disk_that_really_fills_is_survived(unit, hub, tmp_path, cleanup):
    mount_card(unit, tmp_path, cleanup)
    unit.start()
    before = eventually(unit.measurements)
    subprocess.run(["dd", "if=/dev/zero", f"of={unit.data}/filler", "bs=1M"], capture_output=True)
    eventually(lambda: "disk is full" in unit.log.read_text())
    (unit.data / "filler").unlink()
    count = unit.status()["photos"]
    eventually(lambda: unit.status()["photos"] > count + 1)
    unit.stop()
    assert by_photo(before).items() <= settle(unit, hub).items()


def test_a_day_writes_little_besides_its_photos(unit, hub, shared, tmp_path, cleanup):
    mount_card(unit, tmp_path, cleanup)
    frame, device = shared / "data/full-frame/images/frame.jpg", unit.data.stat().st_dev
    (unit.camera / "photo.jpg").write_bytes(frame.read_bytes())
    unit.analysis = ""

    def written():
        os.sync()
        return 512 * int(Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat").read_text().split()[6])

    before = written()
    unit.start("every = '1s'", "every = '5s'")
    eventually(lambda: unit.log.read_text().count(" fruit\n") >= 12, 200)
    unit.stop()
    photos = sum(file.stat().st_size for file in unit.data.glob("*/*_*.jpg"))
    pictures = {file.name[33:]: file.stat().st_size for file in (unit.data / "pictures").iterdir()}
    print(f"{photos} bytes of photos and {written() - before - photos} of all else; pictures: {pictures}")
    assert written() - before - photos < 12e6 and pictures["preview.jpg"] < 150_000
