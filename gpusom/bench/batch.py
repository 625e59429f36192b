"""Batch training of one large map, against fastersom and python-som."""

from collections.abc import Iterator
from typing import Any

import torch

from gpusom.bench.benchmark import Benchmark, Contender, peer, verdict
from gpusom.kernels.engine import Engine
from gpusom.maps.batch import sigmas_of
from gpusom.maps.som import SOM

SHAPES = ["32x32x16x100000", "50x50x128x20000"]
EPOCHS = 5


def benchmarks(engine: Engine, rows: int, cols: int, features: int, samples: int) -> Iterator[Benchmark]:
    """All start from the same weights, with the same σ in each epoch. The data are 30 clusters."""
    generator = torch.Generator().manual_seed(0)
    first = max(rows, cols) / 4
    last = 0.7
    centres = torch.rand(30, features, generator=generator)
    noise = torch.randn(samples, features, generator=generator)
    data = (centres[torch.arange(samples) % 30] + 0.1 * noise).to(engine.device)
    start = SOM(rows, cols, start="sample", steps=0, device=engine.device).fit(data).weights[0]
    schedule = {"sigma_start": first, "sigma_end": last, "sigma_decay": "geometric", "epochs": EPOCHS}
    som = SOM.from_weights(start, rows, cols, topology="rect", training="batch", **schedule)

    def agreement(ours: torch.Tensor, theirs: torch.Tensor) -> str:
        a, b = (float(SOM.from_weights(weights, rows, cols).quantization_error(data)) for weights in (ours, theirs))
        return verdict(a <= 1.01 * b, f"quantization error {a:.4f}, theirs {b:.4f}")

    contenders = [Contender("gpusom", lambda _: som.fit(data).weights, EPOCHS)]
    if fastersom := peer("fastersom"):
        beyond = first * (last / first) ** (EPOCHS / (EPOCHS - 1))  # its final σ is that of an epoch after the last
        other = fastersom.SOM(rows, cols, EPOCHS, first, beyond, init=start, device=engine.device)
        contenders.append(Contender("fastersom", lambda _: other.fit(data).weights_, EPOCHS))
    if engine.device.type == "cpu" and (python_som := peer("python_som")):
        table = data.double().numpy()

        def prepare() -> Any:
            """It takes no start from outside, but hands out its own weights."""
            net = python_som.SOM(rows, cols, features, neighborhood_radius_decay=lambda _, epoch, __: sigmas[epoch])
            net.get_weights()[:] = start.view(rows, cols, features).numpy()
            return net

        def train(net: Any) -> Any:
            """Its training ends by measuring its error, and is credited with an epoch for that."""
            net.train(table, EPOCHS, "batch")
            return net.get_weights().reshape(-1, features)

        sigmas = sigmas_of(som.settings)
        contenders.append(Contender("python-som", train, EPOCHS + 1, prepare))
    yield Benchmark(
        f"batch {rows}x{cols}x{features}x{samples}", "epochs", contenders, agreement, samples * rows * cols * features
    )
