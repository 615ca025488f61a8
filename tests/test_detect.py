import json
import math
import struct
import zlib

import cv2
import numpy as np
import pytest

from harness import detect, middle, orchardcam, rows


def test_fruit_is_found_where_it_was_drawn(photos, photo):
    truth = [
        row
        for row in rows((photos / "truth.csv").read_text())
        if row["image"] == photo.name and float(row["visible"]) > 0.7
    ]
    fruit = detect("--fruit-px", 50, photo)[0]["fruit"]
    assert len(truth) > 10
    for row in truth:
        nearest = min(fruit, key=lambda one: math.dist(one["center"], middle(row)))
        assert nearest["radius_px"] == pytest.approx((float(row["x1"]) - float(row["x0"])) / 2, rel=0.12)
        assert cv2.contourArea(np.float32(nearest["outline"])) == pytest.approx(
            math.pi * nearest["radius_px"] ** 2, rel=0.01
        )


def test_a_fruit_on_any_seam_is_reported_once_and_whole(photo, tmp_path):
    best = detect("--fruit-px", 50, photo)[0]["fruit"][0]
    x, y = map(round, best["center"])
    patch = cv2.imread(photo)[y - 45 : y + 45, x - 45 : x + 45]
    # Tiles are 453 px at this size, so these places cross both edges of the overlap and its middle.
    places = range(330, 490, 12)
    for place in places:
        canvas = np.full((800, 800, 3), (40, 70, 45), np.uint8)
        canvas[place - 45 : place + 45, place - 45 : place + 45] = patch
        cv2.imwrite(tmp_path / f"{place}.png", canvas)
    for place, found in zip(places, detect("--fruit-px", 50, tmp_path), strict=True):
        here = [
            one["radius_px"]
            for one in found["fruit"]
            if math.dist(one["center"], (place, place)) < 0.8 * best["radius_px"]
        ]
        assert here == [pytest.approx(best["radius_px"], rel=0.04)]


def test_a_hidden_fruits_radius_has_the_larger_standard_error(photo):
    fruit = sorted(detect("--fruit-px", 50, photo)[0]["fruit"], key=lambda one: one["visible"])
    errors = [one["radius_error_px"] / one["radius_px"] for one in fruit]
    assert 0.005 < np.mean(errors[-3:]) < 0.04
    assert np.mean(errors[:3]) > 1.5 * np.mean(errors[-3:])


def test_a_ball_is_listed_apart_from_the_fruit(photo, tmp_path):
    pixels = cv2.imread(photo)
    before = detect("--fruit-px", 50, photo)[0]
    places = [(x, y) for x in range(200, 1400, 100) for y in range(200, 900, 100)]
    x, y = max(places, key=lambda place: min(math.dist(place, one["center"]) for one in before["fruit"]))
    cv2.circle(pixels, (x, y), 26, (70, 235, 185), cv2.FILLED, cv2.LINE_AA)
    cv2.ellipse(pixels, (x - 26, y), (18, 24), 0, -55, 55, (225, 240, 235), 2, cv2.LINE_AA)
    cv2.imwrite(tmp_path / "ball.png", cv2.GaussianBlur(pixels, (3, 3), 0))
    after = detect("--fruit-px", 50, tmp_path / "ball.png")[0]
    assert before["balls"] == []
    assert [(one["class"], one["radius_px"]) for one in after["balls"]] == [("ball", pytest.approx(26.5, rel=0.04))]
    assert all(math.dist(one["center"], (x, y)) > 26 for one in after["fruit"])
    assert "; 1 ball" in orchardcam("detect", "--fruit-px", 50, tmp_path / "ball.png").stdout


def test_the_number_of_threads_changes_nothing(photo):
    assert detect("--threads", 1, "--fruit-px", 50, photo) == detect("--threads", 3, "--fruit-px", 50, photo)


def test_photos_as_cameras_leave_them(photo, tmp_path):
    pixels = cv2.imread(photo)
    cv2.imwrite(tmp_path / "a.PNG", pixels)
    cv2.imwrite(tmp_path / "b.JPG", pixels, [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])
    turned = cv2.imencode(".jpg", cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE))[1].tobytes()
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    (tmp_path / "c.jpeg").write_bytes(
        turned[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + turned[2:] + b"trailer"
    )
    cv2.imwrite(tmp_path / "d.jpg", cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY))
    cv2.imwrite(tmp_path / "e.png", pixels[:1, :1])
    best = detect("--fruit-px", 50, photo)[0]["fruit"][0]
    *forms, dot = detect("--fruit-px", 50, tmp_path)
    assert len(forms) == 4 and dot["fruit"] == []
    for found in forms:
        assert (found["width"], found["height"]) == (1500, 1000)
        assert min(math.dist(one["center"], best["center"]) for one in found["fruit"]) < 2


def test_bad_files_are_named_and_the_rest_processed(photo, tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 2, 0, 0, 0)
    huge = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\1IDAT"
    bad = {"cut short": photo.read_bytes()[:-5000], "empty": b"", "not a JPEG": b"hello", "megapixels": huge}
    for index, contents in enumerate(bad.values()):
        (tmp_path / f"{index}.jpg").write_bytes(contents)
    done = orchardcam("detect", "--json", tmp_path, photo, status=1)
    assert json.loads(done.stdout)["image"] == str(photo)
    for index, (cause, line) in enumerate(zip(bad, done.stderr.splitlines(), strict=False)):
        assert f"{index}.jpg" in line and cause in line


def test_wrong_calls_and_models(photo):
    orchardcam("detect", "--threads", 0, photo, status=2)
    assert "aple" in orchardcam("detect", "--model", "aple", photo, status=1).stderr


def test_drawing_never_replaces_a_photo(photo, tmp_path):
    (tmp_path / "a.jpg").write_bytes(photo.read_bytes())
    orchardcam("detect", "--draw", tmp_path, tmp_path / "a.jpg")
    assert (tmp_path / "a.jpg").read_bytes() == photo.read_bytes()
    assert cv2.imread(tmp_path / "a-outlined-1.jpg").shape == (1000, 1500, 3)
