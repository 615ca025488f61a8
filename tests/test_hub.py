import base64
import http.server
import json
import os
import subprocess
import time

import openpyxl
import pytest
import requests
from playwright.sync_api import expect

from browsing import download, serve, sign_in
from harness import Hub, Unit, certificate, eventually, orchardcam, query, report, rows

DAY = "2026-09-16"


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
    admin_paths = ("/units", "/admin/farms", "/admin/farms/1", "/admin/changes", "/units/1/manage")
    for path in ("/", *admin_paths, "/units/1/entries", "/units/1/technician", "/units/1"):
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


def test_entries_and_settings_reach_the_unit_and_refusals_show(browser, hub, unit):
    unit.start("at = ['00:00']")
    eventually(lambda: query(hub.replica(), "SELECT 1 FROM pictures WHERE kind = 'preview' AND delivered"))
    hub.signed_in("grower", "--farm", "Hill", "--technician")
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
    for settings in ("[block]\nvariety = 'Gala'", "[schedule]\nsun_above = 10"):
        page.get_by_label("Settings").fill(settings)
        page.get_by_role("button", name="Send settings").click()
    page.get_by_label("The last usable photo").fill("2100-01-01")
    page.get_by_role("button", name="Ask for the original").click()
    page.get_by_role("button", name="Ask for a check-up").click()
    eventually(
        lambda: page.reload() and page.locator("td:text-is('Done')").count() == 6 and page.locator("li a").count()
    )
    expect(page.locator("td.off", has_text="Refused")).to_contain_text("latitude")
    assert page.locator("img").evaluate("image => image.naturalWidth") > 700
    assert (
        page.request.get(hub.url + page.locator("li a").get_attribute("href")).body()
        == (unit.camera / "photo.jpg").read_bytes()
    )
    own = report(unit.data, time.strftime("%Y-%m-%d", time.gmtime()))
    assert (own["target_mm"], own["calibrated"], own["variety"]) == (80.5, True, "Gala")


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
