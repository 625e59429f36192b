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


def compile_seconds(rule: str, changes: dict[str, object]) -> float:
    """CPU seconds from the start of the first game until the measures are known, ptxas included."""
    small = {"game.rule": rule, "map.steps": 0, "repetitions": 1, "stimuli.topics": 2, "device": "cuda"}
    with virtual_gpu(90) as record:
        simulation = gpusom.Simulation(gpusom.Experiment().replace(small | changes))
        start = time.process_time() + sum(os.times()[2:4])
        simulation.advance(1).measure()
        assert record.launches
        return time.process_time() + sum(os.times()[2:4]) - start


def instructions(rule: str) -> float:
    """That a warp issues for a game in each of its lanes, over a whole run of ten agents."""
    games = 200 if rule == "learning" else 10_000
    start = gpusom.Simulation(gpusom.Experiment().replace({"game.rule": rule, "repetitions": LANES})).snapshot()
    with virtual_gpu() as record:
        gpusom.Simulation.restore(start, "cuda").advance(games)
    return sum(launch.instructions for launch in record.launches if launch.kernel.startswith("play")) / games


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
