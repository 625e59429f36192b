"""Spread a kernel's work over the CPU's threads."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import numba
import torch


def thread_count() -> int:
    return min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)


def spread(work: Callable[[int, int], None], count: int, grain: int = 1) -> None:
    """Call work(start, stop) on stretches of range(count), each a multiple of `grain`, on all threads."""
    threads = min(thread_count(), -(-count // grain))
    if threads <= 1:
        work(0, count)
        return
    waiting = deque(_stretches(count, grain, threads))

    def take_turns() -> None:
        while True:
            try:
                start, stop = waiting.popleft()
            except IndexError:
                return
            work(start, stop)

    helpers = [_pool(os.getpid()).submit(take_turns) for _ in range(threads - 1)]
    try:
        take_turns()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:  # even after Ctrl-C, no kernel writes behind the caller's back
        waiting.clear()
        wait([helper for helper in helpers if not helper.cancel()])


def _stretches(count: int, grain: int, threads: int) -> Iterator[tuple[int, int]]:
    """Shorter and shorter, so that the threads end together."""
    start = 0
    while start < count:
        size = -(-max(count - start, count // 32) // (2 * threads * grain)) * grain
        yield start, min(start + size, count)
        start += size


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "gpusom")
