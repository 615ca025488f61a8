"""Slow tests under QEMU: `make test-arm` and `make test-image`."""

import shutil
import subprocess
from contextlib import ExitStack

import pytest

from harness import ROOT, orchardcam


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def work(cleanup):
    """A folder with a simulated photo. It is inside the checkout, as that is all that the trixie root sees."""
    folder = ROOT / "target/cross-test"
    shutil.rmtree(folder, ignore_errors=True)
    orchardcam("simulate", "--out", folder / "season", "--width", 1500, "--fruit", 60, "--every", 52)
    return folder


@pytest.fixture
def virtual_camera():
    def build(compiler):
        folder = f"target/virtual-camera-{compiler}"
        subprocess.run([ROOT / "cross/run.sh", f"CC={compiler}-gcc", "scripts/virtual-camera.sh", folder], check=True)
        return folder

    return build
