"""Kill a sweep at 20 random moments, resume it each time, and compare its tables with an undisturbed one's."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import gpusom

SWEEP = ["population.size=4,10", "game.ties=random,oldest", "seed=range(4)", "games=2e6", "checkpoint_seconds=0.2"]
KILLS = 20

with tempfile.TemporaryDirectory() as place:
    line, chance = [sys.executable, "-m", "gpusom", "run", "-m", *SWEEP], random.Random(0)
    start = time.perf_counter()
    subprocess.run([*line, "out=alone"], cwd=place, check=True, capture_output=True)
    longest = (time.perf_counter() - start) / KILLS * 1.2
    for kill in range(KILLS):
        with subprocess.Popen([*line, "out=killed"], cwd=place, stderr=subprocess.PIPE) as process:
            process.stderr.readline()  # the plan is printed, so work has begun
            time.sleep(chance.uniform(0, longest))
            assert process.poll() is None, "the sweep ended before it was killed"
            process.kill()
        print(f"kill {kill + 1}:", *sorted(file.stem for file in Path(place, "killed/unfinished").iterdir())[:2])
    subprocess.run([*line, "out=killed"], cwd=place, check=True, capture_output=True)
    alone, killed = gpusom.load(Path(place, "alone")), gpusom.load(Path(place, "killed"))
    for table in ("runs", "curves", "summary", "maps"):
        pd.testing.assert_frame_equal(getattr(alone, table), getattr(killed, table), check_exact=True)
    print("The tables are identical.")
