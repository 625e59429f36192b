"""Many GTMs, each on its own data, against ugtm."""

from collections.abc import Iterator
from typing import Any

import torch

from gpusom.bench.benchmark import Benchmark, Contender, peer, verdict
from gpusom.kernels.engine import Engine
from gpusom.maps.gtm import GTM

SHAPES = ["10x10x3x100"]
SAMPLES = 2000
EPOCHS = 30


def benchmarks(engine: Engine, rows: int, cols: int, features: int, maps: int) -> Iterator[Benchmark]:
    corners, noise = torch.rand(2, maps, SAMPLES, features, generator=torch.Generator().manual_seed(0))
    data = corners.round() + 0.4 * noise - 0.2
    data = (data - data.mean(1, keepdim=True)) / data.std(1, keepdim=True, correction=0)  # as ugtm would make it
    gtm = GTM(rows, cols, maps, topology="rect", epochs=EPOCHS, device=engine.device)
    few = max(1, maps // 10)

    def agreement(ours: GTM, theirs: Any) -> str:
        other = GTM.from_weights(
            torch.stack([torch.from_numpy(fit.matY.T) for fit in theirs]), rows, cols, device="cpu"
        )
        other.variance = torch.tensor([fit.betaInv for fit in theirs])
        a = float(ours.log_likelihood(data)[:few].mean())
        b = float(other.log_likelihood(data[:few]).mean())
        return verdict(a >= b - 0.01, f"log-likelihood {a:.3f}, theirs {b:.3f}")

    contenders = [Contender("gpusom", lambda _: gtm.fit(data), maps)]
    if engine.device.type == "cpu" and rows == cols and features >= 3 and (ugtm := peer("ugtm")):
        tables = data[:few].double().numpy()
        contenders.append(Contender("ugtm", lambda _: [ugtm.runGTM(x, k=rows, m=4, niter=EPOCHS) for x in tables], few))
    yield Benchmark(f"gtm {rows}x{cols}x{features}x{maps}", "maps", contenders, agreement)
