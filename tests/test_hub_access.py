"""Who sees and may change what, through a fleet's ordinary events."""

import json
import os
import re
import time

import requests

from browsing import act, api_key, bearer, change, token_status, words
from harness import PASSWORD, ROOT, Unit, eventually, orchardcam, query, secret
from routes import ANYONE, ROUTES, SAMPLES

SOURCE = ROOT / "crates/hub/src"
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
MOVED_ON = "2026-08-01"
LAST_DAY = "2026-09-16"
OUT_OF_SEASON = "season_start = '02-29'\nseason_end = '02-29'\n"


def declared_paths():
    elsewhere = [file for file in SOURCE.rglob("*.rs") if file != SOURCE / "routes.rs"]
    assert [file.name for file in elsewhere if re.search(r"\bRouter\b", file.read_text())] == []
    source = (SOURCE / "routes.rs").read_text()
    paths = re.findall(r'\.route\(\s*"([^"]*)"', source)
    assert len(paths) == len(re.findall(r"\.(?:route|route_service|nest|nest_service)\(", source))
    return set(paths)


def is_turned_away(response):
    return response.status_code in (401, 404) or response.headers.get("location", "").startswith("/sign-in?")


def test_every_route_as_every_role(hub, data):
    assert declared_paths() == {path for _, path in ROUTES}, "list each route in tests/routes.py"
    token = hub.enrol()
    hub.receive(data, token)
    hub.enrol("Vale", "South", "two")
    callers = {
        "administrator": hub.signed_in("boss", "--admin"),
        "technician": hub.signed_in("fitter", "--farm", "Hill", "--technician"),
        "grower": hub.signed_in("owner", "--farm", "Hill"),
        "other technician": hub.signed_in("rival", "--farm", "Vale", "--technician"),
        "other grower": hub.signed_in("neighbour", "--farm", "Vale"),
        "unit": bearer(token),
        "stranger": requests.Session(),
    }
    callers |= {"key": api_key(callers["grower"], hub), "other key": api_key(callers["other grower"], hub)}
    assert set(callers) == ANYONE
    (hub.folder / "updates" / SAMPLES["digest"]).write_text("an update")
    invitation = hub.task("invite", "new", "--farm", "Vale").split("/")[-1]
    samples = SAMPLES | {"name": next((data / "pictures").iterdir()).name, "token": invitation}

    # These two would end the sessions, or use up the attempts, that the others need.
    for path in sorted(declared_paths(), key=lambda path: path.startswith("/sign-")):
        address = hub.url + path.format(**samples)
        for method in METHODS:
            if (method, path) not in ROUTES:
                assert callers["administrator"].request(method, address).status_code == 405, (method, path)
                continue
            for who, session in callers.items():
                form = None if method == "GET" else {"action": "none"}
                response = session.request(method, address, data=form, allow_redirects=False)
                case = (who, method, path, response.status_code)
                assert response.status_code < 500, case
                assert not (who.startswith("other") and re.search("Hill|North", response.text)), case
                if ROUTES[method, path] == ANYONE:
                    continue
                may = who in ROUTES[method, path] and (method == "GET" or "key" not in who)
                assert is_turned_away(response) != may, case
                assert not (may and method == "GET") or response.status_code == 200, case


def test_forms_from_other_sites_and_paths_to_other_units_are_refused(hub, data):
    hub.receive(data, hub.enrol())
    hub.enrol("Vale", "South", "two")
    owner, other = hub.signed_in("owner", "--farm", "Hill"), hub.signed_in("other", "--farm", "Vale")
    picture = next((data / "pictures").iterdir()).name
    assert other.get(f"{hub.url}/units/2/pictures/..%2F1%2F{picture}").status_code == 404
    pick = {"action": "work", "work": "pick", "date": LAST_DAY}
    sent = owner.post(hub.url + "/units/1/entries", pick, headers={"Origin": "https://elsewhere.example"})
    assert sent.status_code == 403
    assert query(hub.replica(), "SELECT * FROM notes") == []


def report_of(session, hub, unit, date=LAST_DAY):
    return session.get(f"{hub.url}/api/v1/units/{unit}/report?date={date}").json()


