"""What the virtual GPU can say of waves: launches, host syncs and PTX instructions for 100,000 games of each run.

Run: PYTHONPATH=tests python benchmarks/wave_counts.py [AGENTS [RUNS]]
"""

import sys

import torch
from virtual_gpu import virtual_gpu

import gpusom
from gpusom.kernels.engine import Engine
from gpusom.sweeps.sizing import batch_size

GAMES = 100_000

if __name__ == "__main__":
    agents, runs = map(int, sys.argv[1:] + ["2000", "1"][len(sys.argv) - 1 :])
    experiment = gpusom.Experiment().replace({"population.size": agents, "repetitions": runs})
    print(f"{batch_size(experiment, 70 * 10**9, Engine('triton', torch.device('cuda'))):,} runs fit a batch of 70 GB")
    start = gpusom.Simulation(experiment.replace({"games": 10**9, "map.steps": 1000, "device": "cpu"})).snapshot()
    on_cpu = gpusom.Simulation.restore(start, "cpu")
    with virtual_gpu() as record:
        on_gpu = gpusom.Simulation.restore(start, "cuda").advance(0)
        for _ in range(5):
            record.launches.clear()
            record.syncs.clear()
            on_gpu.advance(GAMES)
            print(f"to game {on_gpu.played:,}: {len(record.launches):,} launches, {record.syncs.total()} host syncs")
            for kernel in dict.fromkeys(launch.kernel for launch in record.launches):
                own = [launch for launch in record.launches if launch.kernel == kernel]
                issued = sum(launch.instructions for launch in own) / GAMES
                waited_for = sum(launch.longest_warp for launch in own) / GAMES
                print(f"  {kernel:13}{issued:7.1f} instructions a game, {waited_for:.1f} in each launch's longest warp")
        assert torch.equal(on_gpu.lexicon.entries().cpu(), on_cpu.advance(on_gpu.played).lexicon.entries())
