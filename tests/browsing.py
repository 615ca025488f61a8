"""Using the hub's pages, in a browser or over plain HTTP."""

import html
import re
import socketserver
import sqlite3
import threading
from contextlib import closing

import requests

from harness import PASSWORD, secret


def sign_in(browser, hub, path, width=1280, name="grower"):
    page = browser.new_page(viewport={"width": width, "height": 844}, has_touch=True)
    page.goto(hub.url + path)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    return page


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=label, exact=True).click()
    started.value.save_as(folder / started.value.suggested_filename)
    return folder / started.value.suggested_filename


def words(response):
    """What a page says, without its markup."""
    return html.unescape(re.sub("<style>.*?</style>|<[^>]*>", " ", response.text, flags=re.DOTALL))


def act(session, hub, path, action, status=200, **fields):
    """Sends one of a page's forms, having answered yes to its question if it has one."""
    response = session.post(hub.url + path, {"action": action, "confirmed": "yes", **fields})
    assert response.status_code == status, words(response)
    return response


def bearer(token):
    session = requests.Session()
    session.headers["Authorization"] = f"Bearer {token}"
    return session


def api_key(session, hub, name="script"):
    return bearer(secret(act(session, hub, "/keys", "make", name=name)))


def token_status(hub, token):
    """200 if the hub takes a unit's token."""
    return bearer(token).get(hub.url + "/api/v1/journal/0").status_code


def change(database, sql):
    """Stands in for what would take too long, such as days of silence."""
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        connection.executescript(sql)


def serve(handler, cleanup):
    """Starts a server on loopback, and returns its address."""
    server = cleanup.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler))
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    cleanup.callback(server.shutdown)
    return f"127.0.0.1:{server.server_address[1]}"