def everything_shown(session, hub):
    """The text of every page and download that this person can reach."""
    units = session.get(hub.url + "/api/v1/units").json()
    ids = {"unit": {unit["id"] for unit in units} | {1}, "block": {1, 2}, "farm": {1, 2}}
    paths = [path for method, path in ROUTES if method == "GET"]
    for name, values in (ids | {"extension": {"csv", "json", "html"}}).items():
        paths = {path.replace(f"{{{name}}}", str(value)) for path in paths for value in values}
    dates = ("", "?date=2026-07-20", f"?date={LAST_DAY}")
    return "\n".join(session.get(hub.url + path + date).text for path in paths if "{" not in path for date in dates)


def test_a_move_to_another_farm_leaves_each_side_only_its_own(hub, calibrated, photo, tmp_path_factory):
    token = hub.enrol()
    card = "[block]\nname = 'Hill top'\nvariety = 'Secret Gala'\ntarget_mm = 93.5"
    hub.receive(calibrated, token, card)
    hub.task("add-farm", "Vale")
    admin = hub.signed_in("boss", "--admin")
    hill = hub.signed_in("hilda", "--farm", "Hill", "--technician")
    vale = hub.signed_in("victor", "--farm", "Vale", "--technician")
    act(hill, hub, "/units/1/entries", "work", work="thinning", date="2026-08-23")
    act(hill, hub, "/units/1/technician", "settings", settings="[place]\nlatitude = 44.123\nlongitude = 11.456")
    whole = report_of(hill, hub, 1)
    move = {"farm": "Vale", "block": "South", "name": "two", "date": MOVED_ON}
    assert "no farm named" in words(act(hill, hub, "/units/1/manage", "move", status=400, **move))
    act(admin, hub, "/units/1/manage", "move", **move)
    act(vale, hub, "/units/1/entries", "work", work="pick", date="2026-09-09")
    # The card goes on with its old settings, and tracks its photos again.
    with Unit(calibrated.parent, None, hub.url, token) as moved:
        moved.start(OUT_OF_SEASON + card, data=calibrated)
        eventually(lambda: not query(hub.folder / "hub.db", "SELECT 1 FROM orders WHERE NOT answered"))
        eventually(lambda: len(query(hub.replica(), "SELECT DISTINCT season FROM photos")) == 2)

    [past], [present] = (session.get(hub.url + "/api/v1/units").json() for session in (hill, vale))
    assert (past["block"], past["name"], past["moved_on"], past["warnings"]) == ("North", "one", MOVED_ON, [])
    assert (present["id"], present["block"], present["since"]) == (1, "South", MOVED_ON)
    before, after = report_of(hill, hub, past["id"]), report_of(vale, hub, 1)
    assert whole["curve"][0][0] == before["curve"][0][0] and before["curve"][-1][0] < MOVED_ON <= after["curve"][0][0]
    assert past["measured_on"] < MOVED_ON <= present["measured_on"]
    assert (before["variety"], before["target_mm"]) == ("Secret Gala", 93.5)
    assert (after["variety"], after["target_mm"], after["calibrated"], after["last_year"]) == ("", None, False, [])
    assert report_of(hill, hub, 1) == before
    assert report_of(vale, hub, 1, "2026-07-20")["fruit"] == []
    assert vale.get(f"{hub.url}/units/{past['id']}").status_code == 404

    shown_to_hill, shown_to_vale = everything_shown(hill, hub), everything_shown(vale, hub)
    for hills in ("Hill", "North", "Secret Gala", "Thinned on 23 August", "44.123"):
        assert hills in shown_to_hill and hills not in shown_to_vale, hills
    for vales in ("Vale", "South", "Picked on 9 September"):
        assert vales in shown_to_vale and vales not in shown_to_hill, vales
    assert "hilda" not in shown_to_vale and "victor" not in shown_to_hill
    pictures = query(
        hub.replica(),
        "SELECT pictures.name, date(day * 86400, 'unixepoch') FROM pictures JOIN photos ON photo = photos.digest",
    )
    assert min(day for _, day in pictures) < MOVED_ON <= max(day for _, day in pictures)
    for name, day in pictures:
        seen = [session.get(f"{hub.url}/units/1/pictures/{name}").ok for session in (hill, vale)]
        assert seen == [day < MOVED_ON, day >= MOVED_ON]
    for action in ("revoke", "renew", "rename"):
        act(hill, hub, "/units/1/manage", action, status=400, name="mine")
    act(hill, hub, "/units/1/technician", "checkup", status=400)
    assert token_status(hub, token) == 200

    season = "SELECT name FROM photos WHERE name LIKE 'simulated%' ORDER BY name"
    vales_photos = [row for row in query(hub.replica(), season) if row[0] >= f"simulated_{MOVED_ON}"]
    new_token = secret(act(vale, hub, "/units/1/manage", "renew"))
    with Unit(tmp_path_factory.mktemp("replacement"), photo, hub.url, new_token) as replacement:
        replacement.start(OUT_OF_SEASON)
        database = replacement.data / "orchard.db"
        eventually(lambda: query(database, "SELECT 1 FROM notes WHERE note LIKE '%2026-09-09%'"))
    assert vales_photos and query(database, season) == vales_photos
    assert query(database, "SELECT 1 FROM notes WHERE note LIKE '%caliper%' OR note LIKE '%2026-08-23%'") == []


