"""Compile programs with Numba, and keep them on disk."""

import contextlib
import hashlib
import logging
import os
import tempfile
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import numba
import numpy as np
import platformdirs
import torch
from numba.core.caching import FunctionCache

from gpusom.kernels.cpu.simd import high_product
from gpusom.kernels.link import Function, Program, link

log = logging.getLogger("gpusom")
inline = numba.njit(_nrt=False, forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _store(buffer: Any, index: int, value: float, live: bool) -> None:
    if live:
        buffer[np.uint64(index)] = value


SCALAR = {
    "where": lambda mask, then, otherwise: then if mask else otherwise,
    "wrapped": lambda x: x,
    "scaled": lambda bits, n: high_product(bits, n),
    "shift_right": lambda x, bits: np.int64(np.uint64(x) >> np.uint64(bits)),
    "load": lambda buffer, index, live: np.int64(buffer[np.uint64(index)]) if live else 0,
    "load_real": lambda buffer, index, live: buffer[np.uint64(index)] if live else np.float32(0),
    "store": _store,
    "real": lambda x: np.float32(x),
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
        return cached_kernel(function, f"{function.__name__}_{program.fingerprint()}")

    return link(program, OPERATIONS, jit)


def cached_kernel(function: Function, name: str) -> Function:
    """Numba sees no change in what a function calls, so `name`, which its cache files take, must cover that."""
    function.__qualname__ = name
    kernel = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if folder := _cache_folder():
        with mock.patch.object(numba.config, "CACHE_DIR", str(folder)):
            kernel._cache = _Cache(function)
    return kernel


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
