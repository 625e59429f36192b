"""Online training of one map or many, sample drawing included, against numbasom, sparse-som and batched torch."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse
import torch

from gpusom.bench.benchmark import Benchmark, Contender, peer, verdict
from gpusom.kernels.engine import Engine
from gpusom.kernels.schedule import Schedule
from gpusom.maps.som import SOM
from gpusom.maps.training import schedule_of

SHAPES = ["12x8x3x1024", "12x8x3x1", "32x32x16x1", "50x50x128x1"]
GPU_SHAPES = ["12x8x3x65536", *SHAPES[1:]]


def benchmarks(
    engine: Engine, rows: int, cols: int, features: int, maps: int, steps: int = 10_000
) -> Iterator[Benchmark]:
    generator = torch.Generator().manual_seed(0)
    corners, noise = torch.rand(2, steps, features, generator=generator)
    data = (corners.round() + 0.4 * noise - 0.2).clamp(0, 1).to(engine.device)
    # Like the peers: a rectangle, and a neighbourhood that shrinks to the BMU. Neither changes the speed.
    som = SOM(
        rows,
        cols,
        maps,
        device=engine.device,
        topology="rect",
        steps=steps,
        sigma_decay="geometric",
        sigma_end=0.05,
        rate_end=0.05,
    )

    def error(weights: Any) -> float:
        some = torch.as_tensor(weights).reshape(-1, rows * cols, features)[:16]
        return float(SOM.from_weights(some, rows, cols).quantization_error(data).mean())

    def agreement(ours: Any, theirs: Any) -> str:
        return verdict(
            error(ours) <= 1.02 * error(theirs), f"quantization error {error(ours):.4f}, theirs {error(theirs):.4f}"
        )

    # A small job is done several times over, to be long enough to time.
    times = max(1, 10_000 // (rows * cols * features * maps))
    few = max(1, maps // 32) * times
    credit = min(maps, torch.get_num_threads())  # as if processes scaled perfectly

    def ours(_: None) -> torch.Tensor:
        for _time in range(times):
            Schedule.pull.cache_clear()  # as in a first call
            som.fit(data)
        return som.weights

    contenders = [Contender("gpusom", ours, maps * times), *([_batched(som, data)] if maps > 1 else [])]
    if engine.device.type == "cpu" and (sparse_som := peer("sparse_som")):
        matrix = scipy.sparse.csr_matrix(data.numpy())

        def sparsely(_: None) -> np.ndarray:
            nets = [sparse_som.Som(rows, cols, features) for _ in range(few)]
            for net in nets:
                net.train(matrix, tmax=steps)
            return np.stack([net.codebook for net in nets])

        contenders.append(Contender("sparse-som", sparsely, few * credit))
    if engine.device.type == "cpu" and (numbasom := peer("numbasom")):
        table = data.double().numpy()

        def one_by_one(_: None) -> np.ndarray:
            with contextlib.redirect_stdout(io.StringIO()):
                return np.stack([numbasom.SOM((rows, cols)).train(table, steps) for _ in range(few)])

        contenders.append(Contender("numbasom", one_by_one, few * credit))
    yield Benchmark(
        f"train {rows}x{cols}x{features}x{maps}", "maps", contenders, agreement, 4 * steps * rows * cols * features
    )


def _batched(som: SOM, data: torch.Tensor) -> Contender:
    """The same algorithm as tensor operations under torch.compile, with CUDA graphs on a GPU."""
    on_gpu = data.is_cuda
    nodes = np.arange(som.lattice.nodes)
    maps = som.maps if on_gpu else min(som.maps, 64)
    gaps = torch.from_numpy(som.lattice.distance(nodes[:, None], nodes) ** 2).to(data)
    schedule = schedule_of(som.settings)
    progress = np.linspace(0, 1, som.settings.steps)
    steps = torch.from_numpy(np.stack([schedule.rate.at(progress), -0.5 / schedule.sigma.at(progress) ** 2], 1)).to(
        data
    )

    @torch.compile(mode="reduce-overhead" if on_gpu else None, dynamic=False)
    def some_steps(weights: torch.Tensor, picks: torch.Tensor, settings: torch.Tensor) -> torch.Tensor:
        for pick, (rate, spread) in zip(picks, settings, strict=True):
            gap = data[pick, :, None] - weights  # [map, feature, node]
            weights = weights + (rate * (spread * gaps[gap.square().sum(1).argmin(1)]).exp())[:, None] * gap
        return weights

    def train(_: None) -> torch.Tensor:
        weights = torch.rand(maps, data.shape[1], len(nodes), device=data.device)
        for settings in steps.split(10 if on_gpu else 2):
            picks = torch.randint(len(data), (len(settings), maps), device=data.device)
            weights = some_steps(weights, picks, settings).clone()
        return weights.mT

    return Contender("batched torch.compile", train, maps)
