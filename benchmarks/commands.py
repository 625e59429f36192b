"""Time whole commands, and follow their memory. Run: python benchmarks/commands.py [NAME ...]"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow.csv
import torch
from matplotlib.cbook import get_sample_data
from PIL import Image

import gpusom

GPUSOM = [sys.executable, "-m", "gpusom", "run"]


def measure(*line: str) -> tuple[float, list[float]]:
    """Seconds, and the resident gigabytes every twentieth of a second."""
    with tempfile.TemporaryDirectory() as place:
        start = time.perf_counter()
        memory = []
        with psutil.Popen(line, cwd=place, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                memory.append(process.memory_info().rss / 1e9)
                time.sleep(0.05)
        if process.returncode:
            sys.exit(f"failed: {' '.join(line)}")
        return time.perf_counter() - start, memory


def paper() -> None:
    """The paper's experiment with a warm cache, against importing torch."""
    lines = [[sys.executable, "-c", "import torch"], [*GPUSOM, "experiment=paper"]]
    rounds = [[measure(*line)[0] for line in lines] for _ in range(4)][1:]
    bare, whole = map(statistics.median, zip(*rounds, strict=True))
    print(f"import torch {bare:.2f} s, experiment=paper {whole:.2f} s, ratio {whole / bare:.2f}")


