"""What people enter: on the hub's Enter page, and with `note`."""

import os
import re

import pytest
from playwright.sync_api import expect

from browsing import act, sign_in, words
from harness import orchardcam, query, report, rows

DAY = "2026-09-16"
ENTER = f"/units/1/entries?date={DAY}"


def fruit_of(data, day=DAY):
    return {fruit["number"]: fruit for fruit in report(data, day)["fruit"]}


def test_corrections_apply_survive_tracking_again_and_can_be_taken_back(calibrated, photos):
    def note(*arguments, status=0):
        return orchardcam("note", *arguments, "--data", calibrated, "--date", DAY, status=status)

    before = fruit_of(calibrated)
    leaf, neighbours, fallen, one, twin = [number for number, fruit in before.items() if fruit["counted"]][:5]
    assert note("not-a-fruit", "--fruit", leaf).stdout == f"Saved: Fruit {leaf} is not a fruit.\n"
    note("not-on-this-tree", "--fruit", neighbours)
    note("dropped", "--fruit", fallen)
    note("same-as", "--fruit", one, "--other", twin)
    note("irrigation", "--remark", "20 mm")
    assert "another fruit" in note("same-as", "--fruit", one, "--other", one, status=1).stderr
    assert "fruit 9999" in note("dropped", "--fruit", 9999, status=1).stderr

    orchardcam("replay", photos, "--data", calibrated, "--tracker", "paper")
    orchardcam("replay", photos, "--data", calibrated, "--tracker", "joint")
    after = fruit_of(calibrated)
    assert [after[n]["status"] for n in (leaf, neighbours, fallen)] == ["not_a_fruit", "next_row", "dropped"]
    assert (one in after) != (twin in after)
    note("still-hanging", "--fruit", fallen)
    assert fruit_of(calibrated)[fallen]["status"] != "dropped"

    listed = note("list").stdout
    assert "Irrigated on 16 September 2026: 20 mm" in listed
    entry = re.search(r"(\w+)  Fruit \d+ is not a fruit", listed)[1]
    note("withdraw", "--id", entry)
    assert fruit_of(calibrated)[leaf]["counted"]
    note("undo", "--id", entry)
    assert not fruit_of(calibrated)[leaf]["counted"]


def tap(page, number):
    page.locator("#orchard").scroll_into_view_if_needed()
    box = page.locator(f"[data-mark='{number}'] polygon").bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def pinch(page, *gaps):
    """Two fingers on the photo, this many pixels apart in turn."""
    box, session = page.locator("#orchard").bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for step, gap in enumerate(gaps):
        fingers = [{"x": x + side * gap / 2, "y": y, "id": side + 1} for side in (-1, 1)]
        session.send(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": fingers}
        )
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


