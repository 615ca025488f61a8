import copy
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from orchardtrain import detector, export, loop, masks, norms, patches, slim, things
from orchardtrain.augment import to_tensor
from orchardtrain.cli import main
from orchardtrain.labelled import orchardcam, read_coco
from orchardtrain.nets import CROP, Kind, MaskHead, Trunk, conv

APPLE = Path(__file__).parents[2] / "models/apple"


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    orchardcam("synth", "--count", 4, "--out", folder)
    return folder / "labels.json"


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 5)

    def train(name, batches_before_power_cut):
        torch.manual_seed(0)
        network, left = nn.Linear(3, 1), iter(range(batches_before_power_cut))
        batch = lambda rng: (next(left), torch.tensor(rng.random((4, 3))).float())[1:]  # noqa: E731
        loop.fit(network, batch, lambda net, x: (net(x) - torch.randn(1)).square().mean(), tmp_path / name, 12, 0.1, 0)
        return network.weight

    with pytest.raises(StopIteration):
        train("broken.pt", 7)
    assert torch.equal(train("broken.pt", 7), train("unbroken.pt", 12))


def test_a_crops_boxes_stay_on_their_fruit(monkeypatch):
    monkeypatch.setattr(detector, "SHADED_SHARE", 0)
    pixels = np.zeros((300, 400, 3), np.uint8)
    pixels[100:140, 150:210] = 255
    rng, photo = np.random.default_rng(0), detector.Reduced(pixels, np.float32([[150, 100, 210, 140, 0]]))
    crops = [detector.dress(*detector.cut(photo, rng), patches.Props(), rng) for _ in range(40)]
    found = [(picture, box) for picture, boxes in crops for box in boxes if box[4] == 0]
    assert len(found) > 20
    for picture, box in found:
        x0, y0, x1, y1 = np.rint(box[:4]).astype(int)
        assert picture[y0 + 1 : y1 - 1, x0 + 1 : x1 - 1].mean(2).min() > 80


def test_a_mask_crop_marks_its_visible_fruit(labels):
    rng = np.random.default_rng(0)
    for patch in patches.patches(read_coco(labels))[:40]:
        crop = masks.crop(patch, Kind.FRUIT, np.eye(3), rng)
        whole, visible = crop.masks > 127
        assert (visible & ~whole).sum() <= 0.05 * whole.sum()
        assert (visible & (crop.pixels[..., 3] > 0)).sum() > 0.6 * visible.sum()


def test_pasted_leaves_hide_a_fruit_without_changing_its_whole_outline(labels):
    fruit = [patch for patch in patches.patches(read_coco(labels)) if patch.visible > 0.95][:2]
    props = patches.Props(leaves=fruit)
    hidden = [patches.covered(fruit[seed % 2], props, 0.38, np.random.default_rng(seed)) for seed in range(60)]
    assert 0.3 < np.median([patch.visible for patch in hidden]) < 0.7
    assert all(any((patch.masks[..., 0] == one.masks[..., 0]).all() for one in fruit) for patch in hidden)


def test_a_loose_box_teaches_a_place_and_only_roughly_a_size():
    labels = torch.tensor([[[40.0, 40, 60, 60, 0]] * 2] * 2)
    found = torch.tensor([[[0.0, 0, 24, 18], [0, 0, 90, 90]]] * 2)
    exact, loose = detector.lenient(labels, found, torch.tensor([False, True]))
    assert torch.equal(exact, labels[0])
    assert loose.tolist() == [[38, 41, 62, 59, 0], [36.5, 36.5, 63.5, 63.5, 0]]


def test_two_looks_at_a_ball_show_the_same_area():
    rng = np.random.default_rng(0)
    crops = [masks.crop(things.ball(rng), Kind.BALL, np.eye(3), rng) for _ in range(10)]
    areas = [crop.masks[0].sum() / 255 / crop.magnification for crop in crops]
    assert areas == pytest.approx([np.pi * (patches.DIAMETER / 2) ** 2] * 10, rel=0.01)


