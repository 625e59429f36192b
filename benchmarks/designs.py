"""What a design costs beside a grid, and a growth by a tenth beside its sweep; and the memory of `measures.per_run`.

`python benchmarks/designs.py [designs] [growth] [per_run]`. Times are CPU seconds, with the kernels compiled.
"""

import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc

import gpusom
from gpusom.kernels import cap

EXPERIMENT = gpusom.Experiment().replace({"device": "cpu"})
GAME = {"game.radius": (0, 2), "game.perception_noise": (0.01, 0.1), "game.transmission_noise": (0.01, 0.1)}
SCHEDULE = {"map.sigma_start": (2, 5), "map.sigma_end": (0.5, 1.5), "map.rate_start": (0.2, 0.8)}
# Here ten points of the grid share each schedule of training, and no two of the design do.
MIXED = {"stimuli.noise": (0.05, 0.3), "map.sigma_start": (2, 5), "map.rate_start": (0.2, 0.8)}
PAIRS = [
    ("the game", GAME, 2),
    ("the maps' schedule", SCHEDULE, 2),
    ("stimuli and schedule", MIXED, 10),
    ("stimuli and schedule", MIXED, 2),
]


def seconds(*arguments: Any, **options: Any) -> float:
    began = time.process_time()
    gpusom.sweep(*arguments, **options)
    return time.process_time() - began


def designs() -> None:
    """In each pair, the design and the grid train the same number of maps."""
    for name, ranges, repetitions in PAIRS:
        experiment = EXPERIMENT.replace({"repetitions": repetitions})
        low, high = zip(*ranges.values(), strict=True)
        sobol = qmc.scale(qmc.Sobol(len(ranges), seed=0).random(1024)[:1000], low, high)
        design = pd.DataFrame(sobol, columns=list(ranges))
        grid = {key: np.linspace(*ends, 21)[1::2] for key, ends in ranges.items()}
        seconds(experiment, points=design[:20])
        seconds(experiment, {key: values[::4] for key, values in grid.items()})
        of_grid = seconds(experiment, grid)
        of_design = seconds(experiment, points=design)
        times = f"grid {of_grid:.2f} s, Sobol {of_design:.2f} s, ratio {of_design / of_grid:.2f}"
        print(f"Settings of {name}, {repetitions} repetitions: {times}")


def growth() -> None:
    """100 points of 10 runs. Each time includes writing the tables, TensorBoard and the report, for all points."""
    grid = {"stimuli.noise": np.arange(10) / 25, "game.transmission_noise": np.arange(10) / 100}
    larger = {
        "repetitions": (11, grid),
        "values of the stimuli": (10, grid | {"stimuli.noise": np.arange(11) / 25}),
        # These need all the maps, which are trained again.
        "values of the game": (10, grid | {"game.transmission_noise": np.arange(11) / 100}),
    }
    for games in (100_000, 400_000):
        experiment = EXPERIMENT.replace({"games": games})
        with tempfile.TemporaryDirectory() as place:
            seconds(experiment.replace({"games": 200, "repetitions": 1}), grid, f"{place}/warm")
            first = seconds(experiment, grid, f"{place}/first")
            for name, (repetitions, values) in larger.items():
                out = shutil.copytree(f"{place}/first", Path(place, name))
                grown = seconds(experiment.replace({"repetitions": repetitions}), values, out)
                times = f"{grown:.2f} s after {first:.2f} s, ratio {grown / first:.2f}"
                print(f"{games:,} games, a tenth more {name}: {times}")


def per_run() -> None:
    """Batches are small here, so that their own memory hides nothing."""
    changes = {"population.size": 2, "map.steps": 10, "games": 2000, "measures.times": 2000, "measures.per_run": True}
    for repetitions in (100, 4000, 16_000):
        peak = peak_of(EXPERIMENT.replace(changes | {"repetitions": repetitions, "memory": "1GB"}))
        print(f"{2000 * repetitions:,} rows of run_curves: peak {peak / 1e9:.2f} GB")


def peak_of(experiment: gpusom.Experiment) -> int:
    done = threading.Event()
    sizes = []

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(cap.resident())

    threading.Thread(target=watch, daemon=True).start()
    gpusom.run(experiment)
    done.set()
    return max(sizes, default=cap.resident())


for benchmark in (designs, growth, per_run):
    if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
        benchmark()
