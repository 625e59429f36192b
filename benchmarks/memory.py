"""Peak memory of whole commands under a cap. Run: python benchmarks/memory.py [NAME ...]

A case passes if it peaks within a tenth above its cap, and either finishes or stops with a message about `memory`.
A case that stopped and kept a checkpoint is run again with three times the cap, and must go on from there.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from gpusom.settings.experiment import parse_bytes

CROWD = "repetitions=1 map.steps=300"  # short training takes as much memory as long training
CASES = {
    "plain": ("1GB", ""),
    "lexicons": ("1GB", "population.size=30000 games=1e7 map.steps=300 repetitions=3"),
    "growth": ("1GB", f"population.size=20000 games=4e7 game.rule=inhibition {CROWD}"),
    "neighbours": ("1GB", "map.rows=181 map.cols=181 game.radius=32 map.steps=300 games=1000"),
    "batch": ("1GB", "map.training=batch map.steps=5e7"),
    "gtm": ("1GB", "map=gtm map.steps=5e7"),
    "batch_fitting": ("1.5GB", "map.training=batch map.steps=3e7 map.epochs=1 population.size=2 repetitions=1"),
    "gtm_fitting": ("1.5GB", "map=gtm map.steps=1e7 map.epochs=1 population.size=2 repetitions=1"),
    "times": ("1GB", "measures.times=100000 games=1e5 repetitions=300"),
    "times_swept": ("1GB", "measures.times=100000 games=2e6 repetitions=2 population.size=300 seed=range(12)"),
    "times_refused": ("1GB", "measures.times=100000 games=1e5 repetitions=2 seed=range(300)"),
    "ring": ("1GB", f"population.network=ring population.degree=1000 population.size=10000 games=1e6 {CROWD}"),
    "learning": ("1GB", "game.rule=learning map.rows=64 map.cols=64 map.steps=300 games=100 repetitions=2"),
    "million": ("8GB", f"population.size=1000000 games=1e8 {CROWD}"),
}
ONLY_BY_NAME = ("million",)


def holds(name: str, cap: int, settings: str, out: Path) -> tuple[bool, str]:
    """Run the command. Returns whether it kept to the cap, and what it said."""
    line = [sys.executable, "-m", "gpusom", "run", *settings.split(), f"memory={cap / 1e9:g}GB", f"out={out}"]
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(line, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        said = output.read().strip()
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    ending = "finished" if process.returncode == 0 else said.splitlines()[-1]
    print(f"{name}: peak {peak / 1e9:.2f} GB of {cap / 1e9:g} GB; {ending}", flush=True)
    return peak <= 1.1 * cap and (process.returncode == 0 or "memory" in ending), said


def passes(name: str) -> bool:
    cap, settings = CASES[name]
    with tempfile.TemporaryDirectory() as place:
        out = Path(place, "out")
        held, _ = holds(name, parse_bytes(cap), settings, out)
        if name in ONLY_BY_NAME or not list(out.glob("unfinished/checkpoint-*")):
            return held
        held_again, said = holds(f"{name}, again", 3 * parse_bytes(cap), settings, out)
        going_on = [line for line in said.splitlines() if "Going on from game" in line]
        print(f"  {going_on[0] if going_on else 'It began anew.'}")
        return held and held_again and bool(going_on)


if __name__ == "__main__":
    names = sys.argv[1:] or [name for name in CASES if name not in ONLY_BY_NAME]
    if failed := [name for name in names if not passes(name)]:
        sys.exit(f"failed: {', '.join(failed)}")
