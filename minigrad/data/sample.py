"""The Palmer penguins, collected by Kristen Gorman and Palmer Station LTER (CC0)."""

import csv
from pathlib import Path

import numpy as np

from minigrad.engine import Array

PENGUINS = Path(__file__).with_name("penguins.csv")
MEASUREMENTS = ("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")


def penguins() -> tuple[Array, Array]:
    """Four body measurements, and 1 for a male, for the 333 penguins whose sex is recorded."""
    with PENGUINS.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["sex"] != "NA"]
    X = np.array([[float(row[name]) for name in MEASUREMENTS] for row in rows])
    return X, np.array([int(row["sex"] == "male") for row in rows])
