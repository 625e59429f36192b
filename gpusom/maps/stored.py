"""Check the tensors of a file of maps against its settings."""

from collections.abc import Mapping
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.io.files import FINITE, check_tensor


def check_stored(tensors: Mapping[str, torch.Tensor], maps: int, nodes: int, names: Any) -> None:
    """`names` are those of the features, or None."""
    features = max(1, tensors["weights"].shape[-1])
    if names is not None and not (len(names) == features and all(isinstance(name, str) for name in names)):
        raise GpusomError(f"it must name {features} features, or none")
    for name in {"weights", "start"} & set(tensors):
        check_tensor(name, tensors[name], torch.float32, [maps, nodes, features], FINITE)
    if "step" in tensors:
        check_tensor("step", tensors["step"], torch.int64, [maps], (0, 2**62))
    if "variance" in tensors:
        check_tensor("variance", tensors["variance"], torch.float64, [maps], (1e-300, 1e300))
    if "objective" in tensors:
        check_tensor("objective", tensors["objective"], torch.float64, [maps, tensors["objective"].shape[-1]])
