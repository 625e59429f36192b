"""Turn users' arrays, tensors and data frames into what kernels take."""

from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError

LARGEST = 1e15  # the squares of larger differences could overflow float32


def as_batch(values: Any, name: str, device: torch.device, gaps: bool = False) -> tuple[torch.Tensor, bool]:
    """A contiguous float32 [batch, item, feature], and whether it holds NaNs, which `gaps` allows.

    It may share memory with `values`.
    """
    if not isinstance(values, torch.Tensor):
        try:
            if hasattr(values, "to_numpy"):
                values = values.to_numpy(np.float32, na_value=np.nan)
            values = torch.from_numpy(np.require(_unmasked(values, np.float32), np.float32, ["C", "W", "E"]))
        except (TypeError, ValueError) as error:
            raise GpusomError(f"{name} must be a table of numbers: {error}") from error
    if values.ndim not in (2, 3) or values.shape[-1] == 0:
        raise GpusomError(f"{name} must have two or three axes, features last, not shape {tuple(values.shape)}")
    tensor = values.detach().to(device, torch.float32).contiguous()
    tensor = tensor if tensor.ndim == 3 else tensor[None]
    low, high = map(float, tensor.aminmax()) if tensor.numel() else (0.0, 0.0)
    missing = low != low
    if missing and not gaps:
        raise GpusomError(f"{name} must not hold NaN")
    if missing:
        low, high = map(float, tensor.nan_to_num(0.0).aminmax())
    if max(-low, high) > LARGEST:
        raise GpusomError(f"{name} must be finite and within ±{LARGEST:g}")
    return tensor, missing


def as_queries(values: Any, name: str, weights: torch.Tensor) -> tuple[torch.Tensor, bool]:
    """As `as_batch`, for samples that all of the maps share, or that each has its own of."""
    queries, missing = as_batch(values, name, weights.device, gaps=True)
    maps, _, features = weights.shape
    if queries.shape[2] != features:
        raise GpusomError(f"{name} has {queries.shape[2]} features, but the maps have {features}")
    if len(queries) not in (1, maps):
        raise GpusomError(f"{name} has samples for {len(queries)} maps, but there are {maps}")
    return queries, missing


def as_objects(values: Any) -> np.ndarray:
    """Labels, words or agents as Python values, from any device."""
    return np.asarray(values.tolist() if isinstance(values, torch.Tensor) else _unmasked(values, object), object)


def _unmasked(values: Any, kind: type) -> Any:
    """A masked array, or a list of them, with its masked values as NaN."""
    is_list = isinstance(values, list | tuple)
    if np.ma.isMaskedArray(values) or (is_list and any(map(np.ma.isMaskedArray, values))):
        return np.ma.filled((np.ma.stack(values) if is_list else values).astype(kind), np.nan)
    return values
