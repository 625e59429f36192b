"""What a map's options cost. Run: python benchmarks/map_costs.py [adapter] [cosine] [disk]

Times are CPU seconds on one thread, the least of some turns. `disk` writes 3.2 GB to the temporary folder, trains on
it in a process of its own, whose peak resident memory it reports, and deletes it.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

import gpusom

ROWS_ON_DISK = 50_000_000
FEATURES = 16


def clustered(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Samples around 30 centres, and which each belongs to."""
    centres = np.random.default_rng(0).uniform(-10, 10, (30, FEATURES)).astype(np.float32)
    random = np.random.default_rng([1, seed])
    which = random.integers(len(centres), size=count)
    return centres[which] + random.standard_normal((count, FEATURES), np.float32), which


def compare(job: str, plain: Callable[[], object], other: Callable[[], object], turns: int) -> None:
    seconds = np.zeros((turns + 1, 2))
    for turn in seconds:
        for side, call in enumerate((plain, other)):
            began = time.process_time()
            call()
            turn[side] = time.process_time() - began
    before, after = seconds[1:].min(0)
    print(f"{job}: {after:.3f} s against {before:.3f} s, or {after / before:.2f} times", flush=True)


def adapter() -> None:
    from gpusom.sklearn import SelfOrganizingMap, SOMClassifier

    x, y = clustered(1_500_000)
    lattice = SelfOrganizingMap(device="cpu").fit(x).som_.lattice
    som = gpusom.SOM(lattice.rows, lattice.cols, device="cpu")
    compare("SelfOrganizingMap, against fit", lambda: som.fit(x), lambda: SelfOrganizingMap(device="cpu").fit(x), 2)
    classifier = SOMClassifier(device="cpu")
    compare("SOMClassifier, against fit and labels", lambda: som.fit(x).labels(x, y), lambda: classifier.fit(x, y), 2)


def cosine() -> None:
    for nodes, features, count in ((96, 3, 2_000_000), (100, 784, 20_000), (1024, 16, 300_000), (4096, 128, 20_000)):
        weights, queries = torch.randn(nodes + count, features, generator=torch.manual_seed(0)).split([nodes, count])
        search = partial(gpusom.bmu, weights, queries)
        compare(f"Cosine search, {nodes} nodes of {features}", search, partial(search, metric="cosine"), 7)


def disk() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples")
        with path.open("wb") as file:
            for seed in range(ROWS_ON_DISK // 500_000):
                clustered(500_000, seed)[0].tofile(file)
        process = multiprocessing.get_context("spawn").Process(target=train_from, args=(path,))
        process.start()
        process.join()
    sys.exit(process.exitcode)


def train_from(path: Path) -> None:
    torch.set_num_threads(1)
    x = np.memmap(path, np.float32, "r").reshape(-1, FEATURES)
    som = gpusom.SOM(30, 30, device="cpu", progress=False)
    jobs = {
        "fit": lambda: som.fit(x),
        "quantization_error": lambda: float(som.quantization_error(x)),
        "bmu": lambda: som.bmu(x).shape,
    }
    for job, call in jobs.items():
        began = time.process_time()
        answer = call()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"{job} of {len(x):,} rows: {answer}, {time.process_time() - began:.0f} s, peak {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for measurement in (adapter, cosine, disk):
        if measurement.__name__ in sys.argv[1:] or not sys.argv[1:]:
            measurement()
