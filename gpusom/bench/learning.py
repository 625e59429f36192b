"""Games in which the maps go on learning, against the torch engine."""

from collections.abc import Iterator

import torch

from gpusom.bench.benchmark import Benchmark, Contender, verdict
from gpusom.kernels.engine import Engine
from gpusom.settings import Experiment
from gpusom.simulation.simulation import Simulation

SHAPES = ["10x256"]
GPU_SHAPES = ["10x16384"]
SAMPLE = 30  # games that the torch engine plays


def benchmarks(engine: Engine, agents: int, runs: int) -> Iterator[Benchmark]:
    """Both go on from the state after 100 games per agent."""
    changes = {"population.size": agents, "repetitions": runs, "game.rule": "learning", "device": str(engine.device)}
    simulation = Simulation(Experiment().replace(changes))
    games = 10 * SAMPLE
    start = simulation.advance(100 * agents).snapshot()

    def contender(name: str, on: str, count: int) -> Contender:
        return Contender(
            name,
            lambda s: s.games.play(count)[:, :SAMPLE],
            runs * count,
            lambda: Simulation.restore(start, str(engine.device), on),
        )

    contenders = [contender("gpusom", engine.name, games), contender("gpusom engine=torch", "torch", SAMPLE)]
    yield Benchmark(
        f"learning {agents}x{runs}", "games", contenders, lambda a, b: verdict(torch.equal(a, b), "every outcome")
    )
