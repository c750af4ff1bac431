"""Data and checks that the tests share."""

import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
CLASSIC = ROOT / "tests/data/classic"
HARD = ROOT / "tests/data/hard"
CLASSIC_CASES = json.loads((CLASSIC / "manifest.json").read_text())


def command(*arguments):
    """What the wilks program prints."""
    done = subprocess.run(["wilks", *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3), done.stderr
    return done.stdout


def command_json(*arguments):
    return json.loads(command(*arguments, "--json"))


def assert_agree(got, want, digits=10, where="result"):
    """Two reports agree, each number to so many digits. A p-value's digits are those of its logarithm."""
    if isinstance(want, dict):
        assert got.keys() == want.keys(), where
        for key in want.keys() - {"iterations"}:
            assert_agree(got[key], want[key], digits, f"{where}.{key}")
    elif isinstance(want, list | tuple):
        assert len(got) == len(want), where
        for i, pair in enumerate(zip(got, want, strict=True)):
            assert_agree(*pair, digits, f"{where}.{i}")
    elif isinstance(want, float):
        scale = max(1, -math.log(want)) if where.endswith("p_value") and want else 1
        assert got == pytest.approx(want, rel=scale * 10.0**-digits, abs=0, nan_ok=True), where
    else:
        assert got == want, where


def make_frame(rows):
    """Sorted by region, so that each part of it lacks some levels; with missing values in x."""
    random = np.random.default_rng(7)
    x, z = random.normal(size=(2, rows))
    region = np.sort(random.integers(4, size=rows))
    eta = 0.3 + 0.5 * x - 0.4 * z + 0.3 * region
    return pd.DataFrame(
        {
            "x": np.where(random.random(rows) < 0.01, np.nan, x),
            "z": z,
            "region": np.array(["west", "north", "south", "east"])[region],
            "year": 2000 + region * 2 + random.integers(2, size=rows),
            "firm": random.integers(40, size=rows),
            "w": random.uniform(0.5, 2, rows),
            "y": eta + random.normal(size=rows),
            "count": random.poisson(np.exp(eta)),
            "event": random.random(rows) < 1 / (1 + np.exp(-eta)),
            "hours": 100 * random.weibull(1.5, rows),
            "growth": 2 * np.exp(0.3 * z) + random.normal(scale=0.2, size=rows),
        }
    )


@pytest.fixture(scope="session")
def frame():
    """Long enough to be borrowed rather than copied, and to span several chunks."""
    return make_frame(9000)


@pytest.fixture(scope="session")
def cars():
    return pd.read_csv(CLASSIC / "cars.csv")
