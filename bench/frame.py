"""Times `orchardcam detect` beside YOLO26n-seg on three runtimes, on the same photos and tiles, taking turns."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

import peers

ROOT = Path(__file__).parents[1]
PROGRAM = ROOT / "target/release/orchardcam"
DATA = ROOT.parent / "shared/data"
REAL_PHOTOS = [DATA / "full-frame/images/frame.jpg", DATA / "cameras/canon-eos-1300d.jpg"]


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float
    megabytes: float = 0


def run_peer(runtime: peers.Runtime, photo: Path) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    for tile in peers.tiles(photo):
        runtime(tile)
    return Cost(time.perf_counter() - wall, time.process_time() - cpu)


def run_ours(photo: Path, threads: int) -> Cost:
    """The whole process. GNU time measures it, because a child of this process would inherit our peak memory."""
    command = ["time", "-f", "%e %U %S %M", str(PROGRAM), "detect", "--json", f"--threads={threads}", str(photo)]
    wall, user, system, kilobytes = map(float, subprocess.run(command, capture_output=True, check=True).stderr.split())
    return Cost(wall, user + system, kilobytes * 1024 / 1e6)


def compare(photo: Path, runtimes: dict[str, peers.Runtime], rounds: int) -> None:
    runs: dict[str, Callable[[], Cost]] = {
        f"YOLO26n-seg on {name}": partial(run_peer, runtime, photo) for name, runtime in runtimes.items()
    }
    runs |= {f"orchardcam, {threads} thread(s)": partial(run_ours, photo, threads) for threads in (1, 2, 4)}
    # Taking turns spreads any change in the machine's load over all of them. The first round warms up.
    turns = [{name: run() for name, run in runs.items()} for _ in range(rounds + 1)][1:]
    print(f"{photo.name}: medians of {rounds}\n{'':34} wall s  CPU s  peak MB")
    seconds = {}
    for name in runs:
        seconds[name] = statistics.median(turn[name].cpu_seconds for turn in turns)
        wall = statistics.median(turn[name].wall_seconds for turn in turns)
        peak = max(turn[name].megabytes for turn in turns)
        print(f"{name:34} {wall:6.2f} {seconds[name]:6.2f}", f"{peak:8.0f}" if peak else "")
    fastest = min(cpu for name, cpu in seconds.items() if name.startswith("YOLO"))
    share = seconds["orchardcam, 1 thread(s)"] / fastest
    print(f"On one thread, orchardcam takes {share:.2f} of the fastest peer's CPU time.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="*", type=Path, help="default: two real photos, else a simulated one")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    photos = options.photos or [photo for photo in REAL_PHOTOS if photo.exists()]
    with tempfile.TemporaryDirectory() as folder:
        if not photos:
            subprocess.run([PROGRAM, "simulate", "--out", folder, "--every", "60"], check=True)
            photos = sorted(Path(folder).glob("*.jpg"))[1:2]
        runtimes = peers.runtimes(photos[0])
        for photo in photos:
            compare(photo, runtimes, options.rounds)


if __name__ == "__main__":
    main()
