"""The built images on QEMU's Pi 3 and Pi 2, which skip the Pi's firmware and have no working watchdog."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import ExitStack

import cv2
import pytest

from harness import MEASUREMENTS, ROOT, Hub, certificate, eventually, private_network, query

HUB_AS_THE_GUEST_SEES_IT = "10.0.2.2"
# Emulation is slow enough for systemd to give up on devices, and the clock stands in for NTP.
KERNEL_OPTIONS = (
    "console=ttyS1 maxcpus=2 systemd.watchdog_sec=0 systemd.default_device_timeout_sec=600 "
    "systemd.default_timeout_start_sec=600 systemd.journald.forward_to_console=1"
)
CAMERA = "systemd.setenv=IOLIBS=/boot/firmware/ports systemd.setenv=VCAMERADIR=/boot/firmware/camera"
# For each image: the emulator, its device tree and the compiler for the virtual camera.
BOARDS = {
    "pi4": ("qemu-system-aarch64 -M raspi3b", "bcm2837-rpi-3-b.dtb", "aarch64-linux-gnu"),
    "pi2": ("qemu-system-arm -M raspi2b", "bcm2836-rpi-2-b.dtb", "arm-linux-gnueabihf"),
}


def run(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


@pytest.mark.parametrize("board", BOARDS)
def test_the_image_provisions_itself_delivers_fruit_and_survives_a_power_cut(board, work, virtual_camera, cleanup):
    emulator, device_tree, compiler = BOARDS[board]
    card, log, there = work / "card.img", work / "console.log", work.relative_to(ROOT)
    run("sha256sum", "--check", f"orchardcam-{board}.img.xz.sha256", cwd=ROOT / "target/dist")
    with card.open("wb") as file:
        subprocess.run(["xz", "-dc", ROOT / f"target/dist/orchardcam-{board}.img.xz"], stdout=file, check=True)
        file.truncate(4 << 30)

    def partitions():
        return json.loads(run("sfdisk", "--json", card))["partitiontable"]["partitions"]

    def root_digest():
        start, size = (partitions()[1][key] * 512 for key in ("start", "size"))
        return run("sh", "-c", f"tail -c +{start + 1} '{card}' | head -c {size} | cksum")

    boot_partition, pristine_root = ["-i", f"{card}@@{partitions()[0]['start'] * 512}"], root_digest()
    inside, (chain, key) = private_network(cleanup), certificate(work, HUB_AS_THE_GUEST_SEES_IT)
    hub = cleanup.enter_context(Hub(work / "hub", "--tls-cert", chain, "--tls-key", key, prefix=inside))
    token, url = hub.enrol(), hub.url.replace("127.0.0.1", HUB_AS_THE_GUEST_SEES_IT)
    (work / "orchardcam.txt").write_text(
        f"\ufeff[hub]\nurl = '{url}'\ntoken = '{token}'\nca_file = 'hub.pem'\nevery = '20s'\n[unit]\nname = 'North 1'\n"
        "[schedule]\nevery = '45s'\n[analysis]\nfruit_px = 50\n[block]\ntraget_mm = 80\n",
        newline="\r\n",
    )
    (work / "camera").mkdir()
    cv2.imwrite(work / "camera/photo.jpg", cv2.imread(max(work.glob("season/*.jpg")))[250:700, 500:950])
    run("mcopy", "-so", *boot_partition, work / "orchardcam.txt", chain, work / "camera", "::")
    run("mcopy", "-so", *boot_partition, ROOT / virtual_camera(compiler), "::ports")
    for name, pattern in {"kernel": "vmlinuz-*", "initrd": "initrd.img-*", "dtb": device_tree}.items():
        run("mcopy", "-o", *boot_partition, f"::{pattern}", work / name)

    def power_on():
        options = run("mtype", *boot_partition, "::cmdline.txt").strip()
        options += f" {KERNEL_OPTIONS} {CAMERA} systemd.clock_usec={time.time_ns() // 1000}"
        machine = f"{emulator} -display none"
        machine += f" -kernel {there}/kernel -initrd {there}/initrd -dtb {there}/dtb"
        devices = f"-drive file={there}/card.img,if=sd,format=raw -netdev user,id=net -device usb-net,netdev=net"
        console = f"-serial null -serial file:{there}/console.log"
        command = [*inside, ROOT / "cross/run.sh", *f"{machine} {devices} {console}".split(), "-append", options]
        return subprocess.Popen(command, start_new_session=True)

    def cut_power(pi):
        os.killpg(pi.pid, signal.SIGKILL)
        pi.wait()

    def photos():
        return {row[0] for row in query(hub.replica(), MEASUREMENTS)}

    with ExitStack() as powered:
        powered.callback(cut_power, power_on())
        eventually(photos, 1500, 1)
        shots = log.read_text(errors="replace").count("took ")
        eventually(lambda: log.read_text(errors="replace").count("took ") > shots, 600)
        # The photo is safe by now, so the next write to the card is its analysis.
        written = card.stat().st_mtime_ns
        eventually(lambda: card.stat().st_mtime_ns != written, 600, 0.001)
    console, before = log.read_text(errors="replace"), query(hub.replica(), MEASUREMENTS)
    (work / "first-console.log").write_text(console)
    assert len(before) > 3 and "FAILED" not in console and "Started ssh" not in console
    assert "Started avahi" not in console and "orchardcam-north-1" in console
    assert token not in run("mtype", *boot_partition, "::orchardcam.txt") and token.encode() not in card.open(
        "rb"
    ).read(300 << 20)
    assert "traget_mm" in run("mtype", *boot_partition, "::orchardcam-result.txt")
    assert partitions()[2]["size"] * 512 > 2 << 30

    taken = set(re.findall(r"took (\S+\.jpg)", console))
    with ExitStack() as powered:
        powered.callback(cut_power, power_on())
        eventually(lambda: photos() > taken, 1500, 1)
    assert set(before) <= set(query(hub.replica(), MEASUREMENTS))
    assert "damaged" not in log.read_text(errors="replace") and root_digest() == pristine_root
