"""Room for tensors that kernels read at random places."""

import sys
from pathlib import Path

import numpy as np
import psutil
import torch

LINE = 64  # bytes that a CPU fetches at a time
MOST_RESERVED = 1 << 38  # bytes of addresses for one tensor, of which a process then has hundreds
OVERCOMMIT = Path("/proc/sys/vm/overcommit_memory")


def empty(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """On a CPU, NumPy asks for huge pages and torch does not. With them, a large population plays far faster."""
    size = torch.Size(shape).numel() * dtype.itemsize
    if device.type != "cpu" or size < 1 << 22:
        return torch.empty(shape, dtype=dtype, device=device)
    room = np.empty(size + LINE, np.uint8)
    return torch.from_numpy(room[-room.ctypes.data % LINE :][:size]).view(dtype).view(shape)


def reservable(device: torch.device) -> int:
    """The bytes of an `empty` tensor that take no memory until they are written; 0 where addresses are not free."""
    if device.type != "cpu" or sys.platform == "win32":
        return 0
    import resource

    is_limited = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
    is_strict = OVERCOMMIT.exists() and OVERCOMMIT.read_text().strip() == "2"
    return 0 if is_limited or is_strict else min(MOST_RESERVED, psutil.virtual_memory().total * 19 // 20)
