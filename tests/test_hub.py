import base64
import http.server
import json
import os
import shutil
import socketserver
import subprocess
import threading
import time

import openpyxl
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from harness import PASSWORD, Hub, Unit, certificate, eventually, orchardcam, query, report, rows, secret

DAY = "2026-09-16"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), chromium_sandbox=False)


def sign_in(browser, hub, path, width=1280):
    page = browser.new_page(viewport={"width": width, "height": 844}, has_touch=True)
    page.goto(hub.url + path)
    page.get_by_label("Name").fill("grower")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    return page


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=label, exact=True).click()
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename


@pytest.mark.parametrize("width", [390, 1280])
def test_a_grower_reads_taps_and_downloads(browser, hub, calibrated, width, tmp_path):
    hub.receive(calibrated, hub.enrol(), "[block]\nname = 'North'\ntarget_mm = 95")
    hub.signed_in("grower", "--farm", "Hill")
    page = sign_in(browser, hub, "/units/1", width)
    addresses, errors = [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.get_by_label("Another day").fill(DAY)
    page.get_by_role("button", name="Show").click()
    expect(page.locator(".answer h2")).to_have_text("Under target")
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    fruit = page.locator(".photo [data-fruit]").first
    fruit.locator("text").tap()
    expect(page.locator("dialog h2")).to_contain_text(f"Fruit {fruit.get_attribute('data-fruit')}:")
    assert page.locator("dialog circle").count() > 3 and page.locator("dialog figure").count() > 3
    page.get_by_role("button", name="Close").click()
    assert not errors and all(address.startswith(hub.url) for address in addresses)

    files = {label: download(page, label, tmp_path) for label in ("HTML", "PDF", "XLSX", "CSV", "JSON")}
    assert "Under target" in subprocess.check_output(["pdftotext", files["PDF"], "-"], text=True)
    assert openpyxl.load_workbook(files["XLSX"])["Fruit"]["F2"].value == float(
        rows(files["CSV"].read_text())[0]["diameter"]
    )
    assert json.loads(files["JSON"].read_text()) == report(calibrated, DAY)
    orchardcam("report", "--data", calibrated, "--date", DAY, "--out", tmp_path / "own.html")
    assert files["HTML"].read_text() == (tmp_path / "own.html").read_text()


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "=1+1"])
def test_names_stay_text(browser, hub, calibrated, name, tmp_path):
    hub.receive(calibrated, hub.enrol(name, name, name), f"[block]\nname = '{name}'\nvariety = '{name}'")
    hub.signed_in("grower", "--admin")
    page = sign_in(browser, hub, "/")
    for path in ("/", "/admin", "/units/1/entries", "/units/1/technician", "/units/1"):
        page.goto(hub.url + path)
        expect(page.locator("body")).to_contain_text(name)
        assert (
            "<script>alert"
            not in requests.get(hub.url + path, cookies={c["name"]: c["value"] for c in page.context.cookies()}).text
        )
    assert rows(download(page, "CSV", tmp_path).read_text())[0]["block"] == ("'=1+1" if name == "=1+1" else name)
    cell = openpyxl.load_workbook(download(page, "XLSX", tmp_path))["Summary"]["A1"]
    assert (cell.value, cell.data_type) == (name, "s")
    assert name in subprocess.check_output(["pdftotext", download(page, "PDF", tmp_path), "-"], text=True)


