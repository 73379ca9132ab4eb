"""Recorded flights. They change only if perception or control is meant to.

To record them again, run this file as a script, with `tests` on PYTHONPATH.
"""

import csv

import pytest
from helpers import DATA

import tracking

ROWS = list(csv.DictReader((DATA / "flights.csv").read_text().splitlines()))
PLACE = "x", "y", "height"


def ending(row):
    options = {"level": row["level"], "noisy": row["noisy"] == "1", "steps": int(row["steps"])}
    last = tracking.evaluate(row["pilot"], episodes=1, **options).flights[0][-1]
    return {column: round(last[column], 3) for column in PLACE}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['pilot']} {row['level']}")
def test_it_ends_where_it_did(row):
    assert ending(row) == pytest.approx({column: float(row[column]) for column in PLACE}, abs=0.05)


if __name__ == "__main__":
    lines = [ROWS[0], *((row | ending(row)).values() for row in ROWS)]
    (DATA / "flights.csv").write_text("".join(",".join(map(str, it)) + "\n" for it in lines))
