"""A SOM with its defaults beside MiniSom, fastersom and python-som. Run: python benchmarks/map_defaults.py [DATA ...]

All have the same rectangular map and end at σ = 1, and gpusom measures the errors of all. Each peer gets a good start
and schedule, and the batch ones train both briefly and at length. Figures are means over seeds; times are CPU seconds.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import fastersom
import minisom
import numpy as np
import pandas as pd
import python_som
import torch
from sklearn import datasets
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import gpusom

# The samples, the map's rows and columns, and the number of seeds.
DATA = {
    "iris": (lambda: datasets.load_iris().data, 8, 8, 10),
    "wine": (lambda: scale(datasets.load_wine().data), 10, 7, 10),
    "raw_wine": (lambda: datasets.load_wine().data, 10, 7, 10),
    "digits": (lambda: datasets.load_digits().data, 16, 13, 5),
    "clustered": (lambda: datasets.make_blobs(100_000, 16, centers=30, random_state=0)[0], 30, 30, 2),
}


def with_gpusom(x: np.ndarray, rows: int, cols: int, seed: int) -> np.ndarray:
    return gpusom.SOM(rows, cols, topology="rect", seed=seed, scale=False, device="cpu").fit(x).weights[0].numpy()


def with_minisom(x: np.ndarray, rows: int, cols: int, seed: int) -> np.ndarray:
    decays = {"decay_function": "linear_decay_to_zero", "sigma_decay_function": "inverse_decay_to_one"}
    som = minisom.MiniSom(rows, cols, x.shape[1], sigma=rows / 3, random_seed=seed, **decays)
    som.pca_weights_init(x)
    som.train(x, max(len(x), 100 * rows * cols), random_order=True)
    return som.get_weights()


def with_fastersom(epochs: int, x: np.ndarray, rows: int, cols: int, seed: int) -> np.ndarray:
    first = rows / 3
    beyond = first ** (-1 / (epochs - 1))  # its final σ is that of an epoch after the last
    return fastersom.SOM(rows, cols, epochs, first, beyond, "sample", random_state=seed, device="cpu").fit(x).weights_


def with_python_som(epochs: int, x: np.ndarray, rows: int, cols: int, seed: int) -> np.ndarray:
    def decay(first: float, epoch: int, epochs: int) -> float:
        return first ** (1 - epoch / (epochs - 1))

    som = python_som.SOM(
        rows, cols, x.shape[1], neighborhood_radius=rows / 3, neighborhood_radius_decay=decay, random_seed=seed
    )
    som.weight_initialization("linear", data=x)
    som.train(x, epochs, "batch")
    return som.get_weights()


CONTENDERS: dict[str, Callable[..., np.ndarray]] = {
    "gpusom": with_gpusom,
    "MiniSom": with_minisom,
    "fastersom, 10 epochs": partial(with_fastersom, 10),
    "fastersom, 60 epochs": partial(with_fastersom, 60),
    "python-som, 10 epochs": partial(with_python_som, 10),
    "python-som, 60 epochs": partial(with_python_som, 60),
}


def compare(name: str) -> pd.DataFrame:
    load, rows, cols, seeds = DATA[name]
    x = load()
    trials = []
    for contender, train in CONTENDERS.items():
        train(x[:300], *((3, 3) if contender == "MiniSom" else (rows, cols)), 0)  # so that none is timed as it compiles
        for seed in range(1 if contender.startswith("python-som") else seeds):  # its start is not random
            began = time.process_time()
            weights = train(x, rows, cols, seed)
            seconds = time.process_time() - began
            som = gpusom.SOM.from_weights(weights.reshape(rows * cols, -1), rows, cols, topology="rect", device="cpu")
            errors = float(som.quantization_error(x)), float(som.topographic_error(x))
            trials.append((contender, *errors, float((som.hits(x) == 0).float().mean()), seconds))
    columns = [name, "quantization", "topographic", "dead", "seconds"]
    return pd.DataFrame(trials, columns=columns).groupby(name, sort=False).mean()


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name in sys.argv[1:] or DATA:
            table = compare(name)
            ours = table.loc["gpusom"]
            peers = table.drop("gpusom")
            best = peers.loc[peers["quantization"].idxmin()]
            print(table.round(4).to_string())
            print(
                f"Beside {best.name}: quantization error {ours['quantization'] / best['quantization'] - 1:+.1%}, "
                f"topographic error {ours['topographic'] - best['topographic']:+.3f}. "
                f"Time: {ours['seconds'] / peers['seconds'].min():.2f} of the fastest peer's.\n",
                flush=True,
            )
