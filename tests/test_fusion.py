"""Colour with near-infrared: registration, both fusions, and the second camera."""

import json
import math
import shutil

import cv2
import numpy as np
import pytest

from harness import MEASUREMENTS, ROOT, detect, eventually, orchardcam, query
from orchardtrain.cli import main


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    orchardcam("synth", "--nir", "--count", 3, "--out", folder)
    return folder


@pytest.fixture(scope="module", params=["early", "late"])
def model(request, scenes):
    labels, out = scenes / "labels.json", scenes / request.param
    command = [labels, "--validate", labels, "--start", ROOT / "models/apple", "--detector-steps", 2, "--out", out]
    main([*map(str, command), "--light", request.param])
    return out


def misregistration(colour, nir, folder, turn, shift, zoom=1.0):
    """The worst error, in the colour photo's pixels, after the second camera is turned and moved."""
    pixels = cv2.imread(nir)
    size = np.array(pixels.shape[1::-1])
    moved = zoom * (cv2.getRotationMatrix2D(tuple(size / 2), turn, 1) + np.column_stack([np.zeros((2, 2)), shift]))
    shutil.copy(colour, folder / "a.jpg")
    cv2.imwrite(folder / "a_nir.png", cv2.warpAffine(pixels, moved, np.int32(size * zoom)))
    found, before = (
        np.array(json.loads(orchardcam("register", file).stdout)["matrix"]) for file in (folder / "a.jpg", colour)
    )
    # OpenCV puts pixel centres, not corners, at whole numbers.
    points = np.array([[x, y, 1] for x in size[0] * np.array([0.1, 0.9]) for y in size[1] * np.array([0.1, 0.9])]).T
    wanted = moved @ np.vstack([before @ points - 0.5, points[2]]) + 0.5
    return np.hypot(*(found @ points - wanted)).max() / zoom


@pytest.mark.parametrize("seed", range(4))
def test_registration_recovers_any_small_shift_turn_and_size(scenes, tmp_path, seed):
    rng, pair = np.random.default_rng(seed), [scenes / f"images/00000{seed % 3}{end}.jpg" for end in ("", "_nir")]
    assert misregistration(*pair, tmp_path, rng.uniform(-9, 9), rng.uniform(-120, 120, 2), rng.uniform(0.5, 1.2)) < 2


def test_real_pairs_register_to_two_pixels(shared, tmp_path):
    pairs = [(file, str(file).replace("_rgb", "_ir")) for file in sorted(shared.glob("data/infrared/*_rgb.jpg"))]
    errors = [misregistration(*pair, tmp_path, *move) for pair in pairs for move in ((3, (25, -14)), (-6, (-40, 20)))]
    print("worst error:", max(errors))
    assert len(errors) == 8 and max(errors) < 2


def test_unrelated_photos_are_not_registered(scenes, tmp_path):
    shutil.copy(scenes / "images/000000.jpg", tmp_path / "a.jpg")
    shutil.copy(scenes / "images/000001_nir.jpg", tmp_path / "a_nir.jpg")
    assert "too few edges" in orchardcam("register", tmp_path / "a.jpg", status=1).stderr


def test_fusion_uses_the_second_photo_and_goes_on_without_it(model, scenes, tmp_path):
    assert json.loads((model / "scores.json").read_text())["f1"] > 0.5
    fused = detect("--model", model, "--fruit-px", 90, scenes / "images")
    alone = orchardcam("detect", "--json", "--model", model, "--fruit-px", 90, shutil.copy(fused[0]["image"], tmp_path))
    assert len(fused) == 3 and "no near-infrared photo" in alone.stderr
    fruit = json.loads(alone.stdout)["fruit"]
    assert fruit != fused[0]["fruit"] and any(
        math.dist(one["center"], fused[0]["fruit"][0]["center"]) < 5 for one in fruit
    )


def test_fusion_runs_on_real_pairs(model, shared):
    done = orchardcam("detect", "--json", "--model", model, "--fruit-px", 55, shared / "data/infrared")
    assert done.stderr == "" and [len(json.loads(line)["fruit"]) > 5 for line in done.stdout.splitlines()] == [True] * 4


def test_replay_takes_a_pair_as_one_photo(model, scenes, tmp_path):
    for end in ("", "_nir"):
        shutil.copy(scenes / f"images/000000{end}.jpg", tmp_path / f"2026-08-01{end}.jpg")
    orchardcam("replay", tmp_path, "--data", tmp_path / "data", "--model", model, "--fruit-px", 90)
    assert {row[0] for row in query(tmp_path / "data/orchard.db", MEASUREMENTS)} == {"2026-08-01.jpg"}


def test_eval_adds_fruit_that_only_the_nir_labels_have(scenes):
    coco = json.loads((scenes / "labels.json").read_text())
    labels = coco["annotations"] = [label for label in coco["annotations"] if not label["iscrowd"]]
    (scenes / "half.json").write_text(json.dumps(coco | {"annotations": labels[::2]}))
    (scenes / "nir.json").write_text(json.dumps(coco).replace(".jpg", "_nir.jpg"))
    merged = json.loads(orchardcam("eval", scenes / "half.json", "--nir-labels", scenes / "nir.json").stdout)
    assert 0.9 * len(labels) < merged["labelled"] <= len(labels)


@pytest.mark.parametrize("works", [True, False])
def test_the_daemon_fires_a_second_camera_or_goes_on_in_colour(model, unit, hub, works):
    unit.analysis += f"model = '{model}'\n"
    second = f"command = ['cat', '{unit.camera / 'photo.jpg'}']" if works else "serial = '404'"
    unit.start(f"at = ['00:00']\n[camera]\nserial = '0.1'\n[nir_camera]\n{second}")
    eventually(lambda: query(hub.replica(), MEASUREMENTS))
    assert len(list((unit.data / "originals").iterdir())) == 1 + works
    assert ("going on in colour" in unit.faults()) != works
