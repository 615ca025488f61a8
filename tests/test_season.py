"""replay, export, calibrate, note and report."""

import shutil
import statistics
import struct

import cv2
import pytest

from harness import export, middle, orchardcam, report, rows


def test_a_second_replay_adds_nothing_and_late_photos_give_the_same_season(photos, replayed, tmp_path):
    files = sorted(photos.glob("*.jpg"))
    for name, part in [("first", files[1::2]), ("late", files[::2])]:
        (tmp_path / name / "sub").mkdir(parents=True)
        for file in part:
            shutil.copy(file, tmp_path / name / "sub")
        shutil.copy(part[0], tmp_path / name / f"{part[0].stem} (copy).JPG")
        (tmp_path / name / "._hidden.jpg").write_text("not a photo")
        (tmp_path / name / "a.CR2").write_text("raw")
        orchardcam("replay", tmp_path / name, "--data", tmp_path / "data", "--fruit-px", 40)
    assert orchardcam("replay", photos, "--data", tmp_path / "data").stdout.startswith("0 added")
    assert export(tmp_path / "data") == export(replayed)
    assert export(replayed).startswith(
        "taken_at,image,fruit_id,x,y,radius_px,visible,diameter_mm\n2026-06-04T12:00:00+00:00,"
    )


def test_bad_photos_and_settings_change_nothing(data, photo, tmp_path):
    before, bad = export(data), tmp_path / "bad"
    bad.mkdir()
    (bad / "2026-09-17.jpg").write_bytes(photo.read_bytes()[:9000])
    (bad / "undated.jpg").write_bytes(photo.read_bytes() + b"x")
    errors = orchardcam("replay", bad, "--data", data, status=1).stderr
    assert "2026-09-17.jpg: the JPEG is cut short" in errors and "undated.jpg: it has no EXIF date" in errors
    (tmp_path / "a.toml").write_text("[block]\ntargett_mm = 80")
    assert (
        "targett_mm"
        in orchardcam("replay", photo.parent, "--data", data, "--config", tmp_path / "a.toml", status=1).stderr
    )
    assert export(data) == before


def test_spoiled_photos_are_marked_and_bend_no_curve(data, photo, tmp_path):
    before, pixels = export(data), cv2.imread(photo)
    blocked = pixels.copy()
    blocked[:, :900] = (20, 45, 25)
    spoiled = {
        "dark": pixels // 12,
        "blurred": cv2.GaussianBlur(pixels, (0, 0), 4),
        "fogged": pixels // 4 + 150,
        "blocked": blocked,
    }
    (tmp_path / "more").mkdir()
    for day, (flaw, picture) in enumerate(spoiled.items(), 17):
        cv2.imwrite(tmp_path / f"more/{flaw}_2026-09-{day}.jpg", picture)
    log = orchardcam("replay", tmp_path / "more", "--data", data).stderr.splitlines()
    assert [line.split()[-1] for line in log] == list(spoiled)
    assert export(data) == before
    assert "lens" in [warning["kind"] for warning in report(data, "2026-09-20")["warnings"]]


def test_calibration_gives_millimetres_and_survives_retracking(calibrated, replayed, photos):
    assert {row["diameter_mm"] for row in rows(export(replayed))} == {""}
    assert report(replayed, "2026-09-16")["forecast"] is None
    truth = [float(row["diameter_mm"]) for row in rows((photos / "truth.csv").read_text()) if "10-12" in row["image"]]
    assert report(calibrated, "2026-08-08")["forecast"]["diameter_mm"] == pytest.approx(statistics.mean(truth), abs=5)
    before = export(calibrated)
    orchardcam("replay", photos, "--data", calibrated, "--tracker", "paper")
    assert export(calibrated) != before
    orchardcam("replay", photos, "--data", calibrated, "--tracker", "joint")
    assert export(calibrated) == before
    orchardcam("calibrate", "--data", calibrated, "--clear")
    assert export(calibrated) == export(replayed)


def test_calibrating_by_number_and_by_ball(data, photos, photo):
    assert "calibrate.html" in orchardcam("calibrate", "--data", data).stdout
    number = next(fruit["number"] for fruit in report(data, "2026-10-12")["fruit"] if fruit["status"] == "growing")
    assert f'data-fruit="{number}"' in (data / "calibrate.html").read_text()
    for mm in (18, 81):  # The second corrects the first.
        orchardcam("calibrate", "--data", data, "--fruit", number, "--mm", mm)
    assert next(fruit for fruit in report(data, "2026-10-12")["fruit"] if fruit["number"] == number)[
        "diameter"
    ] == pytest.approx(81, abs=0.1)

    orchardcam("calibrate", "--data", data, "--clear")
    truth = [row for row in rows((photos / "truth.csv").read_text()) if row["image"] == photo.name]
    ball = max(truth, key=lambda row: float(row["visible"]))
    orchardcam(
        "calibrate",
        "--data",
        data,
        "--ball",
        ball["diameter_mm"],
        "--photo",
        photo,
        "--at",
        "{},{}".format(*middle(ball)),
    )
    assert report(data, "2026-09-16")["diameter"] == pytest.approx(
        statistics.mean(float(row["diameter_mm"]) for row in truth), rel=0.12
    )


def test_calibrating_by_distance_reads_the_lens_from_exif(data, photo, tmp_path):
    assert "focal length" in orchardcam("calibrate", "--data", data, "--distance", 2, status=1).stderr
    # A 36 mm lens on 35 mm film sees as far across as it is away.
    exif = (
        b"Exif\0\0II*\0"
        + struct.pack("<IHHHIII", 8, 1, 0x8769, 4, 1, 26, 0)
        + struct.pack("<HHHIII", 1, 0xA405, 3, 1, 36, 0)
    )
    (tmp_path / "one").mkdir()
    (tmp_path / "one" / photo.name).write_bytes(
        b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + photo.read_bytes()[2:]
    )
    orchardcam("replay", tmp_path / "one", "--data", tmp_path / "lens", "--fruit-px", 50)
    orchardcam("calibrate", "--data", tmp_path / "lens", "--distance", 2.4)
    # The distance is the tree's. Each fruit may hang a little nearer or farther, and a paced distance may be 5% out.
    sized = [row for row in rows(export(tmp_path / "lens")) if row["diameter_mm"]]
    scales = [float(row["diameter_mm"]) / (2 * float(row["radius_px"])) for row in sized]
    assert statistics.median(scales) == pytest.approx(2400 / 1500, rel=0.02)


def test_a_bad_row_stores_no_reading(data, photo, tmp_path):
    first = rows(export(data))[0]
    (tmp_path / "r.csv").write_text(
        f"image,x,y,diameter_mm\n{first['image']},{first['x']},{first['y']},40\nother.jpg,1,1,40"
    )
    assert "line 3" in orchardcam("calibrate", "--data", data, "--readings", tmp_path / "r.csv", status=1).stderr
    assert not report(data, "2026-10-12")["calibrated"]


def test_a_move_starts_new_tracks_and_old_figures_are_called_old(calibrated):
    old = report(calibrated, "2026-11-20")
    assert old["measured_on"] == "2026-10-12" and "stale" in [warning["kind"] for warning in old["warnings"]]
    orchardcam("note", "moved", "--data", calibrated, "--date", "2026-09-20")
    before, after = (
        {row["fruit_id"] for row in rows(export(calibrated)) if (row["taken_at"] > "2026-09-20") == late}
        for late in (False, True)
    )
    assert before and after and not before & after
    assert not report(calibrated, "2026-10-12")["calibrated"]
