"""The memory rule with a committed fifth, which is too few to tip it, against a plain Python model."""

import random
from collections import Counter, deque
from collections.abc import Iterator

import torch

from gpusom.bench.benchmark import Benchmark, Contender, verdict
from gpusom.kernels.engine import Engine
from gpusom.settings import Experiment
from gpusom.simulation.simulation import Simulation

SHAPES = ["5000x20"]
GPU_SHAPES = ["5000x8192"]
GAMES_EACH = 50
MEMORY = 12
COMMITTED = 0.2


def benchmarks(engine: Engine, agents: int, runs: int) -> Iterator[Benchmark]:
    games = GAMES_EACH * agents
    one_object = {"stimuli.topics": 1, "map": {"rows": 1, "cols": 1, "steps": 0}, "measures.times": 1}
    population = {"size": agents, "languages": 1, "committed": COMMITTED}
    changes = {"population": population, "repetitions": runs, "games": games, "device": str(engine.device)}
    experiment = Experiment().replace(changes | one_object | {"game": {"rule": "memory", "memory": MEMORY}})

    def ours(simulation: Simulation) -> torch.Tensor:
        return simulation.advance().measure(["minority_share"])["minority_share"]

    def agreement(shares: torch.Tensor, theirs: float) -> str:
        near = abs(shares.mean() - theirs) < 5 * (0.25 / (agents * MEMORY)) ** 0.5 + (shares.max() - shares.min())
        return verdict(bool(near), f"the minority's word fills {shares.mean():.3f} of memories, theirs {theirs:.3f}")

    contenders = [
        Contender("gpusom", ours, runs * games, lambda: Simulation(experiment)),
        Contender("plain Python", lambda _: _in_plain_python(agents, games), games * torch.get_num_threads()),
    ]
    yield Benchmark(f"memory {agents}x{runs}", "games", contenders, agreement)


def _in_plain_python(agents: int, games: int) -> float:
    """The share of the free agents' memories that holds the minority's word at the end."""
    generator = random.Random(0)
    free = agents - round(COMMITTED * agents)
    memories = [deque(["old" if agent < free else "new"] * MEMORY, MEMORY) for agent in range(agents)]

    def choose(agent: int) -> str:
        counts = Counter(memories[agent])
        top = max(counts.values())
        return generator.choice([word for word, count in counts.items() if count == top])

    successes = []
    for _ in range(games):
        speaker, hearer = generator.sample(range(agents), 2)
        word = choose(speaker)
        successes.append(word == choose(hearer))
        if hearer < free:
            memories[hearer].append(word)
    return sum(memory.count("new") for memory in memories[:free]) / (free * MEMORY)
