"""The cap on memory. Whatever grows with a setting asks here before it allocates.

Room is what the process has not taken yet of the lowest limit: `memory`, a container's, a Slurm job's or the machine's.
"""

import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil
import torch

from gpusom.errors import GpusomError

HOST = torch.device("cpu")
NEGLIGIBLE = 1 << 22  # bytes that are not worth a look at the limits
SLACK = 32_000_000  # bytes left for all that is negligible
USABLE = 0.95  # of a limit at which the system kills
OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
# By a control group's controller: the files of its limit and its use, and its counts of pages that can be dropped.
GROUP_FILES = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
}


class OutOfRoom(GpusomError, MemoryError):
    """Something was not allocated, because it would have passed the cap."""


class Cap(NamedTuple):
    size: int  # in bytes
    written: str  # as the user gave it
    on_gpu: bool  # it counts the GPU's memory, and not the process's


class Room(NamedTuple):
    size: int  # in bytes
    limit: str  # which sets it


_cap: ContextVar[Cap | None] = ContextVar("cap", default=None)


@contextmanager
def capped(cap: Cap | None) -> Iterator[None]:
    """None leaves things as they are. The system's limits always hold."""
    before = _cap.set(cap or _cap.get())
    try:
        yield
    finally:
        _cap.reset(before)


def resident() -> int:
    """The bytes that the process has taken."""
    return psutil.Process().memory_info().rss


def room(device: torch.device) -> Room:
    """What may still be allocated there."""
    if device.type == "cuda":
        taken = torch.cuda.memory_reserved(device)
        free = torch.cuda.mem_get_info(device)[0]
        rooms = [Room(int(USABLE * free), "the GPU's free memory")]
    else:
        taken = resident()
        free = psutil.virtual_memory().available
        rooms = [Room(int(USABLE * (free + taken)) - taken, "the machine's free memory")]
        rooms += [*_slurm_room(taken), *_container_rooms()]
    cap = _cap.get()
    if cap and cap.on_gpu == (device.type == "cuda"):
        rooms.append(Room(cap.size - taken, f"memory={cap.written}"))
    least = min(rooms)
    return Room(max(0, least.size - SLACK), least.limit)


def granted(size: int, device: torch.device) -> int:
    """As many of these bytes as there is room for."""
    if size < NEGLIGIBLE or size <= room(device).size:
        return size
    release()
    return min(size, room(device).size)


def require(size: int, device: torch.device, what: str) -> None:
    """Raise `OutOfRoom` unless so many more bytes fit. `what` names the settings that make them needed."""
    if granted(size, device) < size:
        raise shortage(size, room(device), what)


def shortage(size: int, left: Room, what: str) -> OutOfRoom:
    return OutOfRoom(
        f"no room for {what}: that takes {size / 1e9:.3f}GB, and {left.limit} leaves {left.size / 1e9:.3f}GB"
    )


def release() -> None:
    """Hand freed memory back to the system. Until then it counts as taken."""
    gc.collect()
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):  # only glibc has it
        trim(0)
    torch.cuda.empty_cache()


def _slurm_room(taken: int) -> Iterator[Room]:
    """Not every cluster holds a job to its limit by a control group."""
    per_cpu = int(os.environ.get("SLURM_MEM_PER_CPU", 0)) * int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    if mebibytes := int(os.environ.get("SLURM_MEM_PER_NODE", per_cpu)):
        yield Room(int(USABLE * mebibytes * 2**20) - taken, f"the Slurm job's limit on memory, {mebibytes}MiB,")


def _container_rooms() -> Iterator[Room]:
    """Those of the process's control groups, in version 1 or 2, and of all groups above them."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in GROUP_FILES:
            continue
        limit_file, use_file, cached = GROUP_FILES[controller]
        own = PurePosixPath(name.lstrip("/"))
        for group in (GROUPS / controller / level for level in (own, *own.parents)):
            try:
                limit = int((group / limit_file).read_text())
                used = int((group / use_file).read_text())
                counts = dict(row.split() for row in (group / "memory.stat").read_text().splitlines())
            except (OSError, ValueError):
                continue  # the group is hidden from a container, or its limit is "max"
            used -= sum(int(counts.get(kind, 0)) for kind in cached)
            yield Room(int(USABLE * limit) - used, f"the container's limit on memory, {limit / 1e9:.2f}GB,")
