"""Time whole commands, and follow their memory. Run: python benchmarks/commands.py [NAME ...]"""

import statistics
import subprocess
import sys
import tempfile
import time

import psutil

GPUSOM = [sys.executable, "-m", "gpusom", "run"]


def measure(*line: str) -> tuple[float, list[float]]:
    """Seconds, and the resident gigabytes every twentieth of a second."""
    with tempfile.TemporaryDirectory() as place:
        start, memory = time.perf_counter(), []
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
    torch, whole = map(statistics.median, zip(*rounds, strict=True))
    print(f"import torch {torch:.2f} s, experiment=paper {whole:.2f} s, ratio {whole / torch:.2f}")


def scaling() -> None:
    """1,000 and 10,000 points of 10 runs under a cap of 2 GB."""
    readings = ["game.ties=random,oldest", "game.credit=bmu,source", "game.success=best,any", "game.radius=0,1,1.8,2,3"]
    for seeds in (25, 250):
        seconds, memory = measure(*GPUSOM, f"seed=range({seeds})", *readings, "memory=2GB")
        fifths = [max(memory[k * len(memory) // 5 : (k + 1) * len(memory) // 5]) for k in range(5)]
        print(
            f"{seeds * 400:,} runs: {seconds:.1f} s; peak GB in each fifth: {', '.join(f'{gb:.2f}' for gb in fifths)}"
        )


if __name__ == "__main__":
    for job in (paper, scaling):
        if job.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            job()
