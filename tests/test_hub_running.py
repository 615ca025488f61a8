"""Keeping a hub running: backups, connections, quotas and warnings."""

import email
import http.server
import json
import shutil
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests

from browsing import act, api_key, bearer, change, serve, token_status, words
from harness import PASSWORD, Hub, Unit, eventually, orchardcam, query, secret


@pytest.mark.parametrize(
    "task", [["backup", "copy"], ["units"], ["revoke", 1], ["invite", "x", "--admin"], ["add-farm", "x"]]
)
def test_a_mistyped_folder_is_refused(task, tmp_path):
    assert "no hub in typo" in orchardcam("hub", "--data", "typo", *task, status=1, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def signs_in(hub, name, password=PASSWORD):
    return requests.post(hub.url + "/sign-in", {"name": name, "password": password}).ok


def reads(hub, session):
    return session.get(hub.url + "/api/v1/units").ok


class Since:
    """A stopped hub and its backup, after which one of everything was revoked."""

    def __init__(self, folder, data):
        self.folder, self.backup = folder / "hub", folder / "backup"
        with Hub(self.folder) as hub:
            self.kept, self.revoked = hub.enrol(), hub.enrol(name="stolen")
            hub.receive(data, self.kept)
            self.admin = hub.signed_in("admin", "--admin")
            self.removed, grower = hub.signed_in("removed", "--farm", "Hill"), hub.signed_in("grower", "--farm", "Hill")
            self.key = api_key(grower, hub)
            hub.task("backup", self.backup)
            assert "stop it first" in self.restore(status=1).stderr
            hub.task("revoke", 2)
            act(self.admin, hub, "/admin/people/2", "remove")
            requests.post(secret(act(self.admin, hub, "/admin/people/3", "reset")), {"password": "a newer password"})
            hub.enrol("Vale", "South", "later")

    def restore(self, status=0):
        return orchardcam("hub", "--data", self.folder, "restore", self.backup, status=status)

    def assert_nothing_came_back(self, hub):
        assert not reads(hub, self.removed) and not reads(hub, self.key)
        assert not signs_in(hub, "removed") and not signs_in(hub, "grower")
        assert token_status(hub, self.revoked) != 200


def test_restoring_carries_later_revocations_over(data, tmp_path):
    since = Since(tmp_path, data)
    shutil.rmtree(since.folder / "pictures/1")
    (since.folder / "units/1.db").write_text("damaged")
    assert "stay as they were" in since.restore().stdout
    with Hub(since.folder) as hub:
        since.assert_nothing_came_back(hub)
        assert signs_in(hub, "grower", "a newer password") and token_status(hub, since.kept) == 200
        assert since.admin.get(hub.url + "/api/v1/units/1/report?date=2026-09-16").json()["curve"]
        picture = next((data / "pictures").iterdir())
        assert since.admin.get(f"{hub.url}/units/1/pictures/{picture.name}").content == picture.read_bytes()


@pytest.mark.parametrize("way", ["over a new hub", "swapped", "swapped, unmarked as 0.1.0 left it"])
def test_without_the_old_folder_an_administrator_confirms_who_remains(way, data, tmp_path):
    since = Since(tmp_path, data)
    shutil.rmtree(since.folder)
    if way == "over a new hub":
        orchardcam("hub", "--data", since.folder, "add-unit", "x", "--farm", "x", "--block", "x")
        assert "confirm" in since.restore().stdout
    else:
        since.backup.rename(since.folder)
    if "unmarked" in way:
        (since.folder / "backup.txt").unlink()
    with Hub(since.folder) as hub:
        since.assert_nothing_came_back(hub)
        assert not reads(hub, since.admin) and token_status(hub, since.kept) == 503
        admin = requests.Session()
        first_page = admin.post((hub.folder / "first-sign-in.txt").read_text().strip(), {"password": PASSWORD})
        assert "await your confirmation: 2" in first_page.text and "until you confirm them: 2" in first_page.text
        act(admin, hub, "/admin/people/2", "remove")
        requests.post(secret(act(admin, hub, "/admin/people/3", "reset")), {"password": "a third password"})
        act(admin, hub, "/units/2/manage", "revoke")
        act(admin, hub, "/units", "confirm")
        hub.enrol(name="next")
    with Hub(since.folder) as hub:
        since.assert_nothing_came_back(hub)
        assert signs_in(hub, "grower", "a third password") and token_status(hub, since.kept) == 200
        assert "backup" not in admin.get(hub.url).text
        # Number 3 went to the unit that was enrolled after the backup.
        assert 3 not in [unit["id"] for unit in admin.get(hub.url + "/api/v1/units").json()]


def test_a_damaged_backup_changes_nothing_and_a_lost_database_is_not_started_afresh(hub, tmp_path):
    token_status(hub, hub.enrol())
    backup, other = tmp_path / "backup", tmp_path / "other"
    hub.task("backup", backup)
    (backup / "units/1.db").write_text("damaged" * 1000)
    orchardcam("hub", "--data", other, "add-unit", "own", "--farm", "x", "--block", "x")
    assert "units/1.db" in orchardcam("hub", "--data", other, "restore", backup, status=1).stderr
    assert "own" in orchardcam("hub", "--data", other, "units").stdout
    (backup / "hub.db").unlink()
    refused = orchardcam("hub", "--data", backup, "add-unit", "new", "--farm", "x", "--block", "x", status=1)
    assert "restore a backup" in refused.stderr


def test_fifty_backups_under_uploads_all_restore(hub, data, tmp_path):
    token = hub.enrol()
    hub.receive(data, token)
    pictures = sorted((data / "pictures").iterdir())
    finished = threading.Event()

    def upload():
        unit, sent = bearer(token), 0
        while not finished.wait(0.005):
            picture = pictures[sent % len(pictures)]
            unit.put(f"{hub.url}/api/v1/pictures/{picture.name}?offset=0", picture.read_bytes()).raise_for_status()
            sent += 1
        return sent

    with ThreadPoolExecutor() as pool:
        uploads = pool.submit(upload)
        try:
            for number in range(50):
                hub.task("backup", tmp_path / f"backup{number}")
        finally:
            finished.set()
        assert uploads.result() > 50
    sightings = query(hub.replica(), "SELECT count(*) FROM sightings")
    for number in range(50):
        restored = tmp_path / "restored"
        orchardcam("hub", "--data", restored, "restore", tmp_path / f"backup{number}")
        assert query(restored / "units/1.db", "SELECT count(*) FROM sightings") == sightings
        assert [file.read_bytes() for file in sorted((restored / "pictures/1").iterdir())] == [
            picture.read_bytes() for picture in pictures
        ]
        shutil.rmtree(restored)
        shutil.rmtree(tmp_path / f"backup{number}")


def connect(hub):
    return socket.create_connection(("127.0.0.1", int(hub.url.split(":")[-1])), timeout=10)


def is_closed(connection):
    connection.setblocking(False)
    try:
        while connection.recv(65536):
            pass
    except BlockingIOError:
        return False
    except ConnectionResetError:
        pass
    return True


def test_stalled_connections_are_closed_and_a_slow_upload_is_not(tmp_path, cleanup):
    assert "[default: 50]" in orchardcam("hub", "--help").stdout.split("--idle-timeout")[1]
    hub = cleanup.enter_context(Hub(tmp_path / "hub", "--idle-timeout", "2"))
    headers = f"Host: hub\r\nAuthorization: Bearer {hub.enrol()}\r\nContent-Length: 1000"
    upload = f"POST /api/v1/sync HTTP/1.1\r\n{headers}\r\n\r\n"
    beginnings = {
        "silent": "",
        "half a header": "GET / HTTP/1.1\r\nHo",
        "after a request": "GET /sign-in HTTP/1.1\r\nHost: hub\r\n\r\n",
        "half a body": upload + "half",
        "endless header": "GET / HTTP/1.1\r\nX: ",
        "slow upload": upload,
    }
    connections = {name: cleanup.enter_context(connect(hub)) for name in beginnings}
    for name, beginning in beginnings.items():
        connections[name].sendall(beginning.encode())
    for _ in range(10):
        time.sleep(0.4)
        connections["slow upload"].sendall(bytes(100))
        with suppress(OSError):
            connections["endless header"].sendall(b"x" * 100)
    # It was read to its end, and only then found to be no batch.
    assert connections.pop("slow upload").recv(100).startswith(b"HTTP/1.1 400")
    assert [name for name, connection in connections.items() if not is_closed(connection)] == []


def test_idle_connections_are_bounded_and_keep_nobody_out(tmp_path, cleanup):
    hub = cleanup.enter_context(Hub(tmp_path / "hub", prefix=["prlimit", "--nofile=200"]))
    token = hub.enrol()
    idle = [cleanup.enter_context(connect(hub)) for _ in range(300)]
    assert token_status(hub, token) == 200
    eventually(lambda: sum(not is_closed(connection) for connection in idle) <= 100, seconds=10)


def test_a_full_unit_is_refused_and_the_administrator_is_told(data, tmp_path, cleanup):
    hub = cleanup.enter_context(Hub(tmp_path / "hub", "--unit-quota-mb", "1"))
    token = hub.enrol()
    hub.enrol(name="other")
    admin = hub.signed_in("admin", "--admin")
    unit = cleanup.enter_context(Unit(tmp_path, None, hub.url, token))
    # A picture that began to arrive takes up the quota, and then only the pictures' share of it.
    piece = hub.folder / "partial/1-large.jpg"
    piece.write_bytes(bytes(1_000_000))
    for refused in ("measurements", "pictures"):
        unit.start("season_start = '02-29'\nseason_end = '02-29'", data=data)
        eventually(lambda refused=refused: f"1 MB on the hub has no room for more {refused}" in unit.faults(), 30)
        unit.kill()
        assert bool(query(hub.replica(), "SELECT 1 FROM sightings")) == (refused == "pictures")
        assert "reached their storage quota: 1" in admin.get(hub.url).text
        piece.write_bytes(bytes(800_000))
    assert not (hub.folder / "pictures/1").exists()
    listed = words(admin.get(hub.url + "/units?state=full")).split()
    assert "one" in listed and "other" not in listed

    piece.unlink()
    picture = next((data / "pictures").iterdir())
    assert bearer(token).put(f"{hub.url}/api/v1/pictures/{picture.name}?offset=0", picture.read_bytes()).ok
    assert "quota" not in admin.get(hub.url).text


def mail_server(cleanup, heard):
    """Offers to take a password in the clear. Adds each command and message to `heard`."""

    class Mail(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                heard.append(line.decode())
                if line.startswith(b"EHLO"):
                    self.wfile.write(b"250-hello\r\n250 AUTH PLAIN LOGIN\r\n")
                    continue
                if line == b"DATA\r\n":
                    self.wfile.write(b"354 go on\r\n")
                    heard.append(email.message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n"))))
                self.wfile.write(b"250 ok\r\n")

    return serve(Mail, cleanup)


def webhook(cleanup, answer):
    """`answer` takes the body and gives the status."""

    class Webhook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(answer(json.loads(self.rfile.read(int(self.headers["content-length"])))))
            self.end_headers()

    return f"http://{serve(Webhook, cleanup)}/private-path"


def test_each_warning_goes_out_once_and_a_slow_webhook_delays_no_other(data, tmp_path, cleanup):
    hooks, heard, stuck = [], [], []
    released = threading.Event()
    smtp = f"smtp://{mail_server(cleanup, heard)}"
    hub = cleanup.enter_context(
        Hub(tmp_path / "hub", "--alert-every", "1", "--smtp", smtp, "--mail-from", "hub@example.org")
    )
    hub.enrol("A slow farm")
    hub.enrol("Hill", name="revoked")
    hub.receive(data, hub.enrol())
    hub.task("revoke", 2)
    change(hub.folder / "hub.db", "UPDATE units SET heard_at = 1")
    admin = hub.signed_in("admin", "--admin")
    warnings = [warning["message"] for warning in admin.get(hub.url + "/api/v1/units").json()[1]["warnings"]]

    def never(body):
        stuck.append(body)
        released.wait()
        return 204

    def second_time(body):
        hooks.append(body)
        return 503 if len(hooks) == 1 else 204

    act(admin, hub, "/admin/farms/1", "alerts", webhook=webhook(cleanup, never))
    cleanup.callback(released.set)
    eventually(lambda: stuck)
    act(admin, hub, "/admin/farms/2", "alerts", email="grower@example.org", webhook=webhook(cleanup, second_time))
    eventually(lambda: len(hooks) > len(warnings), seconds=12)
    time.sleep(1.5)
    assert len(stuck) == 1 and warnings and [hook["text"] for hook in hooks[1:]] == warnings
    assert set(hooks[0]) == {"farm", "block", "unit", "kind", "text", "link"}
    mails = [item for item in heard if not isinstance(item, str)]
    assert len(mails) == len(warnings) and warnings[0] in mails[0].get_payload()
    ids = {mail["Message-ID"] for mail in mails}
    assert len(ids) == len(mails) and all(each.endswith("@example.org>") for each in ids)


def test_a_test_shows_its_failure_and_no_password_goes_out_in_the_clear(tmp_path, cleanup):
    heard, statuses = [], [500, 204, 204]
    smtp = f"smtp://hub:mail-password@{mail_server(cleanup, heard)}"
    hub = cleanup.enter_context(Hub(tmp_path / "hub", "--smtp", smtp, "--mail-from", "hub@example.org"))
    hub.enrol()
    admin, page = hub.signed_in("admin", "--admin"), "/admin/farms/1"
    address = webhook(cleanup, lambda _: statuses.pop(0))
    act(admin, hub, page, "alerts", webhook=address)
    act(admin, hub, page, "test", status=400)
    assert "it answered 500" in words(admin.get(hub.url + page)) and "cannot be sent" in admin.get(hub.url).text
    assert "the test was sent" in words(act(admin, hub, page, "test"))
    assert "cannot be sent" not in admin.get(hub.url).text

    act(admin, hub, page, "alerts", email="grower@example.org", webhook=address)
    shown = words(act(admin, hub, page, "test", status=400))
    assert "STARTTLS" in shown and heard and not any("AUTH" in line for line in heard)
    for hidden in ("mail-password", "private-path"):
        assert hidden not in shown + hub.log.read_text() + admin.get(hub.url + "/admin/changes").text
