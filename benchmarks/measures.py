"""The CPU time and memory that the default measures take in one large population, after 100 games for each agent.

Run: python benchmarks/measures.py [AGENTS]

The maps are trained only briefly. Memory is sampled, as the process's peak may have been reached before.
"""

import sys
import threading
import time

import psutil

import gpusom
from gpusom.kernels import cap

if __name__ == "__main__":
    agents = int(float(sys.argv[1])) if sys.argv[1:] else 200_000
    gpusom.Simulation({"repetitions": 1, "map.steps": 300}).advance(100).measure()  # compiles
    settings = {"population.size": agents, "games": 100 * agents, "repetitions": 1, "map.steps": 300}
    simulation = gpusom.Simulation(settings).advance()
    cap.release()
    process = psutil.Process()
    sizes = [process.memory_info().rss]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.process_time()
    simulation.measure()
    seconds = time.process_time() - start
    done.set()
    entries = int(simulation.lexicon.held.sum())
    print(f"{agents:,} agents, {entries:,} entries: {seconds:.1f} s, or {1e9 * seconds / entries:.0f} ns an entry")
    print(f"{(max(sizes) - sizes[0]) / 1e9:.2f} GB beside the {sizes[0] / 1e9:.2f} GB that were taken before")
