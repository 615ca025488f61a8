"""A season that `replay` made joins a hub."""

import os
import shutil

from harness import MEASUREMENTS, orchardcam, query, report

DAY = "2026-09-16"


def send(data, hub, token, *options, status=0):
    environment = os.environ | {"ORCHARDCAM_TOKEN": token}
    return orchardcam("send", "--data", data, "--hub", hub.url, *options, env=environment, status=status)


def measurements(data):
    return query(data / "orchard.db", MEASUREMENTS)


def test_a_replayed_season_arrives_with_its_pictures_and_entries(calibrated, hub):
    token = hub.enrol()
    assert "Hill, North, one" in send(calibrated, hub, token).stdout
    assert query(hub.replica(), MEASUREMENTS) == measurements(calibrated)
    assert sorted(os.listdir(hub.folder / "pictures/1")) == sorted(os.listdir(calibrated / "pictures"))

    orchardcam("note", "thinning", "--data", calibrated, "--date", "2026-06-20")
    send(calibrated, hub, token)
    assert query(hub.replica(), "SELECT * FROM notes") == query(calibrated / "orchard.db", "SELECT * FROM notes")
    on_hub = hub.signed_in("admin", "--admin").get(f"{hub.url}/api/v1/units/1/report?date={DAY}").json()
    assert on_hub["calibrated"] and on_hub["diameter"] == report(calibrated, DAY)["diameter"]


def test_it_cuts_off_no_other_sender_unless_told_to(data, hub, tmp_path):
    token = hub.enrol()
    other = shutil.copytree(data, tmp_path / "other")
    send(data, hub, token)
    assert "--take-over" in send(other, hub, token, status=1).stderr
    send(data, hub, token)
    for folder in (other, data):
        send(folder, hub, token, "--take-over")
        assert query(hub.replica(), MEASUREMENTS) == measurements(folder)


def test_one_farms_season_goes_to_another_only_when_told_to(data, hub):
    first = hub.enrol()
    second = hub.enrol("Vale", "South", "two")
    assert "401" in send(data, hub, "mistyped", status=1).stderr
    send(data, hub, first)
    assert "--reassign" in send(data, hub, second, status=1).stderr
    assert query(hub.replica(2), MEASUREMENTS) == []
    send(data, hub, first)
    send(data, hub, second, "--reassign")
    assert query(hub.replica(2), MEASUREMENTS) == measurements(data)


def test_a_token_never_goes_in_the_clear_and_a_wrong_folder_is_named(hub, tmp_path):
    plain = orchardcam("send", "--data", tmp_path, "--hub", "http://hub.invalid", "--token", "t", status=1)
    assert "https://" in plain.stderr
    assert "holds no orchard.db" in send(tmp_path / "typo", hub, "t", status=1).stderr
    assert not (tmp_path / "typo").exists()
