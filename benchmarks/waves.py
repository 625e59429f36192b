"""What threads can gain from waves, by CPU time alone. Run: python benchmarks/waves.py [AGENTS [GAMES [RULE]]]

One thread plays a run in order, and then in the two lanes that two threads would have, one after the other. The
*span* is the time that two threads would take if they never slowed each other: the host's own time, and the longer half
of each launch. `commands.py threads` has the real gain, by the clock, on a quiet machine.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from unittest import mock

import torch

import gpusom
from gpusom.kernels.cpu import models
from gpusom.runtime import waves

work: Counter[str] = Counter()  # seconds, by kernel
span: Counter[str] = Counter()


def in_two_halves(kernel: Callable[[int, int], None], count: int) -> None:
    name = kernel.func.py_func.__qualname__.rpartition("_")[0]
    seconds = []
    for start, stop in ((0, count // 2), (count // 2, count)):
        began = time.thread_time()
        kernel(start, stop)
        seconds.append(time.thread_time() - began)
    work[name] += sum(seconds)
    span[name] += max(seconds)


def host_seconds(start: object, lanes: int) -> float:
    """Fills `work` and `span`."""
    with mock.patch.object(waves, "lanes_for", lambda *_: lanes), mock.patch.object(models, "spread", in_two_halves):
        simulation = gpusom.Simulation.restore(start, "cpu").advance(0)
        work.clear()
        span.clear()
        began = time.thread_time()
        simulation.advance()
        return time.thread_time() - began - work.total()


if __name__ == "__main__":
    agents, games, rule = sys.argv[1:] + ["400000", "1e7", "likelihood"][len(sys.argv) - 1 :]
    torch.set_num_threads(1)
    settings = {"population.size": int(agents), "games": float(games), "game.rule": rule}
    start = gpusom.Simulation(settings | {"repetitions": 1, "map.steps": 100}).snapshot()
    for _ in range(2):  # the first time, kernels are loaded
        in_order = host_seconds(start, 1) + work.total()
        host = host_seconds(start, 2)
    whole = host + span.total()
    print(f"in order {in_order:.2f} s; in two lanes {host + work.total():.2f} s, with a span of {whole:.2f} s")
    print(f"gain at best {in_order / whole:.2f}; the host's share of the span {host / whole:.1%}")
    for name, seconds in work.most_common():
        print(f"  {name:14}{seconds:7.3f} s, the longer halves {span[name] / seconds:.1%} of it")
