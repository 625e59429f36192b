import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

import gpusom
from gpusom.settings.runs import Runs

SMALL = {"population.size": 3, "repetitions": 4, "games": 300, "map.steps": 200, "measures.times": 6, "device": "cpu"}
SMALL_ARGUMENTS = [f"{key}={value}" for key, value in SMALL.items()]


def small(changes=None):
    return gpusom.Experiment().replace(SMALL | (changes or {}))


def public_data(name):
    if "GPUSOM_DATA" not in os.environ:
        pytest.skip("GPUSOM_DATA does not name a folder of public data")
    return Path(os.environ["GPUSOM_DATA"], name)


def one_run_each(points):
    return Runs(points, torch.arange(len(points)), torch.arange(len(points)))


def command(*arguments, **options):
    line = [sys.executable, "-m", "gpusom", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=600, **options)


def assert_same_tables(one, other):
    for name in ("runs", "curves", "summary", "maps"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)


def interrupt_chunk(number, monkeypatch):
    """Play short chunks, save after each, and press Ctrl-C before this one. Gives a list of where each started."""
    advance = gpusom.Simulation.advance
    starts = []

    def interrupted(self, games=None):
        starts.append(self.played)
        if len(starts) == number:
            raise KeyboardInterrupt
        return advance(self, games)

    monkeypatch.setitem(gpusom.simulation.simulation.CHUNK, "numba", 1)
    monkeypatch.setattr("gpusom.sweeps.worker.SAVING_SHARE", 1)
    monkeypatch.setattr(gpusom.Simulation, "advance", interrupted)
    return starts
