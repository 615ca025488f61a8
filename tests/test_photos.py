"""Folders of photos as people keep them. Each must give what the plain folder does, or name what it leaves out."""

import math
import shutil
import struct
from datetime import date, timedelta

import cv2
import numpy as np
import pytest

from harness import detect, export, middle, orchardcam, report, rows, write_readings

DAYS = ["2026-07-13", "2026-07-26", "2026-08-08", "2026-09-03", "2026-09-16", "2026-09-29"]
MEASURED = 2


def jpeg(pixels, taken=None, orientation=1):
    """With the camera's date, at noon, and an EXIF orientation."""
    time = f"{str(taken).replace('-', ':')} 12:00:00\0".encode()
    first = struct.pack("<IHHHIIHHIII", 8, 2, 0x0112, 3, 1, orientation, 0x8769, 4, 1, 38, 0)
    exif = b"Exif\0\0II*\0" + first + struct.pack("<HHHIII", 1, 0x9003, 2, len(time), 56, 0) + time
    segment = b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif if taken else b""
    return b"\xff\xd8" + segment + cv2.imencode(".jpg", pixels)[1].tobytes()[2:]


def reduced(pixels, share):
    return cv2.resize(pixels, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)


def counted(index):
    return f"IMG_{index + 1:04}.JPG"


class Case:
    """A folder of photos and its database."""

    def __init__(self, folder, photos):
        self.photos = folder / "photos"
        self.data = folder / "data"
        self.pixels = [cv2.imread(photos / f"simulated_{day}.jpg") for day in DAYS]
        truth = rows((photos / "truth.csv").read_text())
        self.truth = [row for row in truth if DAYS[MEASURED] in row["image"]][:10]

    def put(self, name, contents):
        (self.photos / name).parent.mkdir(parents=True, exist_ok=True)
        (self.photos / name).write_bytes(contents)

    def put_all(self, name=counted, taken=DAYS):
        for index, pixels in enumerate(self.pixels):
            self.put(name(index), jpeg(pixels, taken[index]))

    def replay(self, status=0):
        return orchardcam("replay", self.photos, "--data", self.data, "--fruit-px", 40, status=status)

    def calibrate(self, image=None, share=1.0, status=0):
        corners = ("x0", "y0", "x1", "y1")
        named = {"image": image or counted(MEASURED)}
        readings = [row | named | {key: share * float(row[key]) for key in corners} for row in self.truth]
        file = write_readings(readings, self.data / "readings.csv")
        return orchardcam("calibrate", "--data", self.data, "--readings", file, status=status)

    def figures(self):
        found = report(self.data, DAYS[-1])
        return found["diameter"], found["fruit_count"]

    def sightings(self):
        """Without names, which differ from case to case."""
        return [row | {"image": ""} for row in rows(export(self.data))]


@pytest.fixture(scope="module")
def plain(photos, tmp_path_factory):
    plain = Case(tmp_path_factory.mktemp("plain"), photos)
    plain.put_all()
    plain.replay()
    plain.calibrate()
    return plain


@pytest.fixture
def case(photos, tmp_path):
    return Case(tmp_path, photos)


@pytest.fixture
def known(plain, case):
    """The plain folder, replayed and calibrated already."""
    shutil.copytree(plain.photos, case.photos)
    shutil.copytree(plain.data, case.data)
    return case


def test_fruit_keeps_its_number_and_size_when_the_picture_changes(plain, case):
    case.put_all()
    case.put(counted(0), jpeg(reduced(case.pixels[0], 1.5), DAYS[0]))
    case.put(counted(3), jpeg(reduced(case.pixels[3], 0.5), DAYS[3]))
    case.put(counted(4), jpeg(case.pixels[4], DAYS[4], orientation=6))
    case.put(counted(5), jpeg(case.pixels[5][78:922], DAYS[5], orientation=3))
    case.replay()
    case.calibrate()
    assert case.figures()[0] == pytest.approx(plain.figures()[0], abs=1.5)
    numbers = [{row["fruit_id"] for row in case.sightings() if day in row["taken_at"]} for day in DAYS]
    assert all(len(on_day & numbers[MEASURED]) >= 14 for on_day in numbers)