def test_a_move_within_a_farm_takes_readings_with_their_photos_and_can_be_put_right(hub, calibrated):
    hub.receive(calibrated, hub.enrol())
    fitter = hub.signed_in("fitter", "--farm", "Hill", "--technician")

    def move(block, date, status=200):
        act(fitter, hub, "/units/1/manage", "move", status, farm="Hill", block=block, date=date)

    move("Wrong", MOVED_ON)
    move("East", MOVED_ON)
    move("West", "2026-07-01", status=400)
    move("West", "2100-01-01", status=400)
    move("east", LAST_DAY, status=400)
    units = fitter.get(hub.url + "/api/v1/units").json()
    assert [(unit["block"], unit["calibrated"]) for unit in units] == [("East", True), ("North", False)]
    assert report_of(fitter, hub, 1, "2026-07-20") == report_of(fitter, hub, units[1]["id"], "2026-07-20")


def test_renaming_and_mistyped_farms(hub):
    token = hub.enrol("Hill Farm")
    add = ["hub", "--data", hub.folder, "add-unit", "two", "--block", "North", "--farm"]
    assert 'Did you mean "Hill Farm"' in orchardcam(*add, "Hil Farm", status=1).stderr
    assert "Did you mean" in orchardcam("hub", "--data", hub.folder, "invite", "x", "--farm", "Hill", status=1).stderr
    assert 'new farm "Vale"' in orchardcam(*add, "Vale").stderr
    hub.task("add-farm", "Mill Farm")
    assert orchardcam(*add, "mill farm").stderr == ""
    admin = hub.signed_in("boss", "--admin")
    act(admin, hub, "/units", "enrol", status=400, farm="Nowhere", block="North", name="three")

    act(admin, hub, "/admin/farms/1", "rename", status=400, name="vale")
    act(admin, hub, "/admin/farms/1", "rename", name="High Farm")
    act(admin, hub, "/admin/farms/1", "rename-block", id=1, name="Top")
    act(admin, hub, "/units/1/manage", "rename", name="first")
    names = [[json.loads(line)[key] for key in ("farm", "block", "name")] for line in hub.task("units").splitlines()]
    assert names == [["High Farm", "Top", "first"], ["Mill Farm", "North", "two"], ["Vale", "North", "two"]]
    assert token_status(hub, token) == 200


def test_provision_names_a_new_farm_and_keeps_a_technician_to_their_own(hub, tmp_path):
    hub.signed_in("admin", "--admin")

    def provision(person, farm, name, status=0):
        options = ["--admin", person, "--farm", farm, "--block", "North", "--hub", hub.url, "--out", tmp_path / name]
        environment = os.environ | {"ORCHARDCAM_PASSWORD": PASSWORD}
        return orchardcam("provision", name, "--renew", *options, env=environment, status=status).stderr

    assert 'new farm "Hill Farm"' in provision("admin", "Hill Farm", "one")
    assert "Did you mean" in provision("admin", "Hill Fram", "two", status=1)
    hub.signed_in("fitter", "--farm", "Vale", "--technician")
    assert provision("fitter", "Vale", "three") == ""
    for farm in ("Hill Farm", "Elsewhere"):
        assert "no farm named" in provision("fitter", farm, "one", status=1)
    assert len(hub.task("units").splitlines()) == 2


