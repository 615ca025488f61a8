"""An administrator's and a technician's pages, in a browser."""

import re
import tomllib

import pytest
from playwright.sync_api import expect

from browsing import act, api_key, change, download, sign_in, token_status, words
from harness import query

LONG_NAME = "Azienda Agricola Fratelli Castellani della Valle Superiore"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("width", [390, 1280])
def test_enrolling_and_asking_first(browser, hub, width, tmp_path):
    hub.signed_in("admin", "--admin")
    page = sign_in(browser, hub, "/admin/farms", width, name="admin")
    errors = []
    page.on("console", lambda message: errors.append(message.text))
    page.get_by_label("New farm's name").fill(LONG_NAME)
    press(page, "Add farm")
    expect(page.get_by_role("status")).to_have_text(f"{LONG_NAME} is added.")
    page.reload()
    expect(page.get_by_role("status")).to_have_count(0)

    page.get_by_role("link", name="Units", exact=True).click()
    form = page.locator("details form")
    form.get_by_label("Farm").select_option(LONG_NAME)
    for label, value in {"Block": "North", "Unit's name": "north-1", "APN": "iot", "Time zone": "Europe/Rome"}.items():
        form.get_by_label(label).fill(value)
    press(page, "Enrol")
    file = download(page, "Download orchardcam.txt", tmp_path)
    token = page.locator("#secret").inner_text()
    assert file.name == "orchardcam.txt" and tomllib.loads(file.read_text()) == {
        "unit": {"name": "north-1"},
        "hub": {"url": hub.url, "token": token},
        "modem": {"apn": "iot"},
        "place": {"time_zone": "Europe/Rome"},
    }

    grower = hub.signed_in("grower", "--farm", LONG_NAME)
    key = api_key(grower, hub, "packhouse")
    questions = [
        ("/units/1/manage", "New token", "north-1", "north-1 has a new token"),
        ("/units/1/manage", "Revoke", "north-1", "no longer works"),
        ("/admin/people/2", "Reset access", "packhouse", "grower is invited"),
        ("/admin/people/2", "Remove", "grower", "grower is removed"),
    ]
    for path, button, named, _ in questions:
        page.goto(hub.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        press(page, button)
        expect(page.locator(".card p")).to_contain_text(re.compile(f"{named}.*stop|stop.*{named}"))
        page.get_by_role("link", name="Cancel").click()
        assert token_status(hub, token) == 200 and key.get(hub.url + "/api/v1/units").ok
    for path, button, _, answer in questions:
        page.goto(hub.url + path)
        press(page, button)
        press(page, button)
        expect(page.locator("main")).to_contain_text(answer)
    assert token_status(hub, token) == 401 and not key.get(hub.url + "/api/v1/units").ok
    for path in ("/units", "/admin", "/admin/farms", "/admin/farms/1", "/admin/changes", "/keys"):
        page.goto(hub.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert not errors


def test_ten_thousand_units_are_searched_a_page_at_a_time(hub):
    admin = hub.signed_in("admin", "--admin")
    count = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
    change(
        hub.folder / "hub.db",
        f"""{count.format(99)} INSERT INTO farms (name) SELECT 'Farm ' || i FROM n;
            {count.format(999)} INSERT INTO blocks (farm_id, name) SELECT i / 10 + 1, 'Öl ' || (i % 10) FROM n;
            {count.format(9999)} INSERT INTO units (farm_id, block_id, name, token, heard_at)
                SELECT i / 100 + 1, i / 10 + 1, 'cam-' || i, iif(i % 1000 = 7, NULL, i), iif(i = 42, 1, NULL) FROM n""",
    )

    def found(search):
        response = admin.get(hub.url + "/units?" + search)
        assert len(response.content) < 50_000
        return re.findall(r"cam-(\d+)</a>", response.text)

    assert len(found("")) == 50 and "1 to 50 of 10000" in words(admin.get(hub.url + "/units"))
    assert sorted(map(int, found("farm=Farm+1") + found("farm=Farm+1&page=2"))) == list(range(100, 200))
    assert found("farm=Farm+3&block=öL+2") == [str(number) for number in range(320, 330)]
    assert found("name=CAM-9876") == ["9876"] and found("state=silent") == ["42"]
    assert len(found("state=revoked")) == 10 and found("state=revoked&farm=Farm+20") == ["2007"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[schedule]\nevry = '2h'", "evry"),
        ("[schedule]\nevery = 'never'", "schedule.every"),
        ("[hub]\nurl = 'https://hub.example.org'", "hub.url"),
        ("[block]\ntarget_mm = 8000", "target_mm"),
        ("[block", "line 1"),
    ],
)
def test_settings_are_checked_as_they_are_sent(hub, settings, cause):
    hub.enrol()
    fitter = hub.signed_in("fitter", "--farm", "Hill", "--technician")
    refusal = act(fitter, hub, "/units/1/technician", "settings", status=400, settings=settings)
    assert cause in re.search('role="alert">(.*?)</p>', refusal.text, re.DOTALL)[1] and settings in words(refusal)
    assert query(hub.folder / "hub.db", "SELECT * FROM orders") == []
