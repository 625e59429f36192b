"""The minimal naming game up to consensus, against a Mesa model of it."""

from collections.abc import Iterator
from typing import Any

import torch

from gpusom.bench.benchmark import Benchmark, Contender, peer, verdict
from gpusom.kernels.engine import Engine
from gpusom.runtime.loop import CONSENSUS
from gpusom.settings import Experiment
from gpusom.simulation.simulation import Simulation

SHAPES = ["100x4000", "1000x200"]
GPU_SHAPES = ["100x262144", "1000x32768"]
MOST_MESA_RUNS = 160


def benchmarks(engine: Engine, agents: int, runs: int) -> Iterator[Benchmark]:
    one_object = {"stimuli.topics": 1, "map": {"rows": 1, "cols": 1, "steps": 0}, "measures.times": 1}
    changes = {"population.size": agents, "repetitions": runs, "games": 10**12, "device": str(engine.device)}
    experiment = Experiment().replace(changes | one_object | {"game": {"rule": "minimal", "stop_at_consensus": True}})

    def ours(simulation: Simulation) -> torch.Tensor:
        return simulation.advance().games.status[:, CONSENSUS].cpu().double()

    def agreement(a: torch.Tensor, b: torch.Tensor) -> str:
        near = abs(a.mean() - b.mean()) < 4 * a.std() * (1 / len(a) + 1 / len(b)) ** 0.5
        return verdict(bool(near), f"consensus at {a.mean():,.0f}, theirs {b.mean():,.0f}")

    contenders = [Contender("gpusom", ours, float(ours(Simulation(experiment)).sum()), lambda: Simulation(experiment))]
    if mesa := peer("mesa"):

        def theirs(_: None) -> torch.Tensor:
            return torch.tensor(
                [_with_mesa(mesa, agents, seed) for seed in range(min(max(1, runs // 25), MOST_MESA_RUNS))]
            ).double()

        contenders.append(Contender("Mesa", theirs, float(theirs(None).sum()) * torch.get_num_threads()))
    yield Benchmark(f"minimal {agents}x{runs}", "games", contenders, agreement)


def _with_mesa(mesa: Any, agents: int, seed: int) -> int:
    """Games to consensus. It keeps a plain list of the agents and a running total of their words."""

    class Speaker(mesa.Agent):
        def __init__(self, model: Any) -> None:
            super().__init__(model)
            self.words: list[int] = []

        def speak_to(self, hearer: "Speaker") -> None:
            before = len(self.words) + len(hearer.words)
            self.words = self.words or [self.model.steps]
            word = self.random.choice(self.words)
            if word in hearer.words:
                self.words = [word]
                hearer.words = [word]
            else:
                hearer.words.append(word)
            self.model.held += len(self.words) + len(hearer.words) - before

    class Game(mesa.Model):
        def __init__(self) -> None:
            super().__init__(rng=seed)
            self.held = 0
            self.everyone = list(Speaker.create_agents(self, agents))

        def step(self) -> None:
            speaker, hearer = self.random.sample(self.everyone, 2)
            speaker.speak_to(hearer)
            self.running = self.held != agents or any(other.words != speaker.words for other in self.everyone)

    model = Game()
    model.run_model()
    return int(model.steps)
