"""Room for tensors that kernels read at random places."""

import numpy as np
import torch

LINE = 64  # bytes that a CPU fetches at a time


def empty(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """On a CPU, NumPy asks for huge pages and torch does not. With them, a large population plays far faster."""
    size = torch.Size(shape).numel() * dtype.itemsize
    if device.type != "cpu" or size < 1 << 22:
        return torch.empty(shape, dtype=dtype, device=device)
    room = np.empty(size + LINE, np.uint8)
    return torch.from_numpy(room[-room.ctypes.data % LINE :][:size]).view(dtype).view(shape)