def test_copies_are_passed_over_wherever_they_lie(plain, known):
    for index, pixels in enumerate(known.pixels):
        known.put(f"thumbnails/small_{index}.jpg", jpeg(reduced(pixels, 0.07), DAYS[index]))
    pixels = known.pixels[1]
    known.put("@eaDir/IMG_0002.JPG/SYNOPHOTO_THUMB_M.jpg", jpeg(reduced(pixels, 0.2)))
    known.put("a/5f3a.jpg", jpeg(reduced(pixels, 0.3)))
    known.put("IMG-20261101-WA0001.jpg", jpeg(reduced(pixels, 0.6)))
    known.put("IMG_0002-2.jpg", jpeg(cv2.convertScaleAbs(pixels, alpha=1.3, beta=10), DAYS[1]))
    known.put("A.jpg", jpeg(pixels[100:800, 300:1200], DAYS[1]))
    done = known.replay()
    assert done.stdout.startswith("0 added") and "11 reduced, edited or deleted" in done.stderr
    assert export(known.data) == export(plain.data)


def test_an_original_that_comes_later_takes_over_its_copys_readings(plain, case):
    case.put_all()
    (case.photos / counted(MEASURED)).unlink()
    case.put("mail.jpg", jpeg(reduced(case.pixels[MEASURED], 0.6), DAYS[MEASURED]))
    case.replay()
    # The small copy does not show every fruit.
    shown = [row for row in rows(export(case.data)) if row["image"] == "mail.jpg"]
    circles = [([float(row[axis]) / 0.6 for axis in "xy"], float(row["radius_px"]) / 0.6) for row in shown]
    case.truth = [row for row in case.truth if any(math.dist(middle(row), at) < radius for at, radius in circles)]
    assert len(case.truth) >= 8
    case.calibrate("mail.jpg", share=0.6)
    case.put_all()
    assert "mail.jpg" in case.replay().stderr
    assert case.replay().stdout.startswith("0 added")
    expected = shutil.copytree(plain.data, case.data.with_name("expected"))
    orchardcam("calibrate", "--data", expected, "--clear")
    readings = write_readings([row | {"image": counted(MEASURED)} for row in case.truth], expected / "readings.csv")
    orchardcam("calibrate", "--data", expected, "--readings", readings)
    assert export(case.data) == export(expected)


def test_the_name_overrules_a_clock_that_fell_back(plain, case):
    case.put_all(lambda index: f"{DAYS[index]}_1200.jpg", [*DAYS[:4], "2000-01-01", "2000-01-14"])
    conflicts = [line for line in case.replay().stderr.splitlines() if "conflicts" in line]
    assert len(conflicts) == 2 and f"{DAYS[5]}_1200.jpg: its EXIF date, 2000-01-14" in conflicts[1]
    case.put_all(lambda index: f"{DAYS[index]}_1200.jpg")
    assert case.replay().stdout.startswith("0 added; 6 photos")
    case.calibrate(f"{DAYS[MEASURED]}_1200.jpg")
    assert case.sightings() == plain.sightings()


@pytest.mark.parametrize(
    "wrong", [["2015-01-01", "2015-01-14"], ["2026-06-20", "2026-07-03"], ["2027-09-16", "2027-09-29"]]
)
def test_photos_after_a_jump_are_held_back_until_they_are_mended(plain, known, wrong):
    for file in known.photos.iterdir():
        file.unlink()
    known.put_all(taken=[*DAYS[:4], *wrong])
    held = [line for line in known.replay(status=1).stderr.splitlines() if "held back" in line]
    assert len(held) == 2 and counted(4) in held[0] and counted(5) in held[1]
    assert all(row["taken_at"][:10] in DAYS for row in known.sightings())
    known.put_all()
    assert known.replay().stdout.startswith("0 added; 6 photos")
    assert export(known.data) == export(plain.data)


