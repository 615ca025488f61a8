"""From `provision` on a laptop to the settings that a card's first boot leaves."""

import os
import shutil
import subprocess
import tomllib

import pytest
import requests

from harness import PASSWORD, ROOT, orchardcam

EXTRAS = '[wifi]\nname = "Shed; 1"\npassword = "pass word\\\\9"\n[ssh]\nkey = "ssh-ed25519 AAAA me"\n'


@pytest.fixture
def provision(hub):
    hub.signed_in("admin", "--admin")

    def run(*arguments, password=PASSWORD, status=0):
        environment = os.environ | {"ORCHARDCAM_PASSWORD": password}
        return orchardcam("provision", "--hub", hub.url, *arguments, env=environment, status=status)

    return run


@pytest.fixture
def card(provision, tmp_path):
    (tmp_path / "extras.toml").write_text(EXTRAS)
    place = ["--time-zone", "Africa/Johannesburg", "--latitude", "-33.9", "--longitude", "19,1"]
    modem = ["--apn", "internet", "--pin", "0042", "--modem-user", "web", "--modem-password", "carrier word"]
    more = [*modem, "--settings", tmp_path / "extras.toml", *place]
    provision("Nörth 1", "--farm", "Hill", "--block", "North", "--out", tmp_path / "boot", *more)
    return tmp_path / "boot/orchardcam.txt"


def boot(card):
    """The daemon's settings and the result file."""
    root = card.parents[1] / "root"
    orchardcam("setup", "--boot", card.parent, "--root", root)
    settings = root / "var/lib/orchardcam-setup/orchardcam.toml"
    orchardcam("run", "--check", "--config", settings)
    assert settings.stat().st_mode & 0o007 == 0
    return tomllib.loads(settings.read_text()), card.with_name("orchardcam-result.txt").read_text()


def is_known(hub, token):
    return requests.get(f"{hub.url}/api/v1/journal/0", headers={"Authorization": f"Bearer {token}"}).ok


def edit(card, old, new):
    assert old.encode() in card.read_bytes()
    card.write_bytes(card.read_bytes().replace(old.encode(), new.encode()))


def test_secrets_leave_the_boot_partition_and_go_on_working(card, hub, tmp_path):
    card.write_bytes(b"\xef\xbb\xbf" + card.read_bytes())
    settings, result = boot(card)
    assert "is sound" in result and is_known(hub, settings["hub"]["token"])
    assert (settings["modem"]["pin"], settings["place"]["latitude"], settings["place"]["longitude"]) == (
        "0042",
        -33.9,
        19.1,
    )
    assert (settings["modem"]["user"], settings["modem"]["password"]) == ("web", "carrier word")
    secrets = (settings["hub"]["token"], "0042", "pass word", "carrier word")
    assert not any(secret.encode() in card.read_bytes() for secret in secrets)
    assert boot(card) == (settings, result)
    assert "psk=pass\\sword\\\\9\n" in next(tmp_path.glob("root/run/NetworkManager/*/*")).read_text()
    assert (tmp_path / "root/run/orchardcam-setup/authorized_keys").read_text() == "ssh-ed25519 AAAA me"
    edit(card, 'pin = "****"', 'pin = "1111"')
    assert boot(card)[0]["modem"]["pin"] == "1111" and b"1111" not in card.read_bytes()


@pytest.mark.parametrize(
    "old, new, named",
    [
        ("Johannesburg", "Joburg", "Joburg"),
        ('"Africa/Johannesburg"', "“Africa/Johannesburg", "curly quote"),
        ("latitude = -", "lattitude = -", "lattitude"),
    ],
)
def test_a_mistake_is_explained_and_costs_only_its_section(card, hub, old, new, named):
    edit(card, old, new)
    settings, result = boot(card)
    assert "[place]" in result and named in result
    assert "place" not in settings and is_known(hub, settings["hub"]["token"])
    edit(card, new, old)
    mended, result = boot(card)
    assert "is sound" in result and "place" in mended
    edit(card, old, new)
    assert boot(card)[0] == mended


