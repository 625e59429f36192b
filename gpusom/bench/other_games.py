"""The category, adaptive and objects games, each against a plain-Python model of it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from gpusom.bench.benchmark import Benchmark, Contender, verdict
from gpusom.bench.plain import adaptive, category, objects
from gpusom.errors import GpusomError
from gpusom.games.scenes import stimulus_rows
from gpusom.kernels.engine import Engine
from gpusom.settings import Experiment
from gpusom.simulation.simulation import Simulation

FEWEST_RUNS = 10
Outcome = tuple[float, int]  # of a run: its measure, and how many games it played


class Category:
    SHAPES = ("50x10000x40",)
    GPU_SHAPES = ("50x10000x2048",)

    @staticmethod
    def benchmarks(engine: Engine, agents: int, games_each: int, runs: int) -> Iterator[Benchmark]:
        games = agents * games_each

        def plainly() -> Outcome:
            return category.play(agents, games, min_distance=0.02, seed=0), games

        changes = {"game": "category", "population.size": agents, "games": games, "repetitions": runs}
        yield _against(plainly, f"category {agents}x{games_each}x{runs}", changes, "linguistic_categories", engine)


class Adaptive:
    SHAPES = ("16x5000x20",)
    GPU_SHAPES = ("16x5000x16384",)

    @staticmethod
    def benchmarks(engine: Engine, agents: int, games: int, runs: int) -> Iterator[Benchmark]:
        colours = np.random.default_rng(0).uniform([20, -60, -60], [90, 60, 60], (635, 3))  # as many as the chips
        changes = {"game": "adaptive", "stimuli": colours, "population.size": agents, "games": games}
        rows = stimulus_rows(Experiment().replace(changes)).tolist()

        def plainly() -> Outcome:
            return adaptive.play(agents, games, rows, min_distance=50, seed=0), games

        yield _against(plainly, f"adaptive {agents}x{games}x{runs}", changes | {"repetitions": runs}, "cs", engine)


class Objects:
    SHAPES = ("40x40x40",)
    GPU_SHAPES = ("40x40x8192",)

    @staticmethod
    def benchmarks(engine: Engine, agents: int, meanings: int, runs: int) -> Iterator[Benchmark]:
        for choice, memory in (("random", None), ("laps", 2)):

            def plainly(memory: int | None = memory) -> Outcome:
                games = objects.play(agents, meanings, meanings, memory or 0, seed=0)
                return games, games

            game = {"kind": "objects", "objects": meanings, "words": meanings, "topic_choice": choice, "memory": memory}
            changes = {"game": game | {"stop_at_consensus": True}, "population.size": agents, "games": 10**12}
            job = f"objects {choice} {agents}x{meanings}x{runs}"
            yield _against(plainly, job, changes | {"repetitions": runs}, "consensus_game", engine)


def _against(plainly: Callable[[], Outcome], job: str, changes: Any, measure: str, engine: Engine) -> Benchmark:
    """Python plays one run, which must lie among ours. It is credited with a run on each thread."""
    if changes["repetitions"] < FEWEST_RUNS:
        raise GpusomError(f"{job} needs at least {FEWEST_RUNS} runs, to tell whether the answers agree")
    experiment = Experiment().replace(changes | {"measures.times": 1, "device": str(engine.device)})

    def ours(simulation: Simulation) -> torch.Tensor:
        return simulation.advance().measure([measure])[measure]

    def agreement(values: torch.Tensor, theirs: Outcome) -> str:
        spread = values.std() * (1 + 1 / len(values)) ** 0.5
        evidence = f"{measure} {values.mean():.5g}, sd {values.std():.2g}, theirs {theirs[0]:.5g}"
        return verdict(bool(abs(values.mean() - theirs[0]) <= 4 * spread), evidence)

    stops = experiment.game.stop_at_consensus
    our_games = (
        int(Simulation(experiment).advance().games.last_game.sum())
        if stops
        else experiment.games * experiment.repetitions
    )
    their_games = plainly()[1] if stops else experiment.games
    contenders = [
        Contender("gpusom", ours, our_games, lambda: Simulation(experiment)),
        Contender("plain Python", lambda _: plainly(), their_games * torch.get_num_threads()),
    ]
    return Benchmark(job, "games", contenders, agreement)
