"""The paper's game, against dense count matrices in torch."""

from collections.abc import Callable, Iterator

import torch

from gpusom.bench.benchmark import Benchmark, Contender, verdict
from gpusom.kernels.engine import Engine
from gpusom.kernels.lattice import nearby
from gpusom.maps.search import bmu
from gpusom.maps.training import lattice_of
from gpusom.settings import Experiment
from gpusom.simulation.simulation import Simulation

SHAPES = ["10x1024"]
GPU_SHAPES = ["10x262144"]
SAMPLE = 50  # games that the slow contenders play
MOST_DENSE_RUNS = 16_384  # their matrices take 0.4 MB a run


def benchmarks(engine: Engine, agents: int, runs: int, games: int | None = None) -> Iterator[Benchmark]:
    """gpusom plays all games. The others are too slow for that, and play on from halfway.

    All are given each agent's BMU for each topic.
    """
    device = str(engine.device)
    games = games or 1000 * agents
    changes = {"population.size": agents, "repetitions": runs, "games": games}
    experiment = Experiment().replace(changes | {"device": device})
    start = Simulation(experiment).snapshot()
    dense_runs = min(runs, MOST_DENSE_RUNS)
    simulation = Simulation.restore(start.select(torch.arange(runs) < dense_runs), device).advance(games // 2)
    on_torch = Simulation.restore(simulation.snapshot(), device, "torch")
    dense = Dense(simulation)
    expected = wins(simulation)

    def agreement(_: torch.Tensor, cs: torch.Tensor) -> str:
        near = abs(cs.mean() - expected.mean()) < 0.005 + 4 * (0.5 / (SAMPLE * dense_runs)) ** 0.5
        return verdict(bool(near), f"CS {expected.mean():.3f}, theirs {cs.mean():.3f}")

    def afresh() -> Simulation:
        restored = Simulation.restore(start, device)
        _ = restored.games.concepts.bmus
        return restored

    mode = "reduce-overhead" if engine.device.type == "cuda" else None
    compiled = torch.compile(dense_choices, mode=mode, dynamic=False)
    sample = dense_runs * SAMPLE
    contenders = [
        Contender("gpusom", lambda s: s.advance().cs, runs * experiment.games, afresh),
        Contender("gpusom engine=torch", lambda _: wins(on_torch), sample),
        Contender("dense torch", lambda _: dense.play(dense_choices), sample),
        Contender("dense torch.compile", lambda _: dense.play(compiled), sample),
    ]
    yield Benchmark(f"games {agents}x{runs}", "games", contenders, agreement)


def wins(simulation: Simulation) -> torch.Tensor:
    return simulation.games.play(SAMPLE).float().mean(1).cpu()


def dense_choices(counts: torch.Tensor, rows: torch.Tensor, tie_break: torch.Tensor) -> torch.Tensor:
    """[run, 2]: the likeliest words of speaker and hearer, or -1. `rows` [run, 2, k] are their nearby nodes."""
    near = counts[rows]
    share = (near / near.sum(3, keepdim=True).clamp(min=1)).amax(2)
    top = share.amax(2, keepdim=True)
    return torch.where(top[..., 0] > 0, ((share == top) * tie_break).argmax(2), -1)


class Dense:
    """The default rule over a matrix [run * agent * node, word] that is as narrow as the words allow."""

    def __init__(self, simulation: Simulation) -> None:
        device = simulation.engine.device
        weights = simulation.weights
        topics = simulation.topics
        self.bmus = torch.stack([bmu(weights[:, agent], topics) for agent in range(weights.shape[1])], 1)
        near = torch.from_numpy(nearby(lattice_of(simulation.runs.points[0].map), 1)).to(device)
        self.near = torch.where(near < 0, near[:, :1], near)
        words = simulation.lexicon.words()
        run, agent, node, word, count = simulation.lexicon.as_stored().unbind(1)
        self.coined = (words >= 0).sum(1)
        stride = int(words.max()) + 1
        keys = (torch.arange(len(words), device=device)[:, None] * stride + words)[words >= 0]
        column = torch.searchsorted(keys, run * stride + word) - (self.coined.cumsum(0) - self.coined)[run]
        self.counts = weights.new_zeros(weights[..., 0].numel(), words.shape[1] // 8 * 8 + 8)
        self.counts[(run * weights.shape[1] + agent) * weights.shape[2] + node, column] = count.float()
        torch._dynamo.mark_static_address(self.counts, guard=False)

    def play(self, choices: Callable[..., torch.Tensor]) -> torch.Tensor:
        counts = self.counts
        coined = self.coined
        runs, agents, topics = self.bmus.shape
        device = counts.device
        run = torch.arange(runs, device=device)[:, None]
        wins = torch.zeros(runs, device=device)
        tie_breaks = 1 + torch.rand(4096, counts.shape[1], device=device)
        for _ in range(SAMPLE):
            speaker, step, topic = (torch.randint(n, (runs, 1), device=device) for n in (agents, agents - 1, topics))
            pair = torch.cat([speaker, (speaker + 1 + step) % agents], 1)
            node = self.bmus[run, pair, topic]
            first = (run * agents + pair) * len(self.near)
            tie_break = tie_breaks[torch.randint(len(tie_breaks), (runs, 2), device=device)]
            said, preferred = choices(counts, first[..., None] + self.near[node], tie_break).unbind(1)
            new = said < 0
            word = torch.where(new, coined.clamp(max=counts.shape[1] - 1), said)[:, None]
            success = word[:, 0] == preferred
            held = counts[first + node, word]
            counts[first + node, word] = held + torch.stack([success | new, success | (held[:, 1] == 0)], 1)
            coined += new
            wins += success
        return wins.cpu() / SAMPLE
