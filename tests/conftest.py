"""End-to-end tests: the release binary, run as its users run it."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from harness import SHARED, Hub, Unit, orchardcam, rows, write_readings


@pytest.fixture(scope="session")
def shared():
    if not SHARED.exists():
        pytest.skip("needs the real photos in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A small simulated season, with truth.csv."""
    folder = tmp_path_factory.mktemp("photos")
    orchardcam("simulate", "--out", folder, "--width", 1500, "--fruit", 24, "--every", 13)
    return folder


@pytest.fixture(scope="session")
def photo(photos):
    return photos / "simulated_2026-09-16.jpg"


@pytest.fixture(scope="session")
def replayed(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    orchardcam("replay", photos, "--data", folder, "--fruit-px", 40)
    return folder


@pytest.fixture
def data(replayed, tmp_path):
    """A copy of the replayed season, to change."""
    return shutil.copytree(replayed, tmp_path / "data")


@pytest.fixture
def calibrated(data, photos, photo, tmp_path):
    truth = [row for row in rows((photos / "truth.csv").read_text()) if row["image"] == photo.name]
    orchardcam("calibrate", "--data", data, "--readings", write_readings(truth[:10], tmp_path / "readings.csv"))
    return data


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=False)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def hub(tmp_path, cleanup):
    return cleanup.enter_context(Hub(tmp_path / "hub"))


@pytest.fixture
def unit(tmp_path, photo, hub, cleanup):
    """A unit with a virtual camera, enrolled but not started."""
    return cleanup.enter_context(Unit(tmp_path, photo, hub.url, hub.enrol()))
