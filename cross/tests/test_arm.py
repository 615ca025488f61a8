import json
import math
import shutil
import subprocess

import pytest

from harness import ROOT, SHARED, detect

TARGETS = [
    ("qemu-aarch64 -cpu cortex-a53", "aarch64-unknown-linux-gnu", "aarch64-linux-gnu", "arm64simd"),
    ("qemu-arm -cpu cortex-a7", "armv7-unknown-linux-gnueabihf", "arm-linux-gnueabihf", "armv7neon"),
]


@pytest.mark.parametrize("qemu, triple, compiler, kernels", TARGETS, ids=["aarch64", "armv7"])
def test_arm_captures_and_finds_the_same_fruit(qemu, triple, compiler, kernels, work, virtual_camera):
    def run(program, *arguments, environment=()):
        command = [ROOT / "cross/run.sh", *environment, *qemu.split(), f"target/cross/{triple}/release/{program}"]
        return subprocess.check_output([*command, *arguments], text=True)

    real = sorted(SHARED.glob("data/apples-spain/images/*.jpg"))[:1]
    if not real:
        print("../shared is missing, so the photo is a simulated one")
    photo, size = (real[0], "120") if real else (max(work.glob("season/*.jpg")), "50")
    (work / "camera").mkdir()
    shutil.copy(photo, work / "camera")
    there = work.relative_to(ROOT)

    camera = [f"IOLIBS={virtual_camera(compiler)}", f"VCAMERADIR={there}/camera"]
    run("orchardcam-capture", "shoot", there / "shot.jpg", "--raw", there, environment=camera)
    assert (work / "shot.jpg").read_bytes() == photo.read_bytes()

    options = ["--model", "models/apple", "--fruit-px", size]
    theirs = json.loads(run("orchardcam", "detect", "--json", *options, there / "shot.jpg"))["fruit"]
    ours = detect("--model", ROOT / "models/apple", "--fruit-px", size, photo)[0]["fruit"]
    nearest = [min(theirs, key=lambda other: math.dist(other["center"], one["center"])) for one in ours]
    worst = max(abs(other["radius_px"] / one["radius_px"] - 1) for one, other in zip(ours, nearest, strict=True))
    print(f"{len(ours)} fruit, radii within {worst:.3%}")
    assert len(theirs) == len(ours) > 5 and worst < 0.005
    printed = run("orchardcam", "bench", "--rounds=1", "--fruit-px=2000", there / "shot.jpg")
    print(printed)
    assert kernels in printed
