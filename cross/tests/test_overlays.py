"""The image's overlays, merged into Debian's own device trees as the Pi's firmware merges them."""

import subprocess
from pathlib import Path

import pytest

from harness import ROOT

BOARDS = {
    "pi4": ["bcm2837-rpi-3-b", "bcm2837-rpi-3-b-plus", "bcm2837-rpi-zero-2-w", "bcm2711-rpi-4-b"],
    "pi2": ["bcm2836-rpi-2-b"],
}
HEADER_BUS = "/soc/i2c@7e804000"


def image_root(image: str) -> Path:
    root = ROOT / f"target/image-{image}/root"
    if not root.exists():
        pytest.skip(f"build the image first: make image BOARD={image}")
    return root


def overlays_for(board: str, config: str) -> list[str]:
    """What config.txt applies on this board."""
    names, applies = [], True
    for line in config.splitlines():
        if line.startswith("["):
            applies = line == "[all]" or (line == "[pi02]" and "zero-2-w" in board)
        elif applies and line.startswith("dtoverlay="):
            names.append(line.removeprefix("dtoverlay="))
    return names


@pytest.mark.parametrize("image, board", [(image, board) for image, boards in BOARDS.items() for board in boards])
def test_each_board_gets_a_clock_that_can_wake_it_and_a_usb_host(image: str, board: str, tmp_path: Path) -> None:
    boot, merged = image_root(image) / "boot/firmware", tmp_path / "merged.dtb"
    overlays = [boot / f"overlays/{name}.dtbo" for name in overlays_for(board, (boot / "config.txt").read_text())]
    subprocess.run(["fdtoverlay", "-i", boot / f"{board}.dtb", "-o", merged, *overlays], check=True)

    def value(node: str, name: str, *options: str) -> str:
        return subprocess.check_output(["fdtget", *options, merged, node, name], text=True).strip()

    assert (value("/aliases", "i2c1"), value(HEADER_BUS, "status")) == (HEADER_BUS, "okay")
    clock = f"{HEADER_BUS}/rtc@68"
    assert [value(clock, name) for name in ("compatible", "reg", "wakeup-source")] == ["maxim,ds3231", "104", ""]
    assert "GPIO17" in value("/soc/gpio@7e200000", "gpio-line-names", "-ts").split()
    # A Pi 4's USB-A ports have a controller of their own; this one is its power socket.
    assert value("/soc/usb@7e980000", "dr_mode") == ("peripheral" if "rpi-4" in board else "host")


@pytest.mark.parametrize("image", BOARDS)
def test_the_image_has_the_drivers_and_programs_that_the_header_needs(image: str) -> None:
    root = image_root(image)
    kernel = next(root.glob("boot/config-*")).read_text()
    for option in ("RTC_DRV_DS1307", "RTC_HCTOSYS", "RTC_SYSTOHC", "I2C_BCM2835", "I2C_CHARDEV", "INA2XX_ADC"):
        assert f"\nCONFIG_{option}=" in kernel
    for program in ("usr/sbin/i2cset", "usr/bin/gpioset", "usr/sbin/avahi-daemon"):
        assert (root / program).exists()