def scaling() -> None:
    """1,000 and 10,000 points of 10 runs under a cap of 2 GB."""
    readings = ["game.ties=random,oldest", "game.credit=bmu,source", "game.success=best,any", "game.radius=0,1,1.8,2,3"]
    for seeds in (25, 250):
        seconds, memory = measure(*GPUSOM, f"seed=range({seeds})", *readings, "memory=2GB")
        fifths = [max(memory[k * len(memory) // 5 : (k + 1) * len(memory) // 5]) for k in range(5)]
        print(
            f"{seeds * 400:,} runs: {seconds:.1f} s; peak GB in each fifth: {', '.join(f'{gb:.2f}' for gb in fifths)}"
        )


def inputs() -> None:
    """1,000 agents on a table of 10 million rows, and on 100 photographs of 12 megapixels."""
    with tempfile.TemporaryDirectory() as place:
        values = np.random.default_rng(0).normal(size=(4, 10_000_000)).round(4)
        pyarrow.csv.write_csv(pyarrow.table(dict(zip("wxyz", values, strict=True))), f"{place}/table.csv")
        Path(place, "photos").mkdir()
        Image.open(get_sample_data("grace_hopper.jpg")).resize((4000, 3000)).save(f"{place}/photo.jpg")
        for k in range(100):
            shutil.copy(f"{place}/photo.jpg", f"{place}/photos/{k}.jpg")
        for kind, path in (("table", "table.csv"), ("image", "photos")):
            seconds, memory = measure(
                *GPUSOM, f"stimuli={kind}", f"stimuli.path={place}/{path}", "population.size=1000", "repetitions=1"
            )
            print(f"{path}: {seconds:.1f} s, peak {max(memory):.2f} GB")
    base = gpusom.Experiment().replace({"population.size": 1000, "repetitions": 4})
    experiments = base, base.replace({"stimuli": values[:3].T})
    own, users = (min(timeit.repeat(partial(gpusom.Simulation, each), number=1, repeat=4)) for each in experiments)
    print(f"training 4,000 maps: corners {own:.2f} s, 10 million rows {users:.2f} s, ratio {users / own:.2f}")


def crowd() -> None:
    """One run of 100,000 agents, who play 100 games each."""
    seconds, memory = measure(*GPUSOM, "population.size=100000", "games=5e6", "repetitions=1")
    print(f"100,000 agents: {seconds:.1f} s, peak {max(memory):.2f} GB")


def million() -> None:
    """One run of a million agents, who play 100 million games. It takes minutes."""
    seconds, memory = measure(*GPUSOM, "population.size=1000000", "games=1e8", "repetitions=1")
    print(f"a million agents: {seconds:.1f} s, peak {max(memory):.2f} GB")


def inhibition() -> None:
    """How long the rule takes to a CS of 0.9, as the mean of ten readings in a row. The largest takes minutes."""
    for agents in (1000, 10_000, 30_000, 100_000):
        start = time.perf_counter()
        readings = [0.0]
        changes = {"game.rule": "inhibition", "population.size": agents, "repetitions": 1}
        simulation = gpusom.Simulation(gpusom.Experiment().replace(changes))
        while sum(readings[-10:]) < 9:
            readings.append(float(simulation.advance(10 * agents).cs))
            if len(readings) % 50 == 0:
                print(f"  after {simulation.played:,} games, CS {statistics.mean(readings[-10:]):.2f}", flush=True)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        print(f"{agents:,} agents: {simulation.played:,} games, {seconds:.1f} s, peak {peak:.1f} GB", flush=True)
        del simulation


def threads() -> None:
    """Two threads against one. The huge run plays in waves on two."""
    many = gpusom.Simulation(gpusom.Experiment().replace({"repetitions": 1600})).snapshot()
    huge = {"population.size": 400_000, "repetitions": 1, "games": 10_000_000, "map.steps": 300}
    huge = gpusom.Simulation(gpusom.Experiment().replace(huge)).snapshot()
    weights = torch.rand(1024, 16)
    queries = torch.rand(1_000_000, 16)
    jobs = {
        "training": lambda: partial(gpusom.SOM(maps=4096, steps=10_000).fit, queries[:10_000, :3]),
        "bmu 1024x16": lambda: partial(gpusom.bmu, weights, queries),
        "games, 1,600 runs": lambda: gpusom.Simulation.restore(many).advance,
        "games, one run of 400,000 agents": lambda: gpusom.Simulation.restore(huge).advance,
    }
    for name, prepare in jobs.items():
        seconds: dict[int, list[float]] = {1: [], 2: []}
        for count in (1, 2) * 3:
            torch.set_num_threads(count)
            seconds[count].append(timeit.timeit(prepare(), number=1))
        one, two = map(min, seconds.values())
        print(f"{name}: {one:.2f} s and {two:.2f} s, ratio {one / two:.2f}")


def overheads() -> None:
    """What the default measures add to a run."""
    experiment = gpusom.Experiment().replace({"repetitions": 500})
    bare, measured = (
        min(timeit.repeat(partial(gpusom.run, experiment.replace({"measures.final": final})), number=1, repeat=4))
        for final in ([], ["all"])
    )
    print(f"CS only {bare:.2f} s, default measures {measured:.2f} s: {1 - bare / measured:.0%} of the run")


def own_rules() -> None:
    """A copy of each built-in rule's file as a user's, which is compiled with checks, against the original."""
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as place:
        for name in ("likelihood", "posterior", "inhibition", "minimal", "memory", "learning"):
            copy = shutil.copy(Path(gpusom.__file__).parent / f"games/rules/{name}.py", place)
            seconds = []
            for rule in (name, copy):
                changes = {"game.rule": rule, "repetitions": 10 if name == "learning" else 100, "map.steps": 1000}
                start = gpusom.Simulation(changes | {"device": "cpu"}).snapshot()
                simulations = [gpusom.Simulation.restore(start, "cpu").advance(1) for _ in range(5)]
                seconds.append(min(timeit.timeit(each.advance, number=1) for each in simulations))
            print(
                f"{name}: built in {seconds[0]:.3f} s, a copy {seconds[1]:.3f} s, ratio {seconds[1] / seconds[0]:.2f}"
            )


if __name__ == "__main__":
    for job in (paper, scaling, inputs, crowd, threads, overheads, own_rules, inhibition, million):
        if job.__name__ in sys.argv[1:] or (len(sys.argv) == 1 and job not in (inhibition, million)):
            job()
