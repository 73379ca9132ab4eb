"""Recorded flights. They change only if perception or control is meant to."""

import csv

import pytest
from helpers import DATA

import tracking

ROWS = list(csv.DictReader((DATA / "flights.csv").read_text().splitlines()))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['pilot']} {row['level']}")
def test_it_ends_where_it_did(row):
    options = {"level": row["level"], "noisy": row["noisy"] == "1", "steps": int(row["steps"])}
    last = tracking.evaluate(row["pilot"], episodes=1, **options).flights[0][-1]

    for column in "x", "y", "height":
        assert last[column] == pytest.approx(float(row[column]), abs=0.05)