def test_nobody_sees_another_farm(hub, data):
    token = hub.enrol()
    hub.receive(data, token)
    hub.enrol("Vale", "South", "two")
    owner, other = hub.signed_in("owner", "--farm", "Hill"), hub.signed_in("other", "--farm", "Vale")
    key = {"Authorization": "Bearer " + secret(other.post(hub.url + "/key"))}
    picture = next((data / "pictures").iterdir()).name
    paths = ["/units/1" + part for part in ("", "/entries", "/technician", "/download/csv", f"/pictures/{picture}")]
    for path in [*paths, "/api/v1/units/1/report"]:
        assert owner.get(hub.url + path).status_code == 200
        assert other.get(hub.url + path).status_code == requests.get(hub.url + path, headers=key).status_code == 404
        for headers in ({}, {"Authorization": f"Bearer {token}"}):
            assert requests.get(hub.url + path, headers=headers, allow_redirects=False).status_code in (303, 401)
    assert other.get(f"{hub.url}/units/2/pictures/..%2F1%2F{picture}").status_code == 404
    assert [unit["farm"] for unit in requests.get(hub.url + "/api/v1/units", headers=key).json()] == ["Vale"]
    assert "Hill" not in other.get(hub.url).text

    pick = {"action": "work", "work": "pick", "date": DAY}
    assert other.post(hub.url + "/units/1/entries", pick).status_code == 404
    assert other.post(hub.url + "/admin", {"action": "revoke", "id": 1}).status_code == 404
    assert (
        owner.post(hub.url + "/units/1/entries", pick, headers={"Origin": "https://elsewhere.example"}).status_code
        == 403
    )
    assert query(hub.replica(), "SELECT * FROM notes") == []


def test_invitations_resets_limits_and_secrets(hub):
    admin, grower = requests.Session(), requests.Session()
    first_link = (hub.folder / "first-sign-in.txt").read_text().strip()
    admin.post(first_link, {"password": PASSWORD}).raise_for_status()
    token = secret(admin.post(hub.url + "/admin", {"action": "enrol", "farm": "Hill", "block": "North", "name": "one"}))
    link = secret(admin.post(hub.url + "/admin", {"action": "invite", "name": "grower", "farm": "Hill"}))
    assert grower.post(link, {"password": "short"}).status_code == 400
    assert "North" in grower.post(link, {"password": PASSWORD}).text
    assert requests.post(link, {"password": PASSWORD}).status_code == 400

    stored = b"".join(file.read_bytes() for file in [hub.log, *hub.folder.glob("hub.db*")])
    for hidden in (PASSWORD, token, link[-32:], first_link[-32:], grower.cookies["orchardcam"]):
        assert hidden.encode() not in stored
    admin.post(hub.url + "/admin", {"action": "reset", "id": 2})
    assert grower.get(hub.url + "/api/v1/units").status_code == 401
    attempts = [
        requests.post(hub.url + "/sign-in", {"name": "admin", "password": word}).status_code
        for word in ["wrong"] * 8 + [PASSWORD]
    ]
    assert attempts == [401] * 8 + [429]


def test_entries_and_settings_reach_the_unit_and_refusals_show(browser, hub, unit):
    unit.start("at = ['00:00']")
    eventually(lambda: query(hub.replica(), "SELECT 1 FROM pictures WHERE kind = 'preview' AND delivered"))
    hub.signed_in("grower", "--farm", "Hill")
    page = sign_in(browser, hub, "/units/1/entries")
    for fields, button in [
        ({"Target size": "80,5"}, "Save plan"),
        ({"Fruit number": "1", "Diameter": "70"}, "Save reading"),
        ({}, "Save work"),
    ]:
        for label, value in fields.items():
            page.get_by_label(label).fill(value)
        page.get_by_role("button", name=button).click()
    page.get_by_role("link", name="Unit", exact=True).click()
    for settings in ("[block]\nvariety = 'Gala'", "[schedule]\nevery = 'never'"):
        page.get_by_label("Settings").fill(settings)
        page.get_by_role("button", name="Send settings").click()
    page.get_by_label("The last usable photo").fill("2100-01-01")
    page.get_by_role("button", name="Ask for the original").click()
    page.get_by_role("button", name="Ask for a check-up").click()
    eventually(
        lambda: page.reload() and page.locator("td:text-is('Done')").count() == 6 and page.locator("li a").count()
    )
    expect(page.locator("td.off", has_text="Refused")).to_contain_text("schedule.every")
    assert page.locator("img").evaluate("image => image.naturalWidth") > 700
    assert (
        page.request.get(hub.url + page.locator("li a").get_attribute("href")).body()
        == (unit.camera / "photo.jpg").read_bytes()
    )
    own = report(unit.data, time.strftime("%Y-%m-%d", time.gmtime()))
    assert (own["target_mm"], own["calibrated"], own["variety"]) == (80.5, True, "Gala")


