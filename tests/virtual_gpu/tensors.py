"""Tensors that live on the CPU but claim to be on a GPU, and are as strict as those that are.

Mixing devices, NumPy on a device tensor, products of integer matrices and, on Apple's GPUs, float64 all raise.
A float sum whose order a GPU would leave to chance is a fault.
"""

import sys

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

CPU = torch.device("cpu")
WAIT_FOR_THE_DEVICE = {
    *("item", "__bool__", "__int__", "__float__", "__index__", "tolist", "equal"),
    *("nonzero", "unique", "unique_consecutive", "bincount", "repeat_interleave", "masked_select"),
}
PRODUCTS = {"matmul", "__matmul__", "__rmatmul__", "mm", "bmm", "addmm", "einsum", "dot"}
UNORDERED_SUMS = {"index_add", "index_add_", "scatter_add", "scatter_add_", "cumsum", "cumsum_"}
FOLLOW_THEIR_FIRST = {"copy_", "expand_as", "view_as", "reshape_as", "__set__", "__getitem__"}
IN_PLACE_OPERATORS = {"__iadd__", "__isub__", "__imul__", "__itruediv__", "__ior__", "__iand__"}
UNINITIALISED = {"empty", "new_empty", "empty_like"}


def within(value):
    """The tensors in a nest of tuples, lists and dictionaries."""
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    return [tensor for part in value for tensor in within(part)] if isinstance(value, tuple | list) else []


def _on_device(tensor):
    return getattr(tensor.untyped_storage(), "on_device", False)


PEERS = ("fastersom",)  # of benchmarks, which need not repeat


class DeviceTensors(TorchFunctionMode):
    def __init__(self, kind, record):
        super().__init__()
        self.device = torch.device(kind, 0)
        self.record = record

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = getattr(function, "__name__", "")
        if name == "__get__":
            return self._attribute(function, args[0])
        if function is torch.device:
            return function(*args, **kwargs)
        if name in ("to", "cpu", "cuda"):
            return self._move(name, args[0], list(args[1:]), kwargs)
        given = within((args, kwargs))
        if kwargs.get("device") is not None:
            return self._create(function, name, given, args, kwargs)
        if not any(map(_on_device, given)):
            return function(*args, **kwargs)
        self._check(name, given, args, kwargs)
        result = function(*args, **kwargs)
        if name not in FOLLOW_THEIR_FIRST or _on_device(args[0]):
            for tensor in within(result):
                self._place(tensor, name)
        return result

    def _attribute(self, getter, tensor):
        kind = self.device.type
        claims = {"device": self.device, "is_cpu": False, "is_cuda": kind == "cuda", "is_mps": kind == "mps"}
        name = getattr(getter.__self__, "__name__", "")
        return claims[name] if name in claims and _on_device(tensor) else getter(tensor)

    def _move(self, name, tensor, args, kwargs):
        to_device = _on_device(tensor) if name == "to" else name == "cuda"
        if (device := kwargs.pop("device", None)) is not None:
            to_device = self._is_ours(device)
        if args and isinstance(args[0], torch.Tensor):
            to_device = _on_device(args[0])
            args[0] = args[0].dtype
        elif args and isinstance(args[0], str | torch.device):
            to_device = self._is_ours(args.pop(0))
        if to_device != _on_device(tensor):
            kwargs["copy"] = True
            self._count_sync()
        moved = tensor.to(CPU, *args, **kwargs)
        return self._place(moved, name) if to_device else moved

    def _create(self, function, name, given, args, kwargs):
        to_device = self._is_ours(kwargs["device"])
        tensor = function(*args, **kwargs | {"device": CPU})
        if name in ("as_tensor", "asarray") and to_device != any(map(_on_device, given)):
            tensor = tensor.clone()
        return self._place(tensor, name) if to_device else tensor

    def _place(self, tensor, made_by):
        if self.device.type == "mps" and tensor.dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
        if made_by in UNINITIALISED:
            tensor.untyped_storage().fill_(0x5A)  # a GPU's allocator hands out used memory
        tensor.untyped_storage().on_device = True
        return tensor

    def _check(self, name, given, args, kwargs):
        if name in ("numpy", "__array__") and not kwargs.get("force"):
            raise TypeError(f"can't convert {self.device} device type tensor to numpy. Use Tensor.cpu() first.")
        indexing = name in ("__getitem__", "__setitem__")
        if _mixes_in_index(*args) if indexing else _mixes(name, given, args):
            raise RuntimeError(f"Expected all tensors to be on the same device, but found {self.device} and cpu")
        if name in PRODUCTS and not given[0].is_floating_point():
            raise RuntimeError(f"{name} is not implemented for integers on {self.device}")
        if name in UNORDERED_SUMS and given[0].is_floating_point() and not _caller().startswith(PEERS):
            self.record.fail(f"float sum in no fixed order at {_caller()}, `{name}`")
        if name in WAIT_FOR_THE_DEVICE or (indexing and any(map(_index_waits, within(args[1])))):
            self._count_sync()

    def _is_ours(self, device):
        return torch.device(device).type == self.device.type

    def _count_sync(self):
        self.record.syncs[_caller()] += 1


def _mixes(name, given, args):
    """A tensor of no dimensions may stand on the CPU, as a number would."""
    on_host = [tensor for tensor in given if not _on_device(tensor)]
    if name in FOLLOW_THEIR_FIRST:
        return False
    if name in ("cat", "stack", "equal"):
        return bool(on_host)
    in_place = name in IN_PLACE_OPERATORS or (name.endswith("_") and not name.endswith("__"))
    return any(tensor.ndim for tensor in on_host) or (in_place and not _on_device(args[0]))


def _mixes_in_index(tensor, index, value=None):
    """An index may come from the host to the device, but not the other way. Slices are copied across freely."""
    parts = index if isinstance(index, tuple) else (index,)
    indices = [part for part in within(index) if part.ndim]
    if not _on_device(tensor) and any(map(_on_device, indices)):
        return True
    scatters = indices or any(isinstance(part, list | np.ndarray) for part in parts)
    return bool(scatters and torch.is_tensor(value) and value.ndim and _on_device(value) != _on_device(tensor))


def _index_waits(index):
    return index.dtype == torch.bool or not index.ndim or not _on_device(index)


def _caller():
    """The innermost line outside torch and this file."""
    frame = sys._getframe()
    while frame.f_globals["__name__"].partition(".")[0] in ("torch", "virtual_gpu") and frame.f_back:
        frame = frame.f_back
    return f"{frame.f_globals['__name__']}:{frame.f_lineno}"
