"""Tables of caliper readings, through forecast and calibrate."""

import datetime

import openpyxl
import pytest

from harness import middle, orchardcam, query, report, rows

DAYS = ["2026-06-30", "2026-07-08", "2026-07-15", "2026-07-22", "2026-08-01"]
GROWTH = [0.77, 0.835, 0.89, 0.935, 1]
# Whole hundredths of an inch, so that every unit gives the same millimetres.
SIZES = [[round(last * share / 0.254) * 0.254 for share in GROWTH] for last in (65, 69, 61.5, 66, 64, 67.5)]
READINGS = [(n, day, mm) for n, sizes in enumerate(SIZES, 1) for day, mm in zip(DAYS, sizes, strict=True)]


def table(header, lines, separator=","):
    return "\n".join(separator.join(map(str, line)) for line in [header.split(","), *lines])


CLEAN = table("fruit,date,diameter_mm", [(n, day, f"{mm:.3f}") for n, day, mm in READINGS])
WIDE = table(
    "fruit,tree," + ",".join("/".join(reversed(day.split("-"))) for day in DAYS),
    [(n, 1, *(f"{mm:.3f}".replace(".", ",") for mm in sizes)) for n, sizes in enumerate(SIZES, 1)],
    ";",
)
INCHES = table("fruit,date,diameter_in", [(n, day, f"{mm / 25.4:.2f}") for n, day, mm in READINGS])
TREES = table("tree,fruit,date,diameter_mm", [((n + 2) // 3, (n - 1) % 3 + 1, day, mm) for n, day, mm in READINGS])


def forecast(file, text=None, *options):
    if text:
        file.write_text(text)
    dates = ["--as-of", DAYS[-1], "--harvest", "2026-10-12", "--bloom", "2026-04-20"]
    return orchardcam("forecast", file, *dates, *options)


def figures(done):
    return [float(row[column]) for row in rows(done.stdout) for column in ("diameter_mm", "low_mm", "high_mm")]


def workbook(file, header, lines):
    book = openpyxl.Workbook()
    for line in [header.split(","), *lines]:
        book.active.append(line)
    book.save(file)
    return file


def test_every_form_gives_the_same_forecast(tmp_path):
    file = tmp_path / "readings.csv"
    clean = pytest.approx(figures(forecast(file, CLEAN)), abs=0.011)
    assert len(clean.expected) == 18
    for text in (WIDE, INCHES, TREES):
        assert figures(forecast(file, text)) == clean
    assert forecast(file, WIDE).stdout.startswith("fruit,diameter_mm,low_mm,high_mm\n1,")
    assert [row["tree"] + row["fruit"] for row in rows(forecast(file, TREES).stdout)] == [
        "11",
        "12",
        "13",
        "21",
        "22",
        "23",
    ]
    dated = [(n, datetime.date.fromisoformat(day), mm) for n, day, mm in READINGS]
    assert figures(forecast(workbook(tmp_path / "book.xlsx", "Fruit,Date,Diameter (mm)", dated))) == clean


def test_a_reference_takes_the_same_forms(tmp_path):
    days = ["2025-06-20", "2025-07-15", "2025-08-10", "2025-09-10", "2025-10-14"]
    seasons = [[size * last for size in (0.5, 0.65, 0.8, 0.93, 1)] for last in (70, 75, 80)]
    lines = [(n, *pair) for n, sizes in enumerate(seasons) for pair in zip(days, sizes, strict=True)]
    (tmp_path / "past.csv").write_text(table("fruit,date,diameter_mm", lines))
    lines = [(tree, 1, *(mm / 10 for mm in sizes)) for tree, sizes in enumerate(seasons)]
    workbook(tmp_path / "past.xlsx", "tree,fruit," + ",".join(f"{day} (cm)" for day in days), lines)
    long, wide = (
        figures(forecast(tmp_path / "readings.csv", CLEAN, "--crop", "pear", "--reference", tmp_path / name))
        for name in ("past.csv", "past.xlsx")
    )
    assert long and wide == pytest.approx(long, abs=0.011)


@pytest.mark.parametrize("slip", ["6.5024", "95.024", "56.024", "2.56"])
def test_a_slip_is_named_by_its_line_and_moves_no_forecast_by_a_millimetre(slip, tmp_path):
    file = tmp_path / "readings.csv"
    clean, slipped = forecast(file, CLEAN), forecast(file, CLEAN.replace("65.024", slip))
    assert "line 6" in slipped.stderr and "set aside" in slipped.stderr and "set aside" not in clean.stderr
    assert figures(slipped)[::3] == pytest.approx(figures(clean)[::3], abs=1)


def test_calibrate_names_slips_skips_gaps_and_takes_the_later_reading(data, photos, photo, tmp_path):
    truth = [row for row in rows((photos / "truth.csv").read_text()) if row["image"] == photo.name]
    truth = sorted(truth, key=lambda row: -float(row["visible"]))[:10]
    lines = [[photo.name, *middle(row), float(row["diameter_mm"])] for row in truth]

    def calibrate(file):
        orchardcam("calibrate", "--data", data, "--clear")
        remarks = orchardcam("calibrate", "--data", data, "--readings", file).stderr
        return report(data, "2026-09-16")["diameter"], remarks

    def csv(lines):
        (tmp_path / "r.csv").write_text(table("image,x,y,diameter_mm", lines))
        return tmp_path / "r.csv"

    clean, remarks = calibrate(csv(lines))
    assert "line" not in remarks
    entries = query(data / "orchard.db", "SELECT id FROM notes")
    orchardcam("calibrate", "--data", data, "--readings", csv(lines))
    assert query(data / "orchard.db", "SELECT id FROM notes") == entries

    inches = [[*line[:3], line[3] / 25.4] for line in lines]
    assert calibrate(workbook(tmp_path / "r.xlsx", "Image,X,Y,Diameter (in)", inches))[0] == pytest.approx(clean, 1e-3)
    mended, remarks = calibrate(csv([[*lines[0][:3], 20], [*lines[1][:3], "n/a"], *lines]))
    assert mended == pytest.approx(clean, 1e-3) and "line 4 replaces" in remarks
    slipped, remarks = calibrate(csv([lines[0], [*lines[1][:3], lines[1][3] / 10], *lines[2:]]))
    assert slipped == pytest.approx(clean, abs=1) and "line 3" in remarks and "set aside" in remarks
