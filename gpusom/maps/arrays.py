"""Turn users' arrays, tensors and data frames into what kernels take."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.kernels.devices import widen

LARGEST = 1e15  # the squares of larger differences could overflow float32


def as_numbers(values: Any, name: str) -> np.ndarray | torch.Tensor:
    """An array or a tensor of real numbers, with no precision lost. One that is such already is not copied."""
    if isinstance(values, torch.Tensor):
        return values.detach()
    kinds = _kinds_of(values)
    if kinds & {"M", "m"}:
        raise GpusomError(f"{name} holds dates or durations, which have no fixed unit: give numbers, such as seconds")
    if "c" in kinds:
        raise GpusomError(f"{name} holds complex numbers: give their two parts as two features")
    if hasattr(values, "toarray"):
        raise GpusomError(f"{name} is a sparse matrix: give its toarray()")
    try:
        if isinstance(values, pd.DataFrame | pd.Series):
            is_narrow = np.all(values.dtypes == np.float32)
            values = values.to_numpy(np.float32 if is_narrow else np.float64, na_value=np.nan)
        values = unmasked(values, np.float64)
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            return np.asarray(values)
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise GpusomError(f"{name} must be a table of numbers: {error}") from error


def as_floats(values: np.ndarray | torch.Tensor) -> torch.Tensor:
    """Contiguous, and float64 if float32 cannot hold every number of their type. It may share their memory."""
    if isinstance(values, torch.Tensor):
        is_narrow = values.dtype == torch.float32 or values.dtype.itemsize < 4
        return (values.float() if is_narrow else widen(values)).contiguous()
    kind = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
    return torch.from_numpy(np.require(values, kind, ["C", "W", "E"]))


def as_batch(values: Any, name: str, device: torch.device, gaps: bool = False) -> tuple[torch.Tensor, bool]:
    """A contiguous float32 [batch, item, feature], and whether it holds NaNs, which `gaps` allows.

    It may share memory with `values`.
    """
    numbers = as_numbers(values, name)
    if numbers.ndim not in (2, 3) or numbers.shape[-1] == 0:
        raise GpusomError(f"{name} must have two or three axes, features last, not shape {tuple(numbers.shape)}")
    tensor = as_floats(numbers).float().to(device)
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


def as_sample_weight(values: Any, samples: int) -> torch.Tensor | None:
    """[sample] float64 on the CPU, or None."""
    if values is None:
        return None
    weight = as_floats(as_numbers(values, "sample_weight")).cpu().double()
    if weight.shape != (samples,):
        raise GpusomError(f"sample_weight needs one for each of the {samples} samples, not shape {tuple(weight.shape)}")
    if not (weight.sum() > 0 and weight.min() >= 0 and weight.max() <= LARGEST):
        raise GpusomError(f"sample_weight must lie from 0 to {LARGEST:g}, and not all be zero")
    return weight


def of_maps(values: torch.Tensor, which: list[int] | slice) -> torch.Tensor:
    """The part of [1 or map, ...] that serves these maps."""
    return values if len(values) == 1 else values[which]


def as_objects(values: Any) -> np.ndarray:
    """Labels, words or agents as Python values, from any device."""
    return np.asarray(values.tolist() if isinstance(values, torch.Tensor) else unmasked(values, object), object)


def _kinds_of(values: Any) -> set[str | None]:
    """NumPy's letters for the types of an array, or of a frame's columns."""
    dtypes = values.dtypes if isinstance(values, pd.DataFrame) else [getattr(values, "dtype", None)]
    return {getattr(dtype, "kind", None) for dtype in dtypes}


def unmasked(values: Any, kind: type) -> Any:
    """A masked array, or a list of them, with its masked values as NaN."""
    is_list = isinstance(values, list | tuple)
    if np.ma.isMaskedArray(values) or (is_list and any(map(np.ma.isMaskedArray, values))):
        return np.ma.filled((np.ma.stack(values) if is_list else values).astype(kind), np.nan)
    return values