def test_a_date_that_was_stored_wrong_is_mended_in_place(plain, known):
    known.put(counted(5), jpeg(known.pixels[5], "2026-11-29"))
    known.replay()
    assert known.sightings()[-1]["taken_at"].startswith("2026-11-29")
    (known.photos / counted(5)).unlink()
    known.put("saved again.jpg", jpeg(cv2.imread(plain.photos / counted(5)), DAYS[5]))
    assert known.replay().stdout.startswith("0 added; 6 photos")
    assert known.sightings() == plain.sightings()


def test_one_name_in_two_folders_is_two_photos(plain, case):
    case.put_all(lambda index: f"{100 + index // 3}CANON/{counted(index % 3)}")
    case.replay()
    assert len({row["image"] for row in rows(export(case.data))}) == len(DAYS)
    assert "101CANON/IMG_0003.JPG" in case.calibrate(status=1).stderr
    case.calibrate("100CANON/IMG_0003.JPG")
    assert case.sightings() == plain.sightings()


def test_other_formats_are_counted_in_one_closing_line(known):
    for name in ("IMG_0007.HEIC", "IMG_0001.CR2", "IMG_0008.CR2", "IMG_0009.CR2", "scan.tif", "notes.txt"):
        known.put(name, b"no JPEG")
    (line,) = known.replay().stderr.splitlines()
    assert all(part in line for part in ("1 HEIC (IMG_0007.HEIC): convert", "2 RAW with no JPEG", "1 TIFF"))


@pytest.mark.parametrize("filler", [b"", bytes(2000), bytes(range(200)) * 10])
def test_a_damaged_jpeg_yields_no_fruit_from_its_broken_part(known, filler):
    whole = jpeg(known.pixels[5], "2026-09-30")
    known.put("IMG_0007.JPG", whole[: len(whole) // 2] + filler + whole[len(whole) // 2 + 2000 :])
    spoiled = np.abs(cv2.imread(known.photos / "IMG_0007.JPG").astype(int) - cv2.imread(known.photos / counted(5)))
    first_broken_row = np.argmax(spoiled.max(axis=(1, 2)) > 0)
    damaged, sound = detect("--fruit-px", 40, known.photos / "IMG_0007.JPG", known.photos / counted(5))
    assert 3 <= len(damaged["fruit"]) < len(sound["fruit"])
    assert all(y < first_broken_row for fruit in damaged["fruit"] for _, y in fruit["outline"])
    assert "IMG_0007.JPG is damaged" in known.replay().stderr


@pytest.fixture(scope="module")
def bare_trees(tmp_path_factory):
    """One tree with next to no fruit."""
    folder = tmp_path_factory.mktemp("bare")
    orchardcam("simulate", "--out", folder, "--width", 750, "--fruit", 1, "--every", 60, "--seed", 5)
    return [cv2.imread(file) for file in sorted(folder.glob("*.jpg"))]


def test_a_test_photo_on_a_shelf_or_a_bench_changes_nothing(plain, known, bare_trees):
    sharpened = cv2.addWeighted(known.pixels[5], 4, cv2.GaussianBlur(known.pixels[5], (0, 0), 2), -3, 0)
    known.put("2025-08-10.jpg", jpeg(bare_trees[0]))
    known.put("2026-07-11.jpg", jpeg(cv2.flip(sharpened, 1)))
    known.replay()
    assert export(known.data) == export(plain.data)
    assert known.figures() == plain.figures()
    assert report(known.data, "2025-08-11")["diameter"] is None


def test_winter_gives_no_figures_and_parts_two_seasons(plain, known, bare_trees):
    for day, pixels in zip(DAYS, known.pixels, strict=True):
        known.put(f"{day.replace('2026', '2025')}.jpg", jpeg(pixels))
    for index in range(6):
        known.put(f"{date(2025, 10, 14) + timedelta(45 * index)}.jpg", jpeg(bare_trees[index % 3]))
    known.replay()
    march = report(known.data, "2026-03-15")
    assert march["between_seasons"]
    assert (march["diameter"], march["fruit_count"], march["warnings"]) == (None, 0, [])
    assert known.figures() == pytest.approx(plain.figures(), abs=0.1)
