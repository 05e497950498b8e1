"""The command from start to finish, and saving and loading. These are wall times."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import randset as rs
from benchmarks.harness import Row, seconds

MICHELSON = Path(__file__).parents[1] / "examples" / "data" / "michelson.csv"
MILLION = 1_000_000
wall = partial(seconds, clock=time.perf_counter)


def fit(path: Path) -> float:
    command = [sys.executable, "-m", "randset.cli", "fit", str(path), "--column", "speed"]
    command += ["--resolution", "10", "--assert", "mu > 299850", "--seed", "1"]
    return wall(lambda: subprocess.run(command, check=True, capture_output=True))


def rows() -> Iterator[Row]:
    yield Row("randset fit, Michelson's file", fit(MICHELSON), "s", at_most=1.5)
    speeds = 10 * np.rint(np.random.default_rng(0).normal(29985, 8, MILLION)).astype(int)
    data = rs.rounded(pd.read_csv(MICHELSON)["speed"], 10)
    sets = rs.sample(rs.models.LocationScale(), data, draws=MILLION, rng=0)
    with tempfile.TemporaryDirectory() as folder:
        table, saved = Path(folder, "million.csv"), Path(folder, "million.rset")
        pd.DataFrame({"speed": speeds}).to_csv(table, index_label="run")
        yield Row("randset fit, a million rows", fit(table), "s", at_most=3)
        spent = wall(lambda: sets.save(saved))
        size = f"{saved.stat().st_size / 1e6:.0f} MB"
        yield Row("save a million sets", spent, "s", at_most=1, note=size)
        yield Row("load a million sets", wall(lambda: rs.load(saved)), "s", at_most=1)
