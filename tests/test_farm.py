"""Blocks and farms as a grower sees them, on the demo's farm."""

import datetime
import json
import shutil
import subprocess

import openpyxl
import pytest
from playwright.sync_api import expect

from browsing import act, api_key, change, download, sign_in, words
from harness import Hub, export, orchardcam, query, report, rows

NORTH, DRY, TRIAL = "/blocks/1", "/blocks/2", "/blocks/3"
FORMATS = ("HTML", "PDF", "XLSX", "CSV", "JSON")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm") / "demo"
    assert f"hub --data {folder / 'hub'}" in orchardcam("demo", "--data", folder).stdout
    return folder


@pytest.fixture
def farm(demo, tmp_path, cleanup):
    """A copy of the demo's hub, running."""
    return cleanup.enter_context(Hub(shutil.copytree(demo / "hub", tmp_path / "hub")))


@pytest.fixture
def grower(farm):
    return farm.signed_in("grower", "--farm", "Demo farm")


def get(session, hub, path):
    response = session.get(hub.url + path)
    assert response.status_code == 200, words(response)
    return response


def block_report(session, hub, path=NORTH, options=""):
    return get(session, hub, f"/api/v1{path}/report{options}").json()


def pdf_text(file):
    return " ".join(subprocess.check_output(["pdftotext", "-layout", file, "-"], text=True).split())


def test_the_demo_says_it_is_simulated_and_spares_real_data(demo, data):
    assert "no demo made" in orchardcam("demo", "--data", data, status=1).stderr
    page = (demo / "report.html").read_text()
    assert "Simulated scene" in page and page.count("<polygon") > 18


def test_the_demo_takes_your_own_photos_and_replaces_itself(photo, tmp_path):
    (tmp_path / "photos").mkdir()
    shutil.copy(photo, tmp_path / "photos")
    for _ in range(2):
        orchardcam("demo", "--data", tmp_path / "demo", "--photos", tmp_path / "photos", "--fruit-px", 45)
    page = (tmp_path / "demo/report.html").read_text()
    assert "Simulated scene" not in page and page.count("<polygon") > 15


def test_the_dry_block_comes_first_and_forecasts_hold_the_drawn_fruit(demo, farm, grower):
    blocks = get(api_key(grower, farm), farm, "/api/v1/blocks").json()
    assert (blocks[0]["name"], blocks[0]["call"], blocks[0]["verdict"]) == ("Gravel bank", "go", "under")
    assert [block["call"] for block in blocks].count("go") == 1 and all(block["simulated"] for block in blocks)
    truth = rows((demo / "simulated/truth.csv").read_text())
    for block in blocks:
        trees = [row for row in truth if row["block"] == block["name"]]
        today, harvest = (sum(float(row[key]) for row in trees) / len(trees) for key in ("diameter_mm", "harvest_mm"))
        assert block["diameter"] == pytest.approx(today, rel=0.03)
        if block is not blocks[0]:
            assert block["forecast"]["diameter_mm"] == pytest.approx(harvest, rel=0.03)
            assert block["forecast"]["low_mm"] < harvest < block["forecast"]["high_mm"]
        # The list comes from stored summaries, and the report from the units' own data.
        whole = block_report(grower, farm, f"/blocks/{block['id']}")
        assert {key: whole[key] for key in block} == block


@pytest.mark.xfail(strict=True, reason="the drawn drought lasts until harvest, and the forecast expects it to ease")
def test_the_dry_blocks_range_holds_the_drawn_fruit(demo, farm, grower):
    truth = rows((demo / "simulated/truth.csv").read_text())
    trees = [float(row["harvest_mm"]) for row in truth if row["block"] == "Gravel bank"]
    forecast = block_report(grower, farm, DRY)["forecast"]
    assert forecast["low_mm"] < sum(trees) / len(trees) < forecast["high_mm"]


