"""A progress bar that appears only once the work has proved to be long."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from gpusom.kernels.engine import Progress

DELAY = 2.0  # seconds
LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {remaining} to go"


class Bar(tqdm):
    """tqdm's own lock is shared among processes, and a pool's workers would leave it behind with a warning."""


Bar.set_lock(threading.RLock())


@contextmanager
def progress_bar(doing: str, shown: bool) -> Iterator[Progress]:
    """Gives a function to call with each further fraction that is done. Short work does not pay for making a bar."""
    began = time.monotonic()
    done = 0.0
    bar = None

    def advance(fraction: float) -> None:
        nonlocal done, bar
        done = min(done + fraction, 1)
        if bar is not None:
            bar.update(done - bar.n)
        elif shown and done < 1 and time.monotonic() - began >= DELAY:
            bar = Bar(desc=doing, total=1 + 1e-9, initial=done, bar_format=LAYOUT, leave=False)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
