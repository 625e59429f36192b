"""Check the tensors of a file of maps against its settings."""

from collections.abc import Mapping
from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.io.files import FINITE, check_tensor

WIDE = (-1e32, 1e32)  # weights far from zero. Their gaps from the origin are checked before each use.


def check_stored(tensors: Mapping[str, torch.Tensor], maps: int, nodes: int, names: Any) -> None:
    """`names` are those of the features, or None."""
    features = max(1, tensors["weights"].shape[-1])
    if names is not None and not (len(names) == features and all(isinstance(name, str) for name in names)):
        raise GpusomError(f"it must name {features} features, or none")
    for name in {"weights", "start"} & set(tensors):
        # A start keeps the precision that it was given in, whatever data came later.
        is_wide = "origin" in tensors if name == "weights" else tensors[name].dtype == torch.float64
        dtype, within = (torch.float64, WIDE) if is_wide else (torch.float32, FINITE)
        check_tensor(name, tensors[name], dtype, [maps, nodes, features], within)
    if "origin" in tensors:
        check_tensor("origin", tensors["origin"], torch.float64, [_groups(tensors["origin"], maps), 1, features], WIDE)
    if "scales" in tensors:
        shape = [_groups(tensors["scales"], maps), features]
        check_tensor("scales", tensors["scales"], torch.float64, shape, (1e-20, FINITE[1]))
    if "moments" in tensors:
        shape = [_groups(tensors["moments"], maps), 3, features]
        check_tensor("moments", tensors["moments"], torch.float64, shape, (-1e64, 1e64))
    if "curves" in tensors:
        check_tensor("curves", tensors["curves"], torch.float64, [maps, tensors["curves"].shape[1], 3])
    if "step" in tensors:
        check_tensor("step", tensors["step"], torch.int64, [maps], (0, 2**62))
    if "variance" in tensors:
        check_tensor("variance", tensors["variance"], torch.float64, [maps], (1e-300, 1e300))
    if "objective" in tensors:
        check_tensor("objective", tensors["objective"], torch.float64, [maps, tensors["objective"].shape[-1]])


def _groups(tensor: torch.Tensor, maps: int) -> int:
    """How long the first axis of [1 or map, ...] should be."""
    return 1 if len(tensor) == 1 else maps
