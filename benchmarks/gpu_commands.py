"""Whole jobs on a GPU, training included. These are steps of benchmarks/gpu.py.

Run: python benchmarks/gpu_commands.py JOB FILE.json [--small]
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch

import gpusom
from gpusom.cli.main import main as command

MOST_SECONDS = 420  # of playing, so that an unfinished job still leaves its figures
Figures = Iterator[dict[str, object]]  # each is written as soon as it is known


def run(*settings: str) -> tuple[float, pd.DataFrame]:
    """The command, in this process, and so without Python's start."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command(["run", *settings, f"out={out}"])
        return time.perf_counter() - start, gpusom.load(out).runs


def same_on_the_cpu(*settings: str) -> dict[str, object]:
    """It also loads and compiles all that the timed job needs."""
    _, on_gpu = run(*settings, "device=cuda")
    _, on_cpu = run(*settings, "device=cpu")
    pd.testing.assert_frame_equal(on_gpu, on_cpu, check_exact=True)
    return {"same tables as the CPU": " ".join(settings)}


def repetitions(small: bool) -> Figures:
    """The paper's run with 10 agents, 100,000 times."""
    shorter = ["map.steps=50", "games=100"] if small else []
    yield same_on_the_cpu(f"repetitions={3 if small else 1000}", *shorter)
    settings = [f"repetitions={40 if small else 100_000}", *shorter]
    seconds = [run(*settings, "device=cuda")[0] for _ in range(3)]
    yield {"settings": settings, "seconds after start-up": seconds}


def million(small: bool) -> Figures:
    """One population of a million agents plays 100 million games."""
    base = ["repetitions=1", *(["map.steps=2", "map.rows=4", "map.cols=3", "stimuli.topics=5"] if small else [])]
    yield same_on_the_cpu(*base, "population.size=2000", f"games={500 if small else 100_000}")
    for agents, games in [(2100, 500)] if small else [(100_000, 10**7), (1_000_000, 10**8)]:
        seconds, _ = run(*base, f"population.size={agents}", f"games={games}", "device=cuda")
        yield {f"seconds after start-up, {agents:,} agents, {games:,} games": seconds}


def inhibition(small: bool) -> Figures:
    """100,000 agents play until CS averages 0.9 over ten readings."""
    agents = 4 if small else 100_000
    changes = {"game.rule": "inhibition", "population.size": agents, "repetitions": 1, "device": "cuda"}
    start = time.perf_counter()
    simulation = gpusom.Simulation(gpusom.Experiment().replace(changes))
    readings = [0.0] * 10
    while statistics.mean(readings[-10:]) < 0.9 and time.perf_counter() - start < MOST_SECONDS:
        readings.append(float(simulation.advance(10 * agents).cs))
        seconds = time.perf_counter() - start
        yield {"agents": agents, "games": simulation.played, "cs": statistics.mean(readings[-10:]), "seconds": seconds}


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (repetitions, million, inhibition)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("file", type=Path)
    parser.add_argument("--small", action="store_true")
    asked = parser.parse_args()
    figures: dict[str, object] = {"device": torch.cuda.get_device_name(), "job": jobs[asked.job].__doc__}
    for further in jobs[asked.job](asked.small):
        figures |= further
        asked.file.write_text(json.dumps(figures, indent=1))
    print(json.dumps(figures, indent=1))