def test_restored_batch_norms_change_nothing_but_features_that_ran_away():
    torch.manual_seed(0)
    network, sample = conv(3, 8), torch.rand(16, 3, 12, 12)
    folded = copy.deepcopy(network).eval()
    norms.fold(folded)
    norms.unfold(folded, network, sample)
    assert torch.allclose(network.train()(sample), folded(sample), atol=1e-3)
    assert torch.allclose(network.eval()(sample), folded(sample), atol=1e-3)
    folded[0].weight.data *= 1e7
    norms.unfold(folded, network, sample)
    assert network(sample).square().mean().sqrt() < norms.LARGEST_FEATURES


def test_the_shipped_mask_heads_features_stay_small():
    head = MaskHead(slim.reshape(Trunk(False)))
    export.read_graph(head, APPLE / "mask_head.onnx")
    rng = np.random.default_rng(0)
    crops = to_tensor([masks.crop(things.ball(rng), Kind.BALL, np.eye(3), rng).pixels for _ in range(8)])
    assert max(deviation.max() for deviation, _ in norms.output_moments(head, crops).values()) < 1000


def test_pruning_keeps_what_the_trunk_computes_better_than_cutting_does():
    torch.manual_seed(0)
    wide, samples = Trunk(False), [torch.rand(8, 3, 96, 96) for _ in range(2)]
    for _ in range(15):
        wide(samples[0])
    pruned, cut = copy.deepcopy(wide), copy.deepcopy(wide)
    slim.prune(pruned, samples)
    slim.reshape(cut)
    errors = [(trunk.eval()(samples[1])[0] - wide.eval()(samples[1])[0]).square().mean() for trunk in (pruned, cut)]
    assert errors[0] < 0.7 * errors[1]
    cut.load_state_dict(pruned.state_dict())


def test_a_model_of_two_classes_learns_to_name_them(labels, tmp_path):
    coco = json.loads(labels.read_text())
    coco["categories"] = [{"id": 1, "name": "apple"}, {"id": 2, "name": "plum"}]
    for label in coco["annotations"]:
        label["category_id"] = 1 + label["image_id"] % 2
    for image in coco["images"]:
        pixels = cv2.imread(labels.parent / image["file_name"])
        image["file_name"] = f"{image['id']}.jpg"
        cv2.imwrite(tmp_path / image["file_name"], pixels[..., ::-1] if image["id"] % 2 else pixels)
    (file := tmp_path / "two.json").write_text(json.dumps(coco))
    command = [file, "--validate", file, "--out", tmp_path / "model", "--start", APPLE, "--detector-steps", 160]
    main(list(map(str, command)))
    # A fruit counts as found only under its own name.
    assert json.loads((tmp_path / "model/scores.json").read_text())["f1"] > 0.65
    # The apple's second look has never seen a plum, so it has no say.
    assert "second_look = false" in (tmp_path / "model/model.toml").read_text()


def test_export_keeps_the_network_in_a_quarter_of_the_bytes(tmp_path):
    torch.manual_seed(0)
    trunk = Trunk(False)
    slim.reshape(trunk)
    export.read_graph(trunk, APPLE / "trunk.onnx")
    head, restored, crops = MaskHead(trunk), MaskHead(trunk), torch.rand(8, 4, CROP, CROP)
    for _ in range(20):
        head(crops)
    export.write_graph(head, (1, CROP, CROP, 4), tmp_path / "head.onnx")
    export.read_graph(restored, tmp_path / "head.onnx")
    assert torch.corrcoef(torch.stack([net.eval()(crops)[0].flatten() for net in (head, restored)]))[0, 1] > 0.98
    assert (tmp_path / "head.onnx").stat().st_size < 1.4 * sum(weights.numel() for weights in head.parameters())
    assert b"site-packages" not in (tmp_path / "head.onnx").read_bytes()


def test_one_command_gives_a_model_that_rust_runs(labels, tmp_path):
    command = [
        labels,
        "--out",
        tmp_path / "model",
        "--start",
        APPLE,
        "--scenes",
        3,
        "--detector-steps",
        3,
        "--mask-steps",
        3,
    ]
    main([*map(str, command), "--validate", str(labels)])
    assert json.loads((tmp_path / "model/scores.json").read_text())["f1"] > 0.5
    assert (tmp_path / "model/trunk.onnx").read_bytes() != (APPLE / "trunk.onnx").read_bytes()
    with pytest.raises(SystemExit, match="other settings"):
        main([*map(str, command), "--seed", "1"])
