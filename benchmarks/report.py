"""How long the report takes to write, and to open in Chromium.

python benchmarks/report.py open              # pages of 10,000 points: a grid, and a Sobol design
python benchmarks/report.py write [CHECKOUT]  # what out= adds to a run and to a sweep, here and in another checkout
"""

import gc
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import gpusom

BRIEF = {"device": "cpu", "population.size": 2, "repetitions": 2, "games": 200, "map.steps": 20}
FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
JOBS = {  # a grid, and how often it is timed
    "one run": ({}, 7),
    "1,000 points": ({"stimuli.noise": np.linspace(0, 0.4, 40), "game.radius": np.linspace(0, 4, 25)}, 2),
}
TIMES = 3


def time_opening(home: Path) -> None:
    """From the start of loading until every chart is drawn, each time in a fresh tab."""
    from playwright.sync_api import sync_playwright
    from scipy.stats import qmc

    grid = {"stimuli.noise": np.linspace(0, 0.4, 100), "game.radius": np.linspace(0, 4, 100)}
    gpusom.sweep(BRIEF, grid, out=home / "grid")
    sobol = qmc.Sobol(2, seed=0).random(2**14)[:10_000] * (0.4, 4)
    gpusom.sweep(BRIEF, points=pd.DataFrame(sobol, columns=list(grid)), out=home / "sobol")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        for name in ("grid", "sobol"):
            file = home / name / "report.html"
            clocks = []
            cpus = []
            for _ in range(TIMES):
                page = browser.new_page()
                page.wait_for_timeout(1500)  # for the tab itself to start
                cpu_before = cpu_of_children()
                began = time.perf_counter()
                page.goto(file.as_uri())
                page.wait_for_selector("main[aria-busy=false]")
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
                clocks.append(time.perf_counter() - began)
                cpus.append(cpu_of_children() - cpu_before)
                page.close()
            took = f"{statistics.median(clocks):.2f} s ({statistics.median(cpus):.2f} s of CPU)"
            print(f"{name}: 10,000 points, {file.stat().st_size / 1e6:.1f} MB, opens in {took}")


def cpu_of_children() -> float:
    return sum(sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))


def time_writing(home: Path) -> None:
    """Each time in a fresh fork, so with the imports that drawing needs. The least of a few times is given."""
    gc.set_threshold(100_000)  # as the command does
    for name, (grid, times) in JOBS.items():
        gpusom.sweep(BRIEF, grid)  # loads the kernels
        with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            bare = min(pool.starmap(cpu_of_sweep, [(grid, None)] * 2, chunksize=1))
            written = min(pool.starmap(cpu_of_sweep, [(grid, home / f"{name} {k}") for k in range(times)], chunksize=1))
        print(f"  {name}: {bare:.2f} s of CPU without out=, and {written:.2f} s with it")


def cpu_of_sweep(grid: dict[str, np.ndarray], out: Path | None) -> float:
    began = time.process_time()
    gpusom.sweep(BRIEF, grid, out=out)
    return time.process_time() - began


if __name__ == "__main__":
    job, *others = sys.argv[1:] or sys.exit(__doc__)
    if job == "write":
        for checkout in (Path(__file__).parents[1], *map(Path, others)):
            print(checkout, flush=True)
            environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
            subprocess.run([sys.executable, __file__, "write-here"], env=environment, check=True)
    else:
        with tempfile.TemporaryDirectory() as folder:
            {"open": time_opening, "write-here": time_writing}[job](Path(folder))
