"""A sweep as a whole command, against one point of as many runs and against Hydra's stock sweeper."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch

from gpusom.bench.benchmark import Benchmark, Contender, verdict
from gpusom.kernels.engine import Engine

SHAPES = ["1000"]
STOCK_POINTS = 40


def benchmarks(engine: Engine, points: int) -> Iterator[Benchmark]:
    """Each point has 10 repetitions, and each noise level is crossed with 8 readings of the game."""

    def grid(size: int) -> list[str]:
        noise = ",".join(f"{0.2 + k / 1000:.3f}" for k in range(max(1, size // 8)))
        return [
            f"stimuli.noise={noise}",
            "game.ties=random,oldest",
            "game.credit=bmu,source",
            "game.likelihood=node,pooled",
        ]

    def command(*arguments: str) -> list[float]:
        """The CS of the first ten runs, which are the same runs for every contender."""
        with tempfile.TemporaryDirectory() as place:
            line = [sys.executable, "-m", "gpusom", "run", "-m", f"device={engine.device}", *arguments]
            threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
            subprocess.run(line, cwd=place, env=os.environ | threads, check=True, capture_output=True)
            return list(pd.read_parquet(Path(place, "0/runs.parquet"))["cs"][:10])

    command(*grid(8), "out=0")  # fills the cache of kernels
    points = 8 * max(1, points // 8)
    few = min(points, STOCK_POINTS)
    contenders = [
        Contender("gpusom", lambda _: command(*grid(points), "out=0"), points),
        Contender("one point, as many runs", lambda _: command(f"repetitions={10 * points}", "out=0"), points),
        Contender("stock sweeper", lambda _: command("hydra/sweeper=basic", *grid(few), "out=${hydra:job.num}"), few),
    ]
    yield Benchmark(
        f"sweep {points}", "points", contenders, lambda a, b: verdict(a == b, "first point's runs"), rounds=0
    )
