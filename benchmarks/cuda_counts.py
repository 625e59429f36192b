"""What the virtual GPU can say of each rule: its compile time with nothing cached, and its PTX instructions a game.

Run: PYTHONPATH=tests python benchmarks/cuda_counts.py [RULE ...]
"""

import os
import sys
import tempfile
import time

from virtual_gpu import virtual_gpu

import gpusom

RULES = ["likelihood", "posterior", "association", "inhibition", "minimal", "memory", "learning"]
BULKY = {"game.distractors": 1, "game.min_distance": 0.1, "game.perception_noise": 0.1}
LANES = 32  # runs, so one warp
MOST_GAMES = 10_000  # that are counted: the last ones


def compile_seconds(rule: str, changes: dict[str, object]) -> float:
    """CPU seconds from the start of the first game until the measures are known, ptxas included."""
    small = {"game.rule": rule, "map.steps": 0, "repetitions": 1, "stimuli.topics": 2, "device": "cuda"}
    with virtual_gpu(90) as record:
        simulation = gpusom.Simulation(gpusom.Experiment().replace(small | changes))
        start = time.process_time() + sum(os.times()[2:4])
        simulation.advance(1).measure()
        assert record.launches
        return time.process_time() + sum(os.times()[2:4]) - start


def instructions(rule: str, agents: int = 10) -> float:
    """That a warp issues for a game, over the first 1,000 games of each agent. No thread of it executes more.

    Under the learning rule a warp plays one run, and otherwise 32.
    """
    runs = 1 if rule == "learning" else LANES
    games = 1000 * agents
    settings = {"game.rule": rule, "repetitions": runs, "population.size": agents, "games": games, "device": "cpu"}
    simulation = gpusom.Simulation(gpusom.Experiment().replace(settings))
    counted = min(games, MOST_GAMES)
    start = simulation.advance(games - counted).snapshot()
    with virtual_gpu() as record:
        gpusom.Simulation.restore(start, "cuda").advance(counted)
    return sum(launch.instructions for launch in record.launches if launch.kernel.startswith("play")) / counted


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        print("rule          compiles in   with options   with all   instructions a game")
        for name in sys.argv[1:] or RULES:
            usual = compile_seconds(name, {})
            with_options = compile_seconds(name, {"population.network": "ring", "game.distractors": 1})
            with_all = compile_seconds(name, BULKY)
            print(
                f"{name:14}{usual:9.1f} s{with_options:13.1f} s{with_all:9.1f} s{instructions(name):22,.0f}", flush=True
            )
            if name == "learning":
                print(f"{'  256 agents':51}{instructions(name, 256):22,.0f}", flush=True)
