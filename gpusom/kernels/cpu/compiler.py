"""Compile programs with Numba, and keep them on disk."""

import contextlib
import hashlib
import logging
import os
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
import torch
from numba.core.caching import FunctionCache

from gpusom.kernels.cpu.simd import high_product, prefetch
from gpusom.kernels.link import Function, Program, link
from gpusom.kernels.streams import below

log = logging.getLogger("gpusom")
inline = numba.njit(_nrt=False, forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _store(buffer: Any, index: int, value: float, live: bool) -> None:
    if live:
        buffer[np.uint64(index)] = value


def _below(bits: int, n: int) -> int:
    return high_product(bits, n)


SCALAR = {
    "where": lambda mask, then, otherwise: then if mask else otherwise,
    "any_lane": lambda mask: mask,
    "shift_right": lambda x, bits: np.int64(np.uint64(x) >> np.uint64(bits)),
    "load": lambda buffer, index, live: np.int64(buffer[np.uint64(index)]) if live else 0,
    "load_real": lambda buffer, index, live: buffer[np.uint64(index)] if live else np.float32(0),
    "store": _store,
    "prefetch": lambda buffer, index: prefetch(buffer, index),
    "real": lambda x: np.float32(x),
    "whole": lambda x: np.int64(x),
    "ratio": lambda above, below: np.float64(np.float64(above) / np.float64(below)).view(np.int64),
}
OPERATIONS = {name: inline(operation) for name, operation in SCALAR.items()}


class _Cache(FunctionCache):
    """Says when it has to compile, and treats a damaged file or a full disk as a miss."""

    announced = False

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except Exception as error:  # unpickling a damaged file can raise anything
            log.debug("Kernel not loaded: %s", error)
            found = None
            with contextlib.suppress(OSError):
                self.flush()
        if found is None and not _Cache.announced:
            _Cache.announced = True
            log.info("Compiling kernels for this CPU. Later runs reuse them.")
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:
            log.debug("Kernel not cached: %s", error)


@cache
def compiled(program: Program) -> Function:
    """The program's entry as a kernel that releases the GIL."""

    def jit(function: Function) -> Any:
        if function.__code__ is not program.entry.__code__:
            return inline(function)
        # Numba names cache files after the function, and sees no change in what it calls.
        function.__qualname__ = f"{function.__name__}_{program.fingerprint()}"
        kernel = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
        if folder := _cache_folder():
            before = numba.config.CACHE_DIR
            numba.config.CACHE_DIR = str(folder)
            kernel._cache = _Cache(function)
            numba.config.CACHE_DIR = before
        return kernel

    return link(Program(program.entry, (*program.swaps, (below, _below))), OPERATIONS, jit)


@cache
def _cache_folder() -> Path | None:
    """Named by a hash of the CPU's own operations, which no fingerprint covers. None if it cannot be written."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gpusom")) / digest
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        log.info("Compiling kernels, and not keeping them: %s cannot be written.", folder)
        return None
    return folder


def as_arrays(state: Any) -> Any:
    """The same nest of tuples, with each tensor as a flat view for Numba."""
    if isinstance(state, torch.Tensor):
        return state.view(-1).numpy()
    return type(state)(*map(as_arrays, state)) if isinstance(state, tuple) else state
