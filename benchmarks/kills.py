"""Kill a sweep at 20 random moments, resume it each time, and compare its tables with an undisturbed one's."""

import random
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import pandas as pd

import gpusom

SWEEP = ["population.size=4,10", "game.ties=random,oldest", "seed=range(3)", "checkpoint_seconds=0.2"]
KILLS = 20

with tempfile.TemporaryDirectory() as place:
    short, line = ([sys.executable, "-m", "gpusom", "run", "-m", *SWEEP, f"games={games}"] for games in ("100", "2e7"))
    chance = random.Random(0)
    unfinished = Path(place, "killed/unfinished")
    run = partial(subprocess.run, cwd=place, check=True, capture_output=True)
    start_up = min(timeit.repeat(lambda: run(short), number=1, repeat=2))
    longest = timeit.timeit(lambda: run([*line, "out=alone"]), number=1) / KILLS / 2
    for kill in range(KILLS):
        before = unfinished.exists() and unfinished.stat().st_mtime_ns
        with subprocess.Popen([*line, "out=killed"], cwd=place, stderr=subprocess.DEVNULL) as process:
            # Most kills wait for the first write, or they would all fall in the start-up.
            while (
                kill % 4
                and process.poll() is None
                and (unfinished.exists() and unfinished.stat().st_mtime_ns) == before
            ):
                time.sleep(0.001)
            time.sleep(chance.uniform(0, longest if kill % 4 else start_up))
            assert process.poll() is None, "the sweep ended before it was killed"
            process.kill()
        print(f"kill {kill + 1}: {len(list(unfinished.glob('part-*')))} parts stored")
    run([*line, "out=killed"])
    alone = gpusom.load(Path(place, "alone"))
    killed = gpusom.load(Path(place, "killed"))
    for table in ("runs", "curves", "summary", "maps"):
        pd.testing.assert_frame_equal(getattr(alone, table), getattr(killed, table), check_exact=True)
    print("The tables are identical.")