def serve(handler, cleanup):
    server = cleanup.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.shutdown)
    return f"127.0.0.1:{server.server_address[1]}"


def test_a_warning_goes_out_once_on_each_channel_and_heads_the_fleet(data, tmp_path, cleanup):
    hooks, mails = [], []

    class Webhook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            hooks.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(503 if len(hooks) == 1 else 204)
            self.end_headers()

    class Mail(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line == b"DATA\r\n":
                    self.wfile.write(b"354 go on\r\n")
                    mails.append(b"".join(iter(self.rfile.readline, b".\r\n")).decode())
                self.wfile.write(b"250 ok\r\n")

    options = ["--alert-every", "1", "--smtp", f"smtp://{serve(Mail, cleanup)}", "--mail-from", "hub@example.org"]
    hub = cleanup.enter_context(Hub(tmp_path / "hub", *options))
    hub.enrol("Hill", "A quiet block", "quiet")
    hub.receive(data, hub.enrol())
    admin = hub.signed_in("admin", "--admin")
    fleet = admin.get(hub.url).text
    assert fleet.index("North") < fleet.index("A quiet block")
    warnings = [
        warning["message"] for unit in admin.get(hub.url + "/api/v1/units").json() for warning in unit["warnings"]
    ]
    admin.post(
        hub.url + "/admin",
        {"action": "alerts", "id": 1, "email": "grower@example.org", "webhook": f"http://{serve(Webhook, cleanup)}"},
    )
    eventually(lambda: len(hooks) > len(warnings))
    time.sleep(2.5)
    assert warnings and [hook["text"] for hook in hooks[1:]] == warnings
    assert len(mails) == len(warnings) and warnings[0] in mails[0]


def test_tls_is_checked_and_nothing_listens_in_the_clear(photo, tmp_path, cleanup):
    assert "unencrypted" in orchardcam("hub", "--data", tmp_path / "open", "--listen", "0.0.0.0:0", status=1).stderr
    chain, key = certificate(tmp_path)
    hub = cleanup.enter_context(Hub(tmp_path / "hub", "--tls-cert", chain, "--tls-key", key))
    unit = cleanup.enter_context(Unit(tmp_path, photo, hub.url, hub.enrol()))
    unit.start("at = ['00:00']")
    eventually(lambda: "certificate" in unit.faults())
    unit.stop()
    assert not hub.replica().exists()
    unit.start("at = ['00:00']", f"every = '1s'\nca_file = '{chain}'")
    eventually(lambda: query(hub.replica(), "SELECT 1 FROM sightings"))


def test_pictures_can_live_in_an_s3_bucket(data, tmp_path, cleanup, monkeypatch):
    objects = {}

    class Bucket(http.server.BaseHTTPRequestHandler):
        def answer(self, body):
            self.send_response(200)
            for header in [("ETag", '"1"'), ("Last-Modified", self.date_time_string()), ("Content-Length", len(body))]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def do_PUT(self):
            objects[self.path] = self.rfile.read(int(self.headers["content-length"]))
            self.answer(b"")

        def do_GET(self):
            self.answer(objects[self.path])

    settings = {
        "ENDPOINT": f"http://{serve(Bucket, cleanup)}",
        "ALLOW_HTTP": "true",
        "ACCESS_KEY_ID": "a",
        "SECRET_ACCESS_KEY": "b",
    }
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    hub = cleanup.enter_context(Hub(tmp_path / "hub", "--pictures", "s3://bucket/orchard"))
    hub.receive(data, hub.enrol())
    assert objects == {f"/bucket/orchard/1/{file.name}": file.read_bytes() for file in (data / "pictures").iterdir()}
    page = hub.signed_in("admin", "--admin").get(hub.url + "/units/1/download/html").content
    assert any(base64.b64encode(jpeg) in page for jpeg in objects.values())
