"""Prints the figures of docs/accuracy.md, as scored by score.py in the folder of test data."""

import argparse
import csv
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
PROGRAM = os.environ.get("ORCHARDCAM", ROOT / "target/release/orchardcam")
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
ITALY = DATA / "season-italy"
HARVEST, AUGUST = date(2022, 10, 12), date(2022, 8, 1)
Row = dict[str, str]


def run(*arguments: object) -> str:
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def show(name: str, measure: str, truth: Path, output: str) -> None:
    command = [sys.executable, str(SHARED / "score.py"), measure, str(truth), "/dev/stdin"]
    print(f"{name}:", subprocess.check_output(command, input=output, text=True), end="", flush=True)


def read(file: Path) -> list[Row]:
    return list(csv.DictReader(file.read_text().splitlines()))


def write(file: Path, rows: list[Row]) -> Path:
    file.write_text("".join(",".join(row) + "\n" for row in [list(rows[0]), *(row.values() for row in rows)]))
    return file


def middle(row: Row) -> list[float]:
    return [(float(row[f"{axis}0"]) + float(row[f"{axis}1"])) / 2 for axis in "xy"]


def report(data: Path, day: date) -> Any:
    run("report", "--data", data, "--date", day, "--out", data / "report.json")
    return json.loads((data / "report.json").read_text())


def detection(_: Path) -> None:
    curve = ["--min-score", "0.05"]
    sets: list[tuple[str, str, list[str]]] = [
        ("latvia/val-apple", "boxes", ["--fruit-px", "60", *curve]),
        ("latvia/val-pear", "boxes", ["--fruit-px", "60", "--model", "pear", *curve]),
        ("apples-spain/labels", "boxes", curve),
        ("full-frame/labels", "boxes", []),
        ("hidden-fruit/labels", "hidden", []),
        ("fruitlets/val/labels", "points", ["--fruit-px", "20", *curve]),
    ]
    for name, measure, options in sets:
        labels = DATA / f"{name}.json"
        photos = [labels.parent / image["file_name"] for image in json.loads(labels.read_text())["images"]]
        show(name, measure, labels, run("detect", "--json", *options, *photos))
    show("season-italy", "sizes", ITALY / "truth.csv", run("detect", "--json", "--fruit-px", 95, ITALY))


def fixed_cameras(work: Path) -> None:
    """A tree with no fruit, and one whose fruit is photographed twice in a day."""
    run("replay", DATA / "fruitless", "--data", work / "fruitless")
    sightings = len(run("export", "--all", "--data", work / "fruitless").splitlines()) - 1
    print("fruitless:", json.dumps({"sightings": sightings}))
    run("replay", DATA / "lleida/photos", "--data", work / "lleida", "--fruit-px", 55)
    show("lleida", "repeat", DATA / "lleida/truth.csv", run("export", "--all", "--data", work / "lleida"))


def backtest(_: Path) -> None:
    """What a grower would have read on each day of the Italian season."""
    printed = subprocess.check_output([sys.executable, SHARED / "backtest.py", PROGRAM, ITALY], text=True)
    for line in printed.splitlines():
        print(f"backtest, {json.loads(line)['way']}:", line)


def tracking(work: Path) -> None:
    """Also the grower's path: one calibration on 30 June, and the report's forecast on 1 August."""
    harvested = [float(row["diameter_mm"]) for row in read(ITALY / "calipers.csv") if row["date"] == str(HARVEST)]
    print(f"calipers at harvest: {statistics.mean(harvested):.1f} mm")
    for view in ("high", "low", "full"):
        data, readings = work / view, []
        run("replay", ITALY / view, "--data", data, "--fruit-px", 95)
        seen = list(csv.DictReader(run("export", "--data", data).splitlines()))
        for row in read(ITALY / "truth.csv"):
            name, (x, y) = Path(row["image"]).name, middle(row)
            here = (one for one in seen if one["image"] == name)
            is_found = any(math.dist((x, y), (float(s["x"]), float(s["y"]))) < float(s["radius_px"]) for s in here)
            if name.startswith(f"{view}_2022-06-30") and row["fruit"] != "ball" and row["diameter_mm"] and is_found:
                readings.append({"image": name, "x": str(x), "y": str(y), "diameter_mm": row["diameter_mm"]})
        run("calibrate", "--data", data, "--readings", write(work / "readings.csv", readings))
        print(f"{view}: calibrated with {len(readings)} readings")
        show(f"{view}, tracks", "tracks", ITALY / "truth.csv", run("export", "--data", data))
        print(f"{view}, block forecast on 1 August:", report(data, AUGUST)["forecast"])
        run("replay", ITALY / view, "--data", data, "--tracker", "paper")
        show(f"{view}, paper's filter", "tracks", ITALY / "truth.csv", run("export", "--data", data))


