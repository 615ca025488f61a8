"""What users stored with release 0.1.0 opens whole. released/make.py says how the files were made."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
import requests

from harness import Hub, Unit, detect, eventually, export, orchardcam, query, rows

RELEASED = Path(__file__).parent / "released/0.1.0"
KNOWN = json.loads((RELEASED / "known.json").read_text())
# Tracking works these out, and a later tracker may do better.
DERIVED = {"daily", "tracker", "journal", "season", "flaw", "view_a", "view_b", "view_dx", "view_dy", "fruit_id"}
# These are now kept in another form; the tests find them through the hub's own pages.
RESHAPED = {"block", "admin", "summary"}
PHOTOS = "SELECT digest, name, taken_at FROM photos ORDER BY digest"
NOTES = "SELECT id FROM notes ORDER BY id"
SCHEMA = "SELECT type, name, sql FROM sqlite_schema ORDER BY name"
NO_PHOTOS = "season_start = '02-29'\nseason_end = '02-29'\n"


@pytest.fixture
def released(tmp_path):
    """A copy to open."""
    return shutil.copytree(RELEASED, tmp_path / "released")


@pytest.fixture
def old_hub(released, cleanup):
    return cleanup.enter_context(Hub(released / "hub"))


def original(database, sql):
    with closing(sqlite3.connect(f"{(RELEASED / database).as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(sql).fetchall()


def assert_every_row_is_there(released, database, but):
    tables = original(database, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
    for table in {name for (name,) in tables} - but:
        columns = {name for (name,) in original(database, f"SELECT name FROM pragma_table_info('{table}')")} - but
        everything = f"SELECT {', '.join(columns)} FROM {table}"
        assert set(original(database, everything)) <= set(query(released / database, everything)), table


def start_card(released, hub, token, cleanup, hub_settings=""):
    (photo,) = (RELEASED / "unit/originals").iterdir()
    unit = cleanup.enter_context(Unit(released, photo, hub.url, token))
    unit.start(NO_PHOTOS, f"every = '1s'\n{hub_settings}", data=released / "unit")
    return unit


def signed_in(hub, name):
    session = requests.Session()
    session.post(f"{hub.url}/sign-in", {"name": name, "password": KNOWN["passwords"][name]}).raise_for_status()
    return session


def test_a_unit_folder_keeps_every_row_and_its_calibration(released):
    def measured(text):
        columns = ("taken_at", "image", "x", "y", "radius_px", "visible")
        return sorted([row[column] for column in columns] for row in rows(text))

    exported = export(released / "unit")
    assert measured(exported) == measured((RELEASED / "export.csv").read_text())
    assert_every_row_is_there(released, "unit/orchard.db", but=DERIVED)
    (calipered,) = [row for row in rows(exported) if (row["x"], row["y"]) == ("560.94", "179.31")]
    assert float(calipered["diameter_mm"]) == pytest.approx(66.5, abs=3)
    # One photo, its tracks and two pictures, and one entry.
    assert json.loads(orchardcam("status", "--data", released / "unit", "--json").stdout)["changes_to_upload"] >= 5


def test_a_hub_folder_keeps_every_row_password_key_token_and_picture(released, old_hub):
    assert_every_row_is_there(released, "hub/hub.db", but=RESHAPED)
    admin = signed_in(old_hub, "admin")
    grower = signed_in(old_hub, "grower")
    units = admin.get(f"{old_hub.url}/api/v1/units").json()
    assert sorted((unit["id"], unit["farm"], unit["block"], unit["name"], unit["revoked"]) for unit in units) == [
        (1, "Hill", "North", "north-1", False),
        (2, "Vale", "South", "south-1", False),
        (3, "Vale", "South", "south-2", True),
    ]
    assert "invited" in admin.get(f"{old_hub.url}/admin").text
    assert not grower.get(f"{old_hub.url}/admin").ok and not grower.get(f"{old_hub.url}/units/2").ok

    def get(path, bearer):
        return requests.get(old_hub.url + path, headers={"Authorization": f"Bearer {KNOWN[bearer]}"})

    assert [unit["name"] for unit in get("/api/v1/units", "key").json()] == ["north-1"]
    report = get("/api/v1/units/1/report?date=2026-08-03", "key").json()
    assert (report["calibrated"], report["target_mm"], report["variety"]) == (True, 84, "Gala")
    tokens = ("token", "other_token", "revoked_token")
    assert [get("/api/v1/journal/0", token).status_code for token in tokens] == [200, 200, 401]

    pictures = list((RELEASED / "hub/pictures/1").iterdir())
    assert len(pictures) == 11
    for picture in pictures:
        assert grower.get(f"{old_hub.url}/units/1/pictures/{picture.name}").content == picture.read_bytes()
    orders = admin.get(f"{old_hub.url}/units/1/technician").text
    assert "Fuji" in orders and "schedule.every" in orders
    assert_every_row_is_there(released, "hub/units/1.db", but=DERIVED)


def test_a_migrated_schema_equals_a_fresh_one(released, old_hub, hub):
    for server, token in ((old_hub, KNOWN["token"]), (hub, hub.enrol())):
        requests.get(f"{server.url}/api/v1/journal/0", headers={"Authorization": f"Bearer {token}"}).raise_for_status()
    export(released / "unit")
    fresh = query(hub.replica(), SCHEMA)
    assert fresh and query(released / "unit/orchard.db", SCHEMA) == query(old_hub.replica(), SCHEMA) == fresh
    assert query(old_hub.folder / "hub.db", SCHEMA) == query(hub.folder / "hub.db", SCHEMA)


def test_a_card_goes_on_with_its_hub_and_takes_the_orders_and_update_that_waited(released, old_hub, cleanup):
    settings = f"update_key = '{KNOWN['update_key']}'"
    unit = start_card(released, old_hub, KNOWN["token"], cleanup, settings)
    assert unit.process.wait(60) == 0
    assert query(old_hub.replica(), PHOTOS) == original("unit/orchard.db", PHOTOS)
    notes = query(old_hub.replica(), NOTES)
    assert len(notes) == 7 and query(unit.data / "orchard.db", NOTES) == notes
    assert "Fuji" in str(query(old_hub.replica(), "SELECT value FROM state WHERE key = 'profile'"))
    assert query(old_hub.folder / "hub.db", "SELECT count(*), count(refusal) FROM orders WHERE answered") == [(10, 1)]
    assert len(list((old_hub.folder / "pictures/1").iterdir())) == 13

    unit.start(NO_PHOTOS, settings)
    unit.process.wait(60)
    assert "the update runs" in unit.log.read_text()


def test_a_card_that_is_restored_from_its_old_backup_goes_on_too(released, old_hub, cleanup):
    (released / "unit/orchard.db").write_bytes(b"damaged" * 1000)
    shutil.rmtree(released / "unit/originals")
    # The backup is from before the first upload, so only the hub has the photo that the camera took.
    start_card(released, old_hub, KNOWN["token"], cleanup)
    eventually(lambda: "restored" in str(query(old_hub.replica(), "SELECT value FROM state WHERE key = 'health'")))
    assert query(released / "unit/orchard.db", PHOTOS) == original("hub/units/1.db", PHOTOS)


def test_a_card_with_another_farms_token_keeps_its_season_to_itself(released, old_hub, cleanup):
    unit = start_card(released, old_hub, KNOWN["other_token"], cleanup)
    eventually(lambda: "2 photos or entries" in str(query(old_hub.replica(2), "SELECT value FROM state")))
    assert query(old_hub.replica(2), PHOTOS) == query(old_hub.replica(2), NOTES) == []
    assert "Gala" not in str(query(old_hub.replica(2), "SELECT value FROM state"))
    assert not (old_hub.folder / "pictures/2").exists() and unit.status()["photos"] == 0
    unit.stop()

    (kept,) = (unit.data / "earlier").iterdir()
    assert str(kept) in orchardcam("status", "--data", unit.data).stdout
    orchardcam("send", "--data", kept, "--hub", old_hub.url, "--token", KNOWN["token"])
    assert query(old_hub.replica(), PHOTOS) == original("unit/orchard.db", PHOTOS)
    assert len(list((old_hub.folder / "pictures/1").iterdir())) == 13


def test_a_unit_that_is_not_upgraded_is_told_so(old_hub):
    body = (RELEASED / "request").read_bytes()
    answer = requests.post(f"{old_hub.url}/api/v1/sync", body, headers={"Authorization": f"Bearer {KNOWN['token']}"})
    assert answer.status_code == 400 and "0.1.0 must be upgraded" in answer.text


def test_a_cards_stored_secrets_go_on_working(released):
    card = released / "card"
    settings = card / "root/var/lib/orchardcam-setup/orchardcam.toml"
    before = tomllib.loads(settings.read_text())
    settings.unlink()
    orchardcam("setup", "--boot", card / "boot", "--root", card / "root")
    orchardcam("run", "--check", "--config", settings)
    assert tomllib.loads(settings.read_text()) == before and before["modem"]["pin"] == "0042"
    assert "is sound" in (card / "boot/orchardcam-result.txt").read_text()
    (connection,) = (card / "root/run/NetworkManager/system-connections").iterdir()
    assert "psk=shed\\spassword" in connection.read_text()


def test_a_model_folder_finds_the_fruit_that_it_did():
    (photo,) = (RELEASED / "unit/originals").iterdir()
    (found,) = detect("--model", RELEASED / "model", "--fruit-px", KNOWN["fruit_px"], "--threads", 1, photo)
    sure = [fruit for fruit in KNOWN["fruit"] if fruit["score"] > 0.6]
    assert len(sure) >= 5
    for then in sure:
        (now,) = [fruit for fruit in found["fruit"] if fruit["center"] == pytest.approx(then["center"], abs=2)]
        assert now["radius_px"] == pytest.approx(then["radius_px"], rel=0.05)