@pytest.mark.parametrize("width", [390, 1280])
def test_a_grower_finds_the_dry_block_and_every_page_fits(browser, farm, grower, width):
    page = sign_in(browser, farm, "/", width)
    errors = []
    page.on("console", lambda message: errors.append(message.text))
    expect(page.locator("h2.group").first).to_have_text("Go today")
    expect(page.locator(".block svg")).to_have_count(3)
    page.locator(".block").first.click()
    expect(page.locator("h1")).to_have_text("Gravel bank")
    expect(page.locator(".answer h2")).to_have_text("Under target")
    growth = page.get_by_role("img", name="Growth a day")
    for key in ("Needed for target", "Irrigated", "Thinned", "Sprayed"):
        expect(growth).to_contain_text(key)
    expect(growth.locator(".work")).to_have_count(12)
    page.get_by_role("link", name="gravel-1").click()
    expect(page.locator(".photo")).to_be_visible()

    for path in ("/", DRY, TRIAL, DRY + "/plan", "/farms/1", "/farms/1/trial", "/farms/1/packing", "/units/1"):
        assert page.goto(farm.url + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert not errors


@pytest.mark.parametrize(("units", "per_unit", "decimals"), [("mm", 1, 1), ("inches", 25.4, 2)])
def test_a_blocks_page_and_downloads_agree(browser, farm, grower, tmp_path, units, per_unit, decimals):
    page = sign_in(browser, farm, "/")
    page.goto(f"{farm.url}{DRY}?units={units}")
    files = {label: download(page, label, tmp_path) for label in FORMATS}
    whole = json.loads(files["JSON"].read_text())
    forecast, classes = whole["forecast"], whole["packout"]["classes"]
    assert whole["units"] == units
    assert [(one["name"], one["share"]) for one in whole["size_classes"]] == [
        (one["name"], pytest.approx(one["share"]["value"], abs=1e-5)) for one in classes
    ]

    lengths = [whole["diameter"], forecast["diameter_mm"], forecast["low_mm"], forecast["high_mm"], whole["target_mm"]]
    shown = [f"{length / per_unit:.{decimals}f}" for length in lengths]
    ranges = [
        "{low:.{0}f} to {high:.{0}f}".format(int(whole["packout"][key]["value"] < 50), **one[key])
        for one in [*classes, whole["packout"]]
        for key in ("tonnes", "bins")
    ]
    for text in (page.locator("main").inner_text(), files["HTML"].read_text(), pdf_text(files["PDF"])):
        assert [figure for figure in ["Under target", *shown, *ranges] if figure not in text] == []

    header, *cells = openpyxl.load_workbook(files["XLSX"])["Block"].values
    for table in (rows(files["CSV"].read_text()), [dict(zip(header, row, strict=True)) for row in cells]):
        columns = ("diameter", "forecast", "forecast_low", "forecast_high", "target")
        assert [float(table[0][column]) for column in columns] == list(map(float, shown))
        tonnes = {row["name"]: float(row["tonnes"]) for row in table if row["part"] == "class"}
        assert tonnes == pytest.approx({one["name"]: one["tonnes"]["value"] for one in classes}, abs=1e-3)


def test_a_farms_packout_is_its_blocks_in_its_own_classes(browser, farm, grower, tmp_path):
    page = sign_in(browser, farm, "/farms/1/packing", 390)
    page.get_by_label("Fruit in a bin").fill("250")
    page.get_by_label("Class 1").fill("=Premium")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("needs both a name and a size")
    page.get_by_label("From, mm").first.fill("77,5")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Farm report").click()

    files = {label: download(page, label, tmp_path) for label in FORMATS}
    whole = json.loads(files["JSON"].read_text())
    packout = whole["packout"]
    assert [(one["name"], one["least_mm"]) for one in packout["classes"]] == [("smaller", 0), ("=Premium", 77.5)]
    blocks = [block_report(grower, farm, path)["packout"]["tonnes"] for path in (NORTH, DRY, TRIAL)]
    assert packout["tonnes"]["value"] == pytest.approx(sum(block["value"] for block in blocks))
    assert packout["bins"]["value"] == pytest.approx(4 * packout["tonnes"]["value"])
    total = "{low:.0f} to {high:.0f}".format(**packout["tonnes"])
    assert total in pdf_text(files["PDF"]) and total in page.locator("main").inner_text()
    table = rows(files["CSV"].read_text())
    assert (table[0]["block"], float(table[0]["tonnes"])) == (
        "Gravel bank",
        pytest.approx(blocks[1]["value"], abs=1e-3),
    )
    assert openpyxl.load_workbook(files["XLSX"])["Packout"]["C3"].data_type == "s"
    assert get(grower, farm, "/api/v1/units/1/report").json()["size_classes"][-1]["name"] == "=Premium"


def test_tonnes_need_this_seasons_crop_load(farm, grower):
    before = block_report(grower, farm)["packout"]["tonnes"]["value"]
    [(counted_on,)] = query(farm.folder / "hub.db", "SELECT counted_on FROM crop_loads WHERE block_id = 1")
    act(grower, farm, NORTH + "/plan", "remove_load", id=counted_on)
    today = datetime.datetime.now(datetime.UTC).date()
    act(grower, farm, NORTH + "/plan", "load", fruit=500, date=today - datetime.timedelta(365))
    whole = block_report(grower, farm)
    assert whole["packout"]["tonnes"] is None and sum(one["share"] for one in whole["size_classes"]) > 0.98
    assert "For tonnes and bins" in words(get(grower, farm, NORTH))
    assert "2 of 3" in words(get(grower, farm, "/farms/1"))

    assert "1,200" in act(grower, farm, NORTH + "/plan", "load", 400, fruit="1,200", date=today).text
    act(grower, farm, NORTH + "/plan", "load", fruit=190, date=today)
    assert block_report(grower, farm)["packout"]["tonnes"]["value"] == pytest.approx(2 * before)


def test_a_plan_reaches_a_unit_that_is_added_later(browser, farm, grower, demo, tmp_path):
    page = sign_in(browser, farm, NORTH + "/plan", 390)
    page.get_by_label("Target size").fill("91,5")
    page.get_by_role("button", name="Save plan").click()
    expect(page.get_by_role("status")).to_contain_text("91.5 mm")
    farm.enrol("Demo farm", "North", "north-4")
    whole = block_report(grower, farm)
    assert (whole["target_mm"], whole["verdict"]) == (91.5, "under")
    assert [unit["pooled"] for unit in whole["members"]] == [True, True, True, False]
    assert 'value="91.5"' in get(grower, farm, "/units/8/entries").text


def test_one_tree_leaves_its_block_less_sure_than_itself(farm, grower):
    three = block_report(grower, farm)["forecast"]
    for unit in (2, 3):
        farm.task("revoke", unit)
    whole, tree = block_report(grower, farm), get(grower, farm, "/api/v1/units/1/report").json()["forecast"]
    block = whole["forecast"]
    assert block["diameter_mm"] == pytest.approx(tree["diameter_mm"])
    assert block["low_mm"] < tree["low_mm"] and block["high_mm"] > tree["high_mm"]
    assert block["high_mm"] - block["low_mm"] > three["high_mm"] - three["low_mm"]
    assert whole["doubt_with_another_unit"] < block["high_mm"] - block["diameter_mm"]
    assert "A unit on another tree would narrow it" in words(get(grower, farm, NORTH))


def test_trouble_with_a_unit_is_shown_apart_from_the_crop(browser, farm, grower):
    change(farm.folder / "hub.db", "UPDATE units SET heard_at = heard_at - 5 * 86400, by_hand = 0 WHERE id = 2")
    page = sign_in(browser, farm, "/", 390)
    expect(page.locator("ul.units li")).to_contain_text(["No word from the unit"])
    expect(page.locator(".block", has_text="No word")).to_have_count(0)
    expect(page.locator(".block.go")).to_have_count(1)


def test_a_trial_compares_trees_and_the_tidy_table_gives_the_reports_mean(farm, grower):
    name = "<b>Kaolin</b>"
    act(grower, farm, NORTH + "/plan", "treatments", treatment_1="control", treatment_2=name, treatment_3=name)
    treatments = get(grower, farm, "/farms/1/trial/download/json").json()["treatments"]
    assert [(one["name"].lower(), one["trees"]) for one in treatments] == [
        ("control", 2),
        (name.lower(), 2),
        ("thinned hard", 1),
    ]
    assert not treatments[1]["surely_differs"] and treatments[2]["difference"]["diameter_mm"] > 2
    page = get(grower, farm, "/farms/1/trial")
    assert name in words(page) and name not in page.text

    table = rows(get(grower, farm, "/farms/1/fruit.csv").text)
    assert len({(row["unit"], row["fruit_id"], row["date"]) for row in table}) == len(table) > 1500
    unit = get(grower, farm, "/api/v1/units/2/report").json()
    last = [
        row for row in table if (row["unit"], row["date"], row["counted"]) == ("north-2", unit["measured_on"], "true")
    ]
    assert len(last) == unit["fruit_count"] and {(row["block"], row["treatment"]) for row in last} == {("North", name)}
    assert sum(float(row["diameter"]) for row in last) / len(last) == pytest.approx(unit["diameter"], abs=0.01)


def test_an_export_says_which_fruit_the_report_counts(demo):
    table = rows(export(demo, "--all"))
    whole = report(demo, table[-1]["taken_at"][:10])
    exported = {int(row["fruit_id"]): (row["status"], row["counted"] == "true") for row in table if row["fruit_id"]}
    assert all(exported[fruit["number"]] == (fruit["status"], fruit["counted"]) for fruit in whole["fruit"])
    latest = {row["fruit_id"]: float(row["diameter_mm"]) for row in table if row["counted"] == "true"}
    assert len(latest) == whole["fruit_count"]
    assert sum(latest.values()) / len(latest) == pytest.approx(whole["diameter"], abs=0.3)


def test_a_picture_that_has_not_arrived_shows_as_waiting(browser, farm, grower):
    latest = "SELECT name FROM pictures WHERE kind = 'preview' ORDER BY rowid DESC LIMIT 1"
    [(name,)] = query(farm.replica(), latest)
    change(farm.replica(), f"UPDATE pictures SET delivered = NULL WHERE name = '{name}'")
    (farm.folder / "pictures/1" / name).unlink()
    page = sign_in(browser, farm, "/units/1", 390)
    expect(page.locator("main")).to_contain_text("Waiting for the picture")
    assert page.request.get(farm.url + page.locator(".photo image").get_attribute("href")).ok
    change(farm.replica(), "UPDATE pictures SET delivered = NULL")
    page.reload()
    expect(page.locator("main")).to_contain_text("Waiting for the picture")
    expect(page.locator(".photo")).to_have_count(0)