def simulation(work: Path) -> None:
    photos, data = work / "simulated", work / "simulated-data"
    if not (photos / "drops.csv").exists():
        run("simulate", "--out", photos)
    run("replay", photos, "--data", data, "--tracker", "joint")
    exported, truth = run("export", "--data", data), defaultdict(list)
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    show("simulated season", "tracks", photos / "truth.csv", exported)
    for row in read(photos / "truth.csv"):
        truth[row["image"]].append((middle(row), row["fruit"]))
    for row in csv.DictReader(exported.splitlines()):
        gap, fruit = min(
            (math.dist(at, (float(row["x"]), float(row["y"]))), fruit) for at, fruit in truth[row["image"]]
        )
        votes[int(row["fruit_id"])][fruit if gap < float(row["radius_px"]) / 2 else "nothing"] += 1
    drops = {row["fruit"]: date.fromisoformat(row["date"]) for row in read(photos / "drops.csv")}
    delays, wrong = dict[str, int](), set()
    for day in (date.fromisoformat(name[10:20]) for name in sorted(truth)):
        for number in (fruit["number"] for fruit in report(data, day)["fruit"] if fruit["status"] == "dropped"):
            fruit = votes[number].most_common(1)[0][0]
            if drops.get(fruit, date.max) <= day:
                delays.setdefault(fruit, (day - drops[fruit]).days)
            else:
                wrong.add((number, fruit))
    late = [delays.get(fruit) for fruit in drops]
    print(f"days until each drop was reported: {late}; ever called dropped wrongly: {wrong}")
    run("replay", photos, "--data", data, "--tracker", "paper")
    show("simulated season, paper's filter", "tracks", photos / "truth.csv", run("export", "--data", data))


def forecasts(work: Path) -> None:
    def scored(name: str, rows: list[Row], day: date, *options: object, shift: timedelta = timedelta()) -> None:
        file = write(work / "calipers.csv", rows)
        show(
            name, "harvest", file, run("forecast", file, "--as-of", day + shift, "--harvest", HARVEST + shift, *options)
        )

    rows = read(ITALY / "calipers.csv")
    for day in (date(2022, 7, 15), AUGUST, date(2022, 8, 24)):
        scored(f"{day}", rows, day)
        scored(f"{day}, paper's curve", rows, day, "--method", "paper")
    names = list(dict.fromkeys(row["fruit"] for row in rows))
    halves = [[row for row in rows if (names.index(row["fruit"]) < len(names) / 2) == first] for first in (True, False)]
    for half, other in (halves, halves[::-1]):
        scored("a half, with the other as reference", half, AUGUST, "--reference", write(work / "past.csv", other))
    scored("times 0.8", [row | {"diameter_mm": str(0.8 * float(row["diameter_mm"]))} for row in rows], AUGUST)
    shift = timedelta(days=183)
    moved = [row | {"date": str(date.fromisoformat(row["date"]) + shift)} for row in rows]
    scored("six months later", moved, AUGUST, "--bloom", date(2022, 4, 30) + shift, shift=shift)
    for bloom in ("2022-04-15", "2022-05-10"):
        scored(f"bloom given as {bloom}", rows, AUGUST, "--bloom", bloom)


def main() -> None:
    parts: dict[str, Callable[[Path], None]] = {
        part.__name__: part for part in (detection, fixed_cameras, tracking, forecasts, backtest, simulation)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--work", type=Path, help="a folder to keep the seasons in")
    options = parser.parse_args()
    if not DATA.exists():
        raise SystemExit(f"this needs the test data in {DATA}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only or parts:
            parts[name](options.work or Path(scratch))


if __name__ == "__main__":
    main()
