"""Fails when the model, the tracker or the forecast gets worse on real photos."""

import json
import subprocess
import sys

import pytest

from harness import ROOT


def at_least(bound):
    return lambda figure: figure >= bound


def at_most(bound):
    return lambda figure: figure <= bound


# Each bound is a little short of the figure in docs/accuracy.md. Tighten it when that figure improves.
BOUNDS = {
    "detection": {
        "latvia/val-apple": {"f1": at_least(0.88)},
        "latvia/val-pear": {"f1": at_least(0.89)},
        "apples-spain/labels": {"f1": at_least(0.745), "recall_at_p955": at_least(0.57)},
        "full-frame/labels": {"precision": at_least(0.84), "recall": at_least(0.64)},
        "hidden-fruit/labels": {"found": at_least(0.89), "iou": at_least(0.855), "radius_mape": at_most(0.056)},
        "fruitlets/val/labels": {"f1": at_least(0.64)},
        "season-italy": {"found": at_least(0.98), "mape_with_own_scale": at_most(0.039)},
    },
    "fixed_cameras": {
        "fruitless": {"sightings": at_most(5)},
        "lleida": {"found": at_least(0.88), "change": at_most(0.032)},
    },
    "backtest": {
        f"backtest, {way}": {
            "today_mae_mm": at_most(today),
            "harvest_mae_mm": at_most(harvest),
            "covered": at_least(0.85),
            "false_alarms": at_most(0.05),
        }
        for way, today, harvest in [("once", 1.1, 1.8), ("april", 1.4, 3.0), ("thrice", 0.8, 1.4), ("ball", 2.8, 2.5)]
    },
    "tracking": {
        f"{view}, tracks": {"on_main_track": at_least(0.90), "mixed_up": at_most(0.01)}
        for view in ("high", "low", "full")
    },
    "forecasts": {
        "2022-07-15": {"mae_mm": at_most(2.1), "covered": at_least(0.83)},
        "2022-08-01": {"mae_mm": at_most(2.1), "covered": at_least(0.83)},
        "2022-08-24": {"mae_mm": at_most(1.4), "covered": at_least(0.83)},
    },
}


@pytest.mark.parametrize("part", BOUNDS)
def test_real_photos_score_no_worse(shared, part):
    printed = subprocess.check_output([sys.executable, ROOT / "bench/accuracy.py", "--only", part], text=True)
    lines = dict(line.split(": ", 1) for line in printed.splitlines())
    worse = {}
    for name, bounds in BOUNDS[part].items():
        figures = json.loads(lines[name])
        worse |= {(name, measure): figures[measure] for measure, holds in bounds.items() if not holds(figures[measure])}
    assert not worse
