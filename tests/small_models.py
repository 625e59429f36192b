"""Run a few lines of a user's Python on an engine, without a game around them."""

import torch

from gpusom.io.plugins import module_of
from gpusom.kernels.compiler.state import Array


def written(path, source):
    path.write_text(source)
    return module_of(str(path))


def launched(engine, entry, *tensors):
    """Copies of the tensors, after `entry(tensors, lane)` for each row of the first."""
    arrays = tuple(Array(tensor.to(engine.device, copy=True), open=True) for tensor in tensors)
    engine.launch(entry, arrays, len(tensors[0]))
    return [array.tensor.cpu() for array in arrays]


def floats(values):
    return torch.tensor(values, dtype=torch.float64)


def line_of(text, source):
    return source[: source.index(text)].count("\n") + 1