def test_a_revoked_unit_is_quiet_and_stays_readable(hub, data):
    hub.receive(data, hub.enrol())
    grower = hub.signed_in("grower", "--farm", "Hill")
    change(hub.folder / "hub.db", "UPDATE units SET heard_at = 1")
    [before] = grower.get(hub.url + "/api/v1/units").json()
    hub.task("revoke", 1)
    [after] = grower.get(hub.url + "/api/v1/units").json()
    assert before["warnings"] and after == before | {"revoked": True, "warnings": []}
    report = grower.get(hub.url + "/api/v1/units/1/report").json()
    assert report["curve"] and report["warnings"] == []
    assert "No word from" not in grower.get(hub.url).text
    assert "is revoked" in grower.get(hub.url + "/units/1").text


def test_access_is_taken_away_farm_by_farm_and_a_stale_page_removes_nobody_else(hub):
    hub.enrol()
    hub.enrol("Vale", "South", "two")
    admin, grower = hub.signed_in("admin", "--admin"), hub.signed_in("grower", "--farm", "Hill")
    key, page = api_key(grower, hub), "/admin/people/2"
    act(admin, hub, page, "give", farm="Vale")
    act(admin, hub, page, "take", id=1)
    for session in (grower, key):
        assert [unit["farm"] for unit in session.get(hub.url + "/api/v1/units").json()] == ["Vale"]
    act(grower, hub, "/units/2/technician", "checkup", status=404)
    act(admin, hub, page, "role", role="technician")
    act(grower, hub, "/units/2/technician", "checkup")
    act(admin, hub, "/admin/people/1", "role", status=400, role="grower")

    act(admin, hub, page, "remove")
    later = hub.signed_in("later", "--farm", "Hill")
    assert "has been removed" in words(act(admin, hub, page, "remove", status=400))
    assert [session.get(hub.url + "/api/v1/units").status_code for session in (grower, key, later)] == [401, 401, 200]

    log = words(admin.get(hub.url + "/admin/changes"))
    today = time.strftime("%-d %b %Y", time.gmtime())
    for what, who in [
        ("Enrolled one in North as unit 1", "(command line)"),
        ("Took access to Hill from grower", "admin"),
        ("Asked two for a check-up", "grower"),
        ("Removed grower", "admin"),
    ]:
        assert f"{what} {who} · {today}" in log
    assert "Removed" not in words(admin.get(hub.url + "/admin/changes?search=vale"))


def test_keys_have_names_and_are_withdrawn_one_by_one(hub):
    grower, other = hub.signed_in("grower", "--farm", "Hill"), hub.signed_in("other", "--farm", "Hill")
    keys = [api_key(grower, hub, name) for name in ("packhouse", "spreadsheet")]

    def statuses():
        return [key.get(hub.url + "/api/v1/units").status_code for key in keys]

    listed = grower.get(hub.url + "/keys").text
    assert "packhouse" in listed and "spreadsheet" in listed
    first = re.search(r'name="id" value="(\d+)"', listed)[1]
    act(other, hub, "/keys", "withdraw", status=400, id=first)
    assert statuses() == [200, 200]
    act(grower, hub, "/keys", "withdraw", id=first)
    assert statuses() == [401, 200]


def test_invitations_resets_limits_and_secrets(hub):
    admin, grower = requests.Session(), requests.Session()
    first_link = (hub.folder / "first-sign-in.txt").read_text().strip()
    admin.post(first_link, {"password": PASSWORD}).raise_for_status()
    act(admin, hub, "/admin/farms", "add", name="Hill")
    token = secret(act(admin, hub, "/units", "enrol", farm="Hill", block="North", name="one"))
    link = secret(act(admin, hub, "/admin", "invite", name="grower", farm="Hill"))
    assert grower.post(link, {"password": "short"}).status_code == 400
    assert "North" in grower.post(link, {"password": PASSWORD}).text
    assert requests.post(link, {"password": PASSWORD}).status_code == 400

    stored = b"".join(file.read_bytes() for file in [hub.log, *hub.folder.glob("hub.db*")])
    for hidden in (PASSWORD, token, link[-32:], first_link[-32:], grower.cookies["orchardcam"]):
        assert hidden.encode() not in stored
    act(admin, hub, "/admin/people/2", "reset")
    assert grower.get(hub.url + "/api/v1/units").status_code == 401
    attempts = [
        requests.post(hub.url + "/sign-in", {"name": "admin", "password": word}).status_code
        for word in ["wrong"] * 8 + [PASSWORD]
    ]
    assert attempts == [401] * 8 + [429]