def test_an_unreadable_or_missing_file_changes_nothing(card):
    settings, _ = boot(card)
    card.write_text(card.read_text(), encoding="utf-16")
    assert boot(card)[0] == settings and "UTF-8" in boot(card)[1]
    card.unlink()
    assert boot(card)[0] == settings and "there is no orchardcam.txt" in boot(card)[1]


def test_an_emptied_or_mistyped_file_is_named_and_costs_no_secret(card, tmp_path):
    settings, _ = boot(card)
    sound, wifi = card.read_bytes(), next(tmp_path.glob("root/run/NetworkManager/*/*"))
    connection = wifi.read_text()
    for damaged in (b"", sound.replace(b"[hub]", b"[hbu]"), sound.replace(b'token = "*', b'token = "*x')):
        card.write_bytes(damaged)
        shutil.rmtree(tmp_path / "root/run")
        kept, result = boot(card)
        assert kept == settings and wifi.read_text() == connection and "needs mending" in result
        card.write_bytes(sound)
        mended, result = boot(card)
        assert mended == settings and "is sound" in result


def test_curly_quotes_and_no_break_spaces_work(tmp_path):
    card = tmp_path / "boot/orchardcam.txt"
    card.parent.mkdir()
    card.write_text("[block]\nname\u00a0=\u00a0“Süd”\n[wifi]\nname = “Barn”\npassword = “ten apples”\n")
    for _ in range(2):
        settings, result = boot(card)
        assert settings["block"]["name"] == "Süd" and "is sound" in result
        assert "psk=ten\\sapples\n" in next(tmp_path.glob("root/run/NetworkManager/*/*")).read_text()
        assert "“**********”" in card.read_text()


@pytest.mark.parametrize("firmware", ["0x22", "0x00"], ids=["witty pi", "another hat"])
def test_the_header_gets_its_sensor_and_a_witty_pi_learns_to_start_by_itself(tmp_path, firmware):
    card, run, bus = tmp_path / "boot/orchardcam.txt", tmp_path / "root/run/orchardcam-setup", tmp_path / "bus"
    card.parent.mkdir()
    card.write_text("[power]\nbattery = 'ina219'")
    boot(card)
    (bus / "1-0068/rtc").mkdir(parents=True)
    for program, script in {"i2cget": f"echo {firmware}", "i2cset": 'echo "$*"'}.items():
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)
    header = [ROOT / "cross/image/overlay/usr/libexec/orchardcam-header", run, bus]
    written = subprocess.check_output(header, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, text=True)
    assert (bus / "new_device").read_text() == "ina219 0x40\n"
    assert ("0x69 10 1\n" in written) == (run / "witty-pi").exists() == (firmware == "0x22")


def test_many_units_from_a_spreadsheet_all_or_none(provision, hub, tmp_path):
    sheet, out = tmp_path / "units.csv", tmp_path / "cards"
    good = (
        "\ufeffUnits 2027\r\nName;Farm;Block;Latitude;Longitude\r\n../a;Hill;North;44,5;11,4\r\n\r\nb;Hill;South;;\r\n"
    )
    sheet.write_text(good + "c;Hill;South;95;0\r\n")
    assert "line 6" in provision("--csv", sheet, "--out", out, status=1).stderr
    sheet.write_text(good)
    assert "do not match" in provision("--csv", sheet, "--out", out, password="wrong", status=1).stderr
    hub.signed_in("grower", "--farm", "Hill")
    assert "administrator" in provision("--csv", sheet, "--out", out, "--admin", "grower", status=1).stderr
    assert hub.task("units") == ""

    def tokens():
        return [tomllib.loads(file.read_text())["hub"]["token"] for file in out.glob("Hill/*/orchardcam.txt")]

    provision("--csv", sheet, "--out", out)
    first = tokens()
    assert len(set(first)) == 2 and all(is_known(hub, token) for token in first)
    assert "--renew" in provision("--csv", sheet, "--out", tmp_path / "again", status=1).stderr
    provision("--csv", sheet, "--out", out, "--renew")
    assert [is_known(hub, token) for token in first + tokens()] == [False, False, True, True]