@pytest.mark.parametrize("width", [390, 1280])
def test_measuring_under_the_tree(width, browser, hub, calibrated):
    sizes = {number: fruit["diameter"] for number, fruit in fruit_of(calibrated).items()}
    orchardcam("calibrate", "--data", calibrated, "--clear")
    hub.receive(calibrated, hub.enrol())
    hub.signed_in("grower", "--farm", "Hill")
    page = sign_in(browser, hub, "/", width)
    errors = []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.goto(hub.url + ENTER)
    number, diameter, said = (
        page.get_by_label("Fruit number"),
        page.get_by_label("Diameter"),
        page.get_by_role("status"),
    )

    def look(name):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/enter-{name}-{width}.png", full_page=True)

    expect(page.locator(".suggested")).to_have_count(8)
    assert min(label.bounding_box()["height"] for label in page.locator("#orchard text:visible").all()) >= 14
    look("first")
    tapped = page.locator(".suggested:not(.chosen)").last.get_attribute("data-mark")
    small = page.locator(f"[data-mark='{tapped}'] polygon").bounding_box()["width"]
    tap(page, tapped)
    expect(number).to_have_value(tapped)
    press(page, "Zoom in")
    assert page.locator(".chosen polygon").bounding_box()["width"] > 1.5 * small
    assert page.locator("#closeup polygon").bounding_box()["width"] > 40
    zoomed = page.locator(".chosen polygon").bounding_box()["width"]
    pinch(page, 120, 60)
    assert page.locator(".chosen polygon").bounding_box()["width"] < 0.8 * zoomed

    diameter.fill("7o")
    press(page, "Save reading")
    expect(page.get_by_role("alert")).to_contain_text('"7o"')
    assert (number.input_value(), diameter.input_value()) == (tapped, "7o")
    look("refused")

    measured = []
    for _ in range(5):
        measured.append(int(number.input_value()))
        diameter.fill(f"{sizes[measured[-1]]:.1f}".replace(".", ","))
        press(page, "Save reading")
        expect(said).to_contain_text(f"Fruit {measured[-1]} measured {sizes[measured[-1]]:.1f} mm on 16 September")
    expect(said).to_contain_text("mean size")
    assert len(set(measured)) == page.locator("#orchard .measured").count() == 5
    look("saved")

    slipped = int(number.input_value())
    diameter.fill(f"{sizes[slipped] / 10:.1f}")
    press(page, "Save reading")
    expect(page.locator(".query")).to_contain_text(f"fruit {slipped}")
    expect(number).to_have_value(str(slipped))
    look("queried")
    diameter.fill(f"{sizes[slipped]:.1f}")
    press(page, "Save reading")
    expect(said).to_contain_text("in place of")
    expect(page.locator(".query")).to_have_count(0)

    press(page, "All")
    tap(page, measured[0])
    page.get_by_text("Correct this fruit").click()
    page.get_by_label("The same fruit as another").check()
    press(page, "All")
    tap(page, measured[1])
    expect(page.get_by_label("Tap the other")).to_have_value(str(measured[1]))
    look("correcting")
    page.get_by_label("Not a fruit").check()
    press(page, "Save correction")
    expect(said).to_contain_text(f"Fruit {measured[0]} is not a fruit")
    expect(page.locator("#entered li").first).to_contain_text("by grower")

    press(page, "Withdraw")
    expect(page.get_by_role("heading")).to_have_text("Withdraw this entry?")
    press(page, "Withdraw")
    expect(said).to_contain_text("Withdrawn: Fruit")
    look("withdrawn")
    press(page, "Undo that withdrawal")
    expect(said).to_contain_text("Restored: Fruit")
    assert errors == []


def test_inches_are_remembered_and_other_entries_are_saved_as_typed(hub, calibrated):
    hub.receive(calibrated, hub.enrol())
    grower, other = (hub.signed_in(name, "--farm", "Hill") for name in ("grower", "other"))
    grower.get(hub.url + "/units/1?units=inches")
    assert "Diameter, in" in grower.get(hub.url + ENTER).text
    assert "Diameter, mm" in other.get(hub.url + ENTER).text
    assert rows(grower.get(f"{hub.url}/units/1/download/csv?date={DAY}").text)[0]["unit"] == "in"

    assert "target 3.25 in" in words(act(grower, hub, ENTER, "plan", target="3,25"))
    assert "balls of 2.50 in, 10.00 ft" in words(act(grower, hub, ENTER, "scale", ball="2.5", distance="10"))
    assert "balls of 63.5 mm, 3.05 m" in words(other.get(hub.url + ENTER))
    [(ball, metres)] = query(
        hub.replica(),
        "SELECT note ->> '$.plan.ball_mm', note ->> '$.plan.distance_m' FROM notes WHERE note LIKE '%ball%'",
    )
    assert (ball, metres) == pytest.approx((63.5, 3.048))

    sprayed = act(grower, hub, ENTER, "work", work="spray", date=DAY, remark="<b>calcium</b>")
    assert "Sprayed on 16 September 2026: &lt;b&gt;calcium" in sprayed.text
    refused = act(grower, hub, ENTER, "plan", 400, target="3", bloom="2026-10-01", harvest="2026-05-01")
    assert "must come after bloom" in words(refused) and 'value="2026-10-01"' in refused.text
