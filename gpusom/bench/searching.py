"""BMU search in one map, against faiss and a matrix product."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from gpusom.bench.benchmark import Benchmark, Contender, peer, verdict
from gpusom.kernels.engine import Engine
from gpusom.maps.search import bmu

SHAPES = ["96x3", "1024x16", "4096x128"]


def benchmarks(engine: Engine, nodes: int, features: int, count: int | None = None) -> Iterator[Benchmark]:
    on_gpu = engine.device.type == "cuda"
    count = count or _enough_queries(nodes, features, on_gpu)
    generator = torch.Generator().manual_seed(0)
    weights, queries = (torch.rand(n, features, generator=generator).to(engine.device) for n in (nodes, count))
    block = max(64, ((1 << 27) if on_gpu else (1 << 18)) // nodes, 2 * features)  # distances that stay in the cache

    def with_torch(_: None) -> torch.Tensor:
        norms = weights.square().sum(1)
        return torch.cat([torch.addmm(norms, some, weights.T, alpha=-2).argmin(1) for some in queries.split(block)])

    def with_numpy(_: None) -> np.ndarray:
        """A column of ones adds the norms within the product."""
        scaled = np.vstack([-2 * weights.numpy().T, weights.square().sum(1).numpy()])
        found = []
        extended = np.ones((block, features + 1), np.float32)
        distances = np.empty((block, nodes), np.float32)
        for some in queries.split(block):
            extended[: len(some), :-1] = some.numpy()
            found.append(np.matmul(extended[: len(some)], scaled, out=distances[: len(some)]).argmin(1))
        return np.concatenate(found)

    def agreement(ours: torch.Tensor, theirs: Any) -> str:
        """The peers expand the square, so they may pick a node that is a hair farther."""
        theirs = torch.as_tensor(theirs).to(engine.device).ravel()
        differ = (ours != theirs).nonzero()[:, 0]
        one, other = ((weights[n[differ]] - queries[differ]).double().square().sum(1) for n in (ours, theirs))
        close = bool(((one <= other * (1 + 1e-5)) & (other - one < 1e-4 * features)).all())
        return verdict(close, f"the same but for {len(differ):,} near ties in {count:,}")

    contenders = [Contender("gpusom", lambda _: bmu(weights, queries), count)]
    contenders.append(Contender("torch addmm, argmin", with_torch, count))
    if engine.device.type == "cpu":
        contenders.append(Contender("NumPy product, argmin", with_numpy, count))
        if faiss := peer("faiss"):
            index = faiss.IndexFlatL2(features)
            index.add(weights.numpy())
            contenders.append(Contender("faiss IndexFlatL2", lambda _: index.search(queries.numpy(), 1)[1], count))
    yield Benchmark(f"bmu {nodes}x{features}", "queries", contenders, agreement, nodes * features)


def _enough_queries(nodes: int, features: int, on_gpu: bool) -> int:
    count = max(64, int((4e11 if on_gpu else 6e9) / (nodes * (features + 8))))
    return min(count, (1 << 28) // features if on_gpu else 2_000_000)
