"""Time a fit of 1,000 trials beside a sweep of 1,000 Sobol points over the same two settings.

    python benchmarks/fitting.py [REPETITIONS]

The experiment is the default one, with the minimal rule. The fit's loss is the distance from a CS curve that was
simulated with known settings on another seed. Times are CPU seconds, after compiling, and the fit's include its
confirmation on fresh runs.
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy.stats import qmc

import gpusom

POINTS = 1000
SPACE = {"game.beta": (0, 1), "game.transmission_noise": (0, 0.5)}
TRUTH = {"game.beta": 0.3, "game.transmission_noise": 0.1}


def main(repetitions: int = 10) -> None:
    experiment = gpusom.Experiment().replace({"game.rule": "minimal", "repetitions": repetitions})
    observed = gpusom.run(experiment.replace(TRUTH | {"seed": 7, "repetitions": 100})).curves["cs"].to_numpy()

    def misfit(trial: gpusom.Trial) -> float:
        return np.sqrt(np.mean((trial.curves["cs"].to_numpy() - observed) ** 2))

    lows, highs = zip(*SPACE.values(), strict=True)
    design = pd.DataFrame(qmc.scale(qmc.Sobol(2, seed=0).random_base2(10)[:POINTS], lows, highs), columns=list(SPACE))
    gpusom.fit(experiment, SPACE, misfit, trials=2, finalists=1)

    start = time.process_time()
    gpusom.sweep(experiment, points=design)
    sweep_seconds = time.process_time() - start

    start = time.process_time()
    found = gpusom.fit(experiment, SPACE, misfit, trials=POINTS)
    fit_seconds = time.process_time() - start

    print(f"Sweep {sweep_seconds:.1f} s, fit {fit_seconds:.1f} s: {fit_seconds / sweep_seconds:.2f} times as long.")
    print(f"The truth is {TRUTH}.\n{found}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
