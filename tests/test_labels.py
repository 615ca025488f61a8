import json
import struct

import cv2
import numpy as np
import pycocotools.mask
import pytest
from pycocotools.coco import COCO

from harness import orchardcam

POLYGON = {
    "shape_attributes": {"name": "polygon", "all_points_x": [20, 60, 60, 20], "all_points_y": [10, 10, 40, 40]},
    "region_attributes": {},
}
MASK = np.zeros((100, 200), np.uint8, order="F")
MASK[10:40, 20:60] = 1
PACKED = {"size": [100, 200], "counts": pycocotools.mask.encode(MASK)["counts"].decode()}
FORMATS = {
    "coco.json": json.dumps(
        {
            "images": [{"id": 4, "file_name": "C:\\old\\a.jpg"}],
            "annotations": [{"image_id": 4, "bbox": [20, 10, 40, 30], "segmentation": PACKED}],
        }
    ),
    "via1.json": json.dumps({"a.jpg1": {"filename": "a.jpg", "regions": {"0": POLYGON}}}),
    "via2.json": json.dumps({"_via_img_metadata": {"a.jpg1": {"filename": "a.jpg", "regions": [POLYGON]}}}),
    "a.xml": "<annotation><object><name>Fruit</name>"
    "<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>40</ymax></bndbox></object></annotation>",
    "a.txt": "\ufeff0 0.2 0.25 0.2 0.3\r\n\r\n",
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_label(name, tmp_path):
    cv2.imwrite(tmp_path / "a.jpg", MASK)
    (tmp_path / name).write_text(FORMATS[name])
    orchardcam("labels", tmp_path / name, "--out", tmp_path / "out")
    coco = json.loads((tmp_path / "out").read_text())
    [label] = coco["annotations"]
    assert [*label["bbox"], label["area"]] == pytest.approx([20, 10, 40, 30, 1200])
    assert (coco["images"][0]["file_name"], coco["categories"][0]["name"]) == ("a.jpg", "fruit")


def test_bad_labels_name_their_file_and_cause(tmp_path):
    (tmp_path / "a.txt").write_text("0 20 10 60 40")
    assert "a.jpg is not under" in orchardcam("labels", tmp_path, "--out", tmp_path / "out", status=1).stderr
    cv2.imwrite(tmp_path / "a.jpg", MASK)
    assert "a.txt: line 1" in orchardcam("labels", tmp_path, "--out", tmp_path / "out", status=1).stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_scenes_are_seeded_and_their_masks_exact(tmp_path):
    for name, colour in [("plum", (255, 0, 0, 255)), ("leaf", (0, 200, 0, 255)), ("background", (0, 0, 0, 255))]:
        (tmp_path / "parts" / name).mkdir(parents=True)
        picture = cv2.circle(np.full((90, 90, 4), (*colour[:3], 0), np.uint8), (45, 45), 40, colour, -1)
        cv2.imwrite(tmp_path / "parts" / name / "a.png", picture)
    for out, seed in [("a", 1), ("b", 1), ("c", 2)]:
        orchardcam(
            "synth",
            "--cutouts",
            tmp_path / "parts",
            "--preset",
            "paper",
            "--count",
            3,
            "--seed",
            seed,
            "--out",
            tmp_path / out,
        )
    a, b, c = ((tmp_path / out / "images/000002.jpg").read_bytes() for out in "abc")
    assert a == b != c

    coco = COCO(tmp_path / "a/labels.json")
    for image in coco.imgs.values():
        labels = coco.imgToAnns[image["id"]]
        assert 3 <= len(labels) <= 8 and (image["width"], image["height"]) == (1088, 1088)
        pixels = cv2.imread(tmp_path / "a" / image["file_name"]).astype(int)
        blue, visible = pixels[..., 0] > pixels[..., 1] + 25, sum(map(coco.annToMask, labels))
        assert visible.max() == 1 and (blue != visible).sum() < 0.05 * visible.sum()
        for label in labels:
            whole = coco.annToMask(label | {"segmentation": label["whole_segmentation"]})
            assert (coco.annToMask(label) > whole).sum() < 0.01 * whole.sum() + 5


def test_eval_scores_scenes_and_plots(tmp_path):
    orchardcam("synth", "--count", 4, "--out", tmp_path)
    scores = json.loads(orchardcam("eval", tmp_path / "labels.json", "--plot", tmp_path / "curve.svg").stdout)
    assert scores["f1"] > 0.6 and scores["mask_iou"]["median"] > 0.75 and 0 < scores["mask_iou"]["variance"] < 0.1
    assert scores["precision"] == scores["correct"] / scores["found"]
    assert "<polyline" in (tmp_path / "curve.svg").read_text()


def test_eval_scores_an_export_alike_when_turned_by_exif_and_with_leaves(tmp_path):
    orchardcam("synth", "--count", 1, "--preset", "paper", "--out", tmp_path / "scene")
    coco = json.loads((tmp_path / "scene/labels.json").read_text())
    boxes = [label["bbox"] for label in coco["annotations"]]
    width, height = 1088, 816
    boxes = [(x, y, w, h) for x, y, w, h in boxes if y + h <= height]
    yolo = "".join(f"0 {(x + w / 2) / width} {(y + h / 2) / height} {w / width} {h / height}\n" for x, y, w, h in boxes)
    pixels = cv2.imread(tmp_path / "scene" / coco["images"][0]["file_name"])[:height]
    jpeg = cv2.imencode(".jpg", np.rot90(pixels))[1].tobytes()
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x0112, 3, 1, 6, 0)
    for name, contents in {
        "plain/0.jpg": cv2.imencode(".jpg", pixels)[1].tobytes(),
        "plain/0.txt": yolo.encode(),
        "export/images/train/0.jpg": b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:],
        "export/labels/train/0.txt": (yolo + "1 0.5 0.5 0.1 0.1\n").encode(),
        "export/data.yaml": b"path: .\ntrain: images/train\nnames:\n  0: apple\n  1: leaf\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(contents)
    plain, export = (orchardcam("eval", tmp_path / name) for name in ("plain", "export/data.yaml"))
    assert f"{len(boxes)} apple; left out: 1 leaf (not fruit)" in export.stderr
    assert json.loads(export.stdout)["f1"] == json.loads(plain.stdout)["f1"] > 0.5
